from pathlib import Path

import pytest

from celestea_cli.apps.celestea.layout import LOG_NAME
from tests.support.homes import snapshot
from tests.support.reasonix import (
    REGISTRY,
    ReasonixHome,
    chat,
    commit_frames,
    dag_chain,
    dag_entry,
    one_commit_each,
    store_content,
)

SETTINGS = [("session/title", {"title": "Kept"}), ("session/config", {"modelRef": "p/m"})]


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "reasonix")


def damage(folder):
    frames = list(commit_frames([*one_commit_each(chat("a", "lost", "c")), SETTINGS]))
    frames[1] = bytes(len(frames[1]))
    (folder / "events.frames").write_bytes(b"".join(frames))
    return folder


def rescue(home, *args):
    result = home.run("sessions", "rescue", *args, "--json")
    assert result.exit_code == 0, result.stdout
    return result.json


def shown(home, outcome):
    document = home.run("sessions", "show", outcome["rescued"]["id"], "--json").json
    assert (document["session"]["status"], document["skipped"]) == ("active", [])
    return document


def test_a_rescue_is_planned_done_once_and_undone(home, cli):
    folder = damage(home.add_store("s"))
    before, original = snapshot(home.path), snapshot(folder)
    planned = rescue(home, "s", "--dry-run")
    assert snapshot(home.path) == before
    done = rescue(home, "s")
    assert (done["changes"], len(done["skipped"])) == (planned["changes"], 1)
    new = shown(home, done)
    assert [it["content"] for it in new["messages"]] == ["a", "c"]
    assert (new["session"]["title"], new["session"]["model"]) == ("Kept", "p/m")
    assert (Path(new["session"]["path"]).parent, snapshot(folder)) == (folder.parent, original)
    assert rescue(home, "s")["changes"] == []
    assert cli("undo", done["operation"]).exit_code == 0
    assert snapshot(home.path) == before


def test_a_v5_session_joins_its_originals_workspace_and_never_takes_a_tombstoned_id(home, tmp_path):
    project = tmp_path / "shop"
    damage(home.add_v5("s", project=project))
    done = rescue(home, "s")
    assert shown(home, done)["session"]["workspace"] == str(project)
    assert home.read(Path(done["rescued"]["path"], "header.json"))["cwd"] == str(project)
    assert rescue(home, "s")["changes"] == []
    home.register(done["rescued"]["id"], project, "deleted")
    assert shown(home, rescue(home, "s"))["session"]["id"] != done["rescued"]["id"]


def test_a_broken_registry_is_left_alone(home):
    damage(home.add_v5("s"))
    registry = home.write(REGISTRY, "{")
    done = rescue(home, "s")
    assert (len(done["changes"]), registry.read_text("utf-8")) == (1, "{")
    assert "registry cannot be used" in done["notes"][0]


def test_a_recovery_copy_becomes_an_ordinary_session(home, tmp_path):
    name, project = "a-recovery-0123456789abcdef", tmp_path / "shop"
    home.add_transcript(name, [*chat("only here", "x" * 70_000), *chat("same id")], project=project)
    done = rescue(home, name)
    assert Path(done["rescued"]["path"]).parent == home.base(project) / "sessions-v4"
    assert [it["content"] for it in shown(home, done)["messages"]] == ["only here", "x" * 70_000, "same id"]


def test_sound_images_are_kept_and_lost_ones_are_counted(home):
    root = home.path / "sessions-v4/.content-v1"
    refs = [store_content(root, data) for data in (b"kept", b"lost")]
    images = [{"kind": "attachment", "attachment": {"v": 1, "content": ref}} for ref in refs]
    home.add_store("s", [{**chat("look")[0], "image_inputs": images}], storageRevision=3)
    next(root.rglob(refs[1]["digest"])).unlink()
    next(root.rglob(f"{refs[0]['digest']}.json")).unlink()
    done = rescue(home, "s")
    assert shown(home, done)["messages"][0]["image_inputs"] == images[:1]
    assert "1 image" in done["notes"][0]


def test_refusals(home):
    home.add_store("healthy", chat("a"))
    home.write(home.add_store("ruined") / "events.frames", b"?" * 100)
    before = snapshot(home.path)
    for name, status, words in (("healthy", 2, "nothing to rescue"), ("ruined", 3, "no message")):
        result = home.run("sessions", "rescue", name)
        assert (result.exit_code, words in result.stderr) == (status, True)
    assert snapshot(home.path) == before


def test_another_apps_session_is_refused(cli, tmp_path):
    (tmp_path / "s").mkdir()
    (tmp_path / "s" / LOG_NAME).touch()
    result = cli("sessions", "rescue", tmp_path / "s")
    assert (result.exit_code, "cannot be rescued" in result.stderr) == (2, True)


@pytest.mark.parametrize("hole", [b"\0\0\n", b'{"schema_version":2,"ty'])
def test_what_a_hole_cuts_off_is_rescued(home, hole):
    a, b, _, d = dag_chain(chat("a", "b", "lost", "d"))
    home.add_transcript("s", log=[dag_entry("log"), a, b, hole, d])
    done = rescue(home, "s")
    assert ([it["content"] for it in shown(home, done)["messages"]], done["notes"]) == (["a", "b", "d"], [])


def test_the_migration_says_what_a_hole_cuts_off(home):
    a, b, _, d = dag_chain(chat("a", "b", "lost", "d"))
    path = home.add_transcript("s", log=[dag_entry("log"), a, b, b"\0\n", d])
    (row,) = home.run("migrate", "v4-to-v5", "--json").json["sources"]
    assert "cut off 2 messages" in row["reason"]
    assert f"sessions rescue {path}" in row["reason"]
    assert len(shown(home, rescue(home, path))["messages"]) == 3
