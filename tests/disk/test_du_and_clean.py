"""`du` counts every byte once, and `clean` takes only what loses nothing."""

import json
import os
import shutil
import time
from pathlib import Path

import portalocker
import pytest

from tests.support.command import advised_args, run_cli
from tests.support.harness import prove_repair
from tests.support.homes import Home, snapshot
from tests.support.obstacles import OBSTACLES, unprivileged
from tests.support.reasonix import ReasonixHome, ask_oracle, copy_sample

CHAT = [{"role": role, "content": f"{role} {n}"} for n in range(2) for role in ("user", "assistant")]
COPY = "a-recovery-0123456789abcdef"
ROW = '{"type":"user_message","text":"hello"}\n'
DAY = 86400


def size(folder):
    return sum(it.stat().st_size for it in folder.rglob("*") if it.is_file() and not it.is_symlink())


def total(report, **where):
    return sum(row["bytes"] for row in report["rows"] if where.items() <= row.items())


def of_apps(report):
    return report["bytes"] - total(report, app="celestea-cli")


def trash(home, name, days):
    folder = f"sessions/.trash/{name}.jsonl"
    home.write(f"{folder}/.trash-meta.json", {"key": name, "deletedAt": int((time.time() - days * DAY) * 1000)})
    return home.write(f"{folder}/{name}.jsonl", json.dumps(CHAT[0]) + "\n").parent


def open_tab(home, transcript):
    home.write("desktop-tabs.json", {"tabs": [{"id": "t", "scope": "global", "sessionPath": str(transcript)}]})


@pytest.fixture
def reasonix(tmp_path):
    home = ReasonixHome(tmp_path / "reasonix")
    home.add_transcript("a", CHAT)
    home.add_transcript(COPY, CHAT[:2])
    home.write(f"sessions/{COPY}.ckpt/turn-0.json", "x" * 5000)
    home.write("sessions/a.ckpt/turn-0.json", "x" * 7000)
    home.write("cache/catalog.sqlite", "x" * 300)
    home.write("sessions-v4/.query-cache/s/history-v1.sqlite", "x" * 200)
    return home


@pytest.fixture
def cached(shared, tmp_path):
    home, _ = copy_sample(shared, "with-caches", tmp_path / "home")
    return home, sorted(it.parent for it in home.path.rglob("events.frames"))


@pytest.mark.posix("symlinks")
def test_apps_that_share_a_folder_count_each_byte_once(demo_home):
    Home(demo_home).write("unknown/deep/file", "x" * 1234)
    (demo_home / "unknown/loop").symlink_to(demo_home)
    report = run_cli("du", "--json").json
    assert of_apps(report) == size(demo_home)
    assert {row["app"] for row in report["rows"]} >= {"celestea", "reasonix", "codelark"}
    for it in run_cli("workspaces", "ls", "--json").json["workspaces"]:
        assert not it["name"] or it["bytes"] == total(report, app=it["app"], workspace=it["name"])
    sessions = run_cli("sessions", "ls", "--all", "--json").json["sessions"]
    facts = [
        {(it["id"], it["path"], it["bytes"]) for it in some if it["bytes"]} for some in (sessions, report["largest"])
    ]
    assert facts[0] == facts[1]
    assert "█" in run_cli("du").stdout


def test_every_sample_adds_up(shared):
    samples = shared / "samples"
    homes = [samples / "with-caches", *samples.glob("reasonix*/*/"), *samples.glob("c*/*/")]
    reports = {home: run_cli("du", "--home", home, "--json").json for home in homes}
    sums = {home: of_apps(report) for home, report in reports.items() if "error" not in report}
    assert len(sums) > 30
    assert sums == {home: size(home) for home in sums}


def test_a_file_that_backups_share_counts_once(reasonix):
    backup = Path(reasonix.run("backup", "create", "--json").json["backups"][0]["path"])
    alone = size(Path(os.environ["CELESTEA_CLI_STATE_DIR"], "backups"))
    shutil.copytree(backup, backup.with_name("later"), copy_function=os.link)
    assert total(reasonix.run("du", "--json").json, kind="backups") == alone > 12000


def test_several_homes_are_summed_and_told_apart(reasonix, tmp_path):
    other = shutil.copytree(reasonix.path, tmp_path / "other")
    report = reasonix.run("du", "--home", other, "--json").json
    assert total(report, home=str(other)) == size(other) == of_apps(report) / 2
    assert "HOME" in reasonix.run("du", "--home", other).stdout


@pytest.mark.posix("file modes")
@pytest.mark.parametrize("obstacle", ["closed", "half-closed"])
def test_a_closed_folder_is_named_and_kept(reasonix, obstacle):
    closed = reasonix.write("cache/closed/file", "x").parent
    OBSTACLES[obstacle](closed)
    with unprivileged():
        result = reasonix.run("du", "--json")
        assert (result.exit_code, [it["path"] for it in result.json["skipped"]]) == (1, [str(closed)])
        assert reasonix.run("clean").exit_code == 1
    closed.chmod(0o700)
    assert (closed / "file").exists()


