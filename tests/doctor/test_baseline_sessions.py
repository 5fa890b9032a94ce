"""`doctor --baseline` reports a session that has vanished or lost turns, unless something explains it."""

import os
import shutil

import pytest

from tests.support.celestea import turn
from tests.support.codelark import SESSIONS, CodeLarkHome
from tests.support.homes import jsonl
from tests.support.reasonix import ReasonixHome, chat, dag_chain, dag_entry

VANISHED, SHRUNK, HOME_VANISHED = "state/session-vanished", "state/session-shrunk", "state/home-vanished"
NAME = "旅行-1790000001.5"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "baseline.json"


@pytest.fixture
def log(celestea):
    return celestea.add_session(NAME, turn(0, "行程") + turn(1) + turn(2)) / "cli-main.jsonl"


def accept(home, file, *args):
    assert home.doctor("--baseline", file, "--update-baseline", *args).exit_code == 0


def losses(home, file):
    result = home.doctor("--baseline", file)
    found = [it["rule"] for it in result.json["findings"] if it["rule"] in (VANISHED, SHRUNK, HOME_VANISHED)]
    assert result.exit_code == 1 or not found
    return found


def compact(log):
    shutil.copy(log, f"{log}.precompact")
    log.write_bytes(jsonl(*turn(1, "摘要")))


@pytest.mark.parametrize("compacted", [False, True])
@pytest.mark.parametrize(
    "place",
    [
        f"workspaces/app/archive/{NAME}",
        f"workspaces/app/trash/{NAME}-1790000009.1",
        "workspaces/app/sessions/renamed",
        f"workspaces/other/sessions/{NAME}",
        f"projects/app/.celestea/sessions/{NAME}",
    ],
)
def test_a_session_is_followed_where_it_moves(celestea, file, log, place, compacted):
    accept(celestea, file)
    log.write_bytes(log.read_bytes() + jsonl(*turn(3)) * 9)
    if compacted:
        compact(log)
    os.renames(log.parent, celestea.path / place)
    assert losses(celestea, file) == []
    (celestea.path / place / log.name).write_bytes(b"")
    assert len(losses(celestea, file)) == 1


def test_a_new_session_does_not_stand_in_for_a_deleted_one(celestea, file, log):
    accept(celestea, file)
    shutil.rmtree(log.parent)
    celestea.add_session("another", turn(0, "other") * 9)
    assert losses(celestea, file) == [VANISHED]
    accept(celestea, file, "--select", "syntax")
    assert losses(celestea, file) == [VANISHED]
    accept(celestea, file)
    assert losses(celestea, file) == []


def test_rotation_loses_nothing_but_losing_a_segment_does(celestea, file, log):
    accept(celestea, file)
    segment = log.rename(f"{log}.1")
    log.write_bytes(jsonl(*turn(3)))
    assert losses(celestea, file) == []
    segment.unlink()
    assert losses(celestea, file) == [SHRUNK]


def test_only_a_new_compaction_explains(celestea, file, log):
    accept(celestea, file)
    compact(log)
    assert losses(celestea, file) == []
    accept(celestea, file)
    log.write_bytes(jsonl(turn(1)[0]))
    os.utime(f"{log}.precompact")
    assert losses(celestea, file) == [SHRUNK]


def test_sessions_of_a_workspace_that_is_no_longer_registered_are_still_on_disk(celestea, file):
    session = celestea.add_session("old", turn(0, "old"), root="projects/app/.celestea/sessions")
    accept(celestea, file)
    celestea.write("workspaces.json", {"workspaces": []})
    assert losses(celestea, file) == []
    accept(celestea, file)
    shutil.rmtree(session)
    assert losses(celestea, file) == [VANISHED]


def test_our_salvage_explains_the_bytes_that_it_took_and_no_more(celestea, file, log):
    log.write_bytes(log.read_bytes() + b"not json\n")
    accept(celestea, file)
    assert celestea.doctor("--fix").json["operation"]
    assert losses(celestea, file) == []
    log.write_bytes(jsonl(*turn(0, "行程"), *turn(1)))
    assert losses(celestea, file) == [SHRUNK]