@pytest.mark.posix("file modes")
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_no_obstacle_stops_du_or_clean(demo_home, obstacle):
    Home(demo_home).write("workspaces/shop/memory/MEMORY.md", "notes")
    for name in ("workspaces/shop/sessions", "workspaces/shop", "workspaces", "projects", "sessions", "data"):
        OBSTACLES[obstacle](demo_home / name)
        with unprivileged():
            assert run_cli("du").exit_code in (0, 1)
            assert run_cli("clean", "--dry-run").exit_code in (0, 1)
        if "closed" in obstacle:
            (demo_home / name).chmod(0o700)


@pytest.mark.parametrize("name", ["old.jsonl", "subagents/sa_1.jsonl"])
def test_trash_that_a_tab_shows_stays(reasonix, name):
    trash(reasonix, "old", 90)
    transcript = reasonix.write(f"sessions/.trash/old.jsonl/{name}", json.dumps(CHAT[0]) + "\n")
    open_tab(reasonix, transcript)
    assert reasonix.run("clean").exit_code == 0
    assert transcript.exists()


def test_clean_takes_nothing_that_du_did_not_count_beside_a_tabs_folder(reasonix, tmp_path, monkeypatch):
    outside = ReasonixHome(tmp_path / "outside")
    open_tab(reasonix, outside.add_transcript("far", CHAT))
    trash(outside, "old", 90)
    outside.write("sessions-v4/.query-cache/unknown/file", "x")
    monkeypatch.setenv("REASONIX_HOME", str(reasonix.path))
    before, spare = snapshot(outside.path), run_cli("du", "--json").json["reclaimable"]
    assert run_cli("clean", "--json").json["bytes"] == spare > 0
    assert snapshot(outside.path) == before


@pytest.mark.posix("symlinks")
@pytest.mark.parametrize("target", [".trash/old.jsonl/old.jsonl", f"{COPY}.jsonl"])
def test_what_a_linked_transcript_leads_to_stays(reasonix, target):
    trash(reasonix, "old", 90)
    link = reasonix.path / "sessions/back.jsonl"
    link.symlink_to(target)
    spare = reasonix.run("du", "--json").json["reclaimable"]
    assert reasonix.run("clean", "--json").json["bytes"] == spare > 0
    assert link.exists()


@pytest.mark.posix("symlinks")
def test_only_a_link_from_outside_the_trash_keeps_celesteas_trash(demo_home):
    home = Home(demo_home)
    linked, other = (home.write(f"workspaces/shop/trash/{it}-1700000000.0/cli-main.jsonl", ROW) for it in "ab")
    home.write("workspaces/shop/sessions/back/session.json", {}).with_name(linked.name).symlink_to(linked)
    other.with_name("latest").symlink_to(other)
    assert run_cli("clean").exit_code == 0
    assert (linked.exists(), other.exists()) == (True, False)


def test_our_own_state_stays_in_an_apps_cache(reasonix, monkeypatch):
    monkeypatch.setenv("CELESTEA_CLI_STATE_DIR", str(reasonix.path / "cache/ours"))
    assert reasonix.run("clean").exit_code == 0
    assert (reasonix.path / "cache/catalog.sqlite").exists()


def test_stores_of_one_folder_keep_their_own_workspaces_and_caches(tmp_path):
    home, root = ReasonixHome(tmp_path / "home"), "desktop-sessions-v5/by-id"
    for number in range(12):
        home.write(f"{root}/s{number}/header.json", {"cwd": str(tmp_path / f"project{number % 2}")})
        home.write(f"{root}/s{number}/events.frames", "x" * (1000 + number))
    for cache in (".recovery-cache", ".query-cache"):
        home.write(f"{root}/{cache}/s0/file", "x" * 20)
    report = home.run("du", "--json").json
    assert [it["id"] for it in report["largest"]] == ["s0", *(f"s{number}" for number in range(11, 2, -1))]
    assert report["largest"][0]["bytes"] == size(home.path / root / "s0") + 40
    assert total(report, workspace=str(tmp_path / "project0"), kind="cache") == 40
    odd = sum(size(home.path / root / f"s{number}") for number in range(1, 12, 2))
    assert total(report, workspace=str(tmp_path / "project1")) == odd


def test_clean_waits_for_an_open_session(cached):
    home, stores = cached
    before = snapshot(home.path)
    with portalocker.Lock(stores[0] / "writer.lock"):
        assert home.run("clean").exit_code == 4
    assert snapshot(home.path) == before
    prove_repair(home, None, ("clean",))


def test_a_sessions_size_has_its_sidecars(reasonix):
    sizes = {it["id"]: it["bytes"] for it in reasonix.run("sessions", "ls", "--json").json["sessions"]}
    assert sizes["a"] == 7000 + (reasonix.path / "sessions/a.jsonl").stat().st_size