def test_a_salvage_before_the_baseline_explains_nothing(celestea, file, log):
    log.write_bytes(log.read_bytes() + b"not json\n")
    assert celestea.doctor("--fix").json["operation"]
    accept(celestea, file)
    log.write_bytes(jsonl(*turn(0, "行程"), *turn(1)))
    assert losses(celestea, file) == [SHRUNK]


def test_undoing_an_import_explains_the_sessions_that_go(tmp_path, file):
    home = ReasonixHome(tmp_path / "reasonix")
    home.add_store("a", chat("q", "a"))
    assert home.run("migrate", "v4-to-v5", "--json").json["operation"]
    accept(home, file)
    assert "by-id" in file.read_text("utf-8")
    assert home.run("undo").exit_code == 0
    assert losses(home, file) == []


@pytest.mark.parametrize("emptied", [False, True])
def test_a_home_that_is_gone_is_a_finding(celestea, cli, file, monkeypatch, emptied):
    accept(celestea, file)
    shutil.rmtree(celestea.path)
    if emptied:
        celestea.path.mkdir()
    assert losses(celestea, file) == [HOME_VANISHED]
    assert celestea.doctor("--baseline", file, "--fix").rules == {HOME_VANISHED}
    assert cli("doctor", "--baseline", file, "--app", "reasonix").exit_code == 3
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    result = cli("doctor", "--baseline", file, "--quiet")
    assert (result.exit_code, HOME_VANISHED in result.stdout) == (1, True)
    accept(celestea, file)
    assert celestea.doctor("--baseline", file).exit_code == 3


def test_a_reasonix_store_needs_a_tombstone_to_go(tmp_path, file):
    home = ReasonixHome(tmp_path / "reasonix")
    folder = home.add_v5("a", chat("q", "a"))
    accept(home, file)
    os.truncate(folder / "events.frames", 10)
    assert losses(home, file) == [SHRUNK]
    shutil.rmtree(folder)
    assert losses(home, file) == [VANISHED]
    home.register("a", lifecycle="deleted")
    assert losses(home, file) == []


def test_a_reasonix_log_may_shrink_only_by_rotation(tmp_path, file):
    home, messages = ReasonixHome(tmp_path / "reasonix"), chat("q", "a", "r", "b")

    def save(generation, kept):
        home.add_transcript("t", kept, log=[dag_entry("log", generation=generation), *dag_chain(kept)])

    save(1, messages)
    accept(home, file)
    save(1, messages[:2])
    assert losses(home, file) == [SHRUNK]
    save(1, messages)
    assert losses(home, file) == []
    save(2, messages[:2])
    assert losses(home, file) == []


def test_a_codelark_store_saved_as_empty_loses_its_sessions(tmp_path, file):
    home = CodeLarkHome(tmp_path / "lark")
    home.write(SESSIONS, home.read(SESSIONS) | {"s2": {"id": "s2"}, "draft": {"id": "draft", "hidden": True}})
    accept(home, file)
    assert losses(home, file) == []
    home.write("data/messages/s1.jsonl", b"")
    assert losses(home, file) == [SHRUNK]
    home.write(SESSIONS, {})
    assert losses(home, file) == [VANISHED] * 2


def test_an_update_remembers_the_sessions_in_a_folder_that_it_cannot_list(celestea, file, log, monkeypatch):
    accept(celestea, file)
    shelf = log.parent.parent

    def refusing(real):
        def call(path="."):
            if str(path) == str(shelf):
                raise PermissionError(13, "Permission denied", str(path))
            return real(path)

        return call

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing(os.scandir))
        patch.setattr(os, "listdir", refusing(os.listdir))
        accept(celestea, file, "--ignore", "syntax/unreadable")
    shutil.rmtree(log.parent)
    assert losses(celestea, file) == [VANISHED]