def test_clean_takes_what_du_calls_reclaimable(reasonix):
    old, recent = trash(reasonix, "old", 31), trash(reasonix, "recent", 29)
    os.utime(recent, (0, 0))
    unique = reasonix.add_transcript("a-recovery-ffffffffffffffff", [{"role": "user", "content": "only here"}])
    before, spare = size(reasonix.path), reasonix.run("du", "--json").json["reclaimable"]

    def check():
        assert before - size(reasonix.path) == spare > 5500
        assert (old.exists(), recent.exists(), unique.exists()) == (False, True, True)
        assert not list(reasonix.path.rglob(f"{COPY}*"))

    result = prove_repair(reasonix, None, ("clean",), check=check, remains=["state/recovery-unique-turns"])
    assert result.json["bytes"] == spare


def test_celesteas_trash_is_aged_by_when_it_was_trashed(demo_home):
    now = int(time.time())
    names = [f"old-1700000000.0-{now - 31 * DAY}.5", f"recent-1700000000.0-{now - DAY}.5", "python-3.12"]
    logs = [Home(demo_home).write(f"workspaces/shop/trash/{name}/cli-main.jsonl", ROW) for name in names]
    assert run_cli("clean").exit_code == 0
    assert [it.exists() for it in logs] == [False, True, True]
    assert run_cli("clean", "--older-than", "12h").exit_code == 0
    assert [it.exists() for it in logs] == [False, False, True]


def test_a_copy_of_a_home_leaves_the_projects_trash_alone(demo_home, tmp_path):
    log = Home(demo_home).write("projects/shop/.celestea-trash/old-1700000000.0/cli-main.jsonl", ROW)
    shutil.copytree(demo_home, tmp_path / "copy")
    assert run_cli("clean", "--home", tmp_path / "copy", "--app", "celestea", "--json").json["changes"] == []
    assert run_cli("clean").exit_code == 0
    assert not log.exists()


@pytest.mark.posix("symlinks")
def test_a_linked_cache_stays(reasonix, tmp_path):
    (reasonix.path / "cache").rename(tmp_path / "elsewhere")
    (reasonix.path / "cache").symlink_to(tmp_path / "elsewhere")
    before = snapshot(tmp_path / "elsewhere")
    assert reasonix.run("clean").exit_code == 0
    assert snapshot(reasonix.path / "cache") == before


def test_the_printed_command_prunes_only_the_cleaning_and_no_baseline_sees_a_loss(reasonix):
    trash(reasonix, "old", 90)
    earlier = reasonix.run("clean", "--json").json["operation"]
    reasonix.add_transcript(COPY, CHAT[:2])
    assert reasonix.run("doctor", "--baseline", "b.json", "--update-baseline").exit_code == 0
    command = reasonix.run("clean").stdout.splitlines()[-1]
    watch = ("doctor", "--baseline", "b.json", "--fail-on", "warning")
    shutil.copy("b.json", "unused.json")
    assert reasonix.run(*watch).exit_code == 0
    shutil.copy("unused.json", "b.json")
    assert run_cli(*advised_args(command)).exit_code == 0
    assert [it["id"] for it in run_cli("history", "--json").json["operations"]] == [earlier]
    assert reasonix.run(*watch).exit_code == 0


def test_a_cache_that_may_be_a_last_copy_stays(cached):
    home, (cut, flipped, disowned, sound) = cached
    for store in (cut, disowned):
        (store / "events.frames").write_bytes(b"")
    (disowned / "events.offset-index.json").unlink()
    (disowned / "storage.identity.json").write_text('{"generation": "another"}')
    log = bytearray((flipped / "events.frames").read_bytes())
    log[len(log) // 2 : len(log) // 2 + 64] = bytes(64)
    (flipped / "events.frames").write_bytes(log)
    changes = home.run("clean", "--json").json["changes"]
    spare = [sound.parent / ".recovery-cache" / sound.name, sound / "events.offset-index.json"]
    assert [it["path"] for it in changes] == list(map(str, spare))


@pytest.mark.parametrize("name", ["recent-v1.json", "recent-v2.json"])
def test_a_cache_that_cannot_be_understood_stays(cached, name):
    home, (odd, *others) = cached
    file = odd.parent / ".recovery-cache" / odd.name / name
    file.write_text('{"durableSequence": 9999, "entries": [')
    assert len(home.run("clean", "--json").json["changes"]) == 2 * len(others)
    assert file.exists()


def test_the_real_reasonix_sees_the_same_conversations_afterwards(shared, cached):
    home, stores = cached
    before = [ask_oracle(shared, store)["history"] for store in stores]
    assert len(home.run("clean", "--json").json["changes"]) == 2 * len(stores)
    assert [ask_oracle(shared, store)["history"] for store in stores] == before
