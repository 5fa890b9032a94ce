"""`migrate v4-to-v5` when it is killed, refused, undone, or has its sources changed under it."""

import os
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import portalocker
import pytest

from celestea_cli.store.locks import is_flocked
from celestea_cli.store.processes import OpenFiles
from tests.support.crashes import FULL_DISK, KILLED, each_crash, stop_at, watching, without_flushing
from tests.support.harness import prove_repair
from tests.support.homes import jsonl, snapshot
from tests.support.reasonix import LEDGER, REGISTRY, V5, ReasonixHome, chat

MIGRATE = ("migrate", "v4-to-v5")
HELLO = chat("Hello", "Hi")


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "home")


@pytest.fixture
def mixed(home):
    home.add_v5("present", HELLO)
    home.add_store("store", HELLO)
    home.add_v3("older", HELLO)
    home.add_transcript("oldest", HELLO)
    return home


def migrate(home):
    return home.run(*MIGRATE, "--json")


def without_locks(home):
    """A kill leaves the empty file of a lock, as the app itself always does."""
    return {name: entry for name, entry in snapshot(home.path).items() if not name.endswith(".lock")}


def result_of(home):
    registry = home.read(REGISTRY)
    members = sorted(name for it in registry["workspaces"].values() for name in it["sessionIds"])
    assert members == sorted(os.listdir(home.path / V5))
    assert {it["phase"] for it in registry["pendingOperations"].values()} == {"committed"}
    rest = {name: entry for name, entry in without_locks(home).items() if name != REGISTRY}
    return members, registry["sourceMappings"], rest


def test_it_is_a_repair_like_any_other(mixed):
    prove_repair(mixed, None, MIGRATE)


@pytest.mark.posix("fork")
def test_a_rerun_after_a_kill_at_any_step_ends_as_an_unbroken_run(mixed, monkeypatch):
    monkeypatch.setattr("celestea_cli.store.guards.scan_open_files", lambda *_: OpenFiles({}, set()))  # For speed.
    original = without_locks(mixed)
    with without_flushing():
        migrate(mixed)
        wanted = result_of(mixed)
        mixed.run("undo")
    assert len(wanted[0]) == 4
    for crash in each_crash(lambda: migrate(mixed), [mixed.path]):
        assert crash.status == KILLED
        assert migrate(mixed).exit_code == 0, crash
        assert result_of(mixed) == wanted, crash
        assert (mixed.run("undo").exit_code, without_locks(mixed)) == (0, original), crash


@pytest.mark.posix("fork")
@pytest.mark.parametrize("last", [f"{V5}/store", LEDGER])
def test_a_rerun_needs_no_journal_to_finish_a_killed_run(mixed, last):
    stop_at(lambda name, args: name in ("rename", "replace") and args[1] == mixed.path / last, lambda: migrate(mixed))
    shutil.rmtree(os.environ["CELESTEA_CLI_STATE_DIR"])
    assert migrate(mixed).exit_code == 0
    members = mixed.read(REGISTRY)["workspaces"]["global"]["sessionIds"]
    assert (len(members), sorted(members)) == (4, sorted(it.name for it in mixed.path.glob(f"{V5}/[!.]*")))


@pytest.mark.posix("fork")
def test_a_disk_that_fills_up_leaves_all_as_it_was(mixed):
    original = snapshot(mixed.path)

    def at_a_header(name, args):
        return name == "open" and Path(args[0]).as_posix().endswith("header.json")

    assert stop_at(at_a_header, lambda: migrate(mixed), FULL_DISK) == 3
    assert snapshot(mixed.path) == original


def test_too_little_space_is_foreseen(mixed, monkeypatch):
    original = snapshot(mixed.path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100))
    assert "but only 100 " in mixed.run(*MIGRATE, "--dry-run").stdout
    result = migrate(mixed)
    assert (result.exit_code, snapshot(mixed.path)) == (3, original)
    assert "is free" in result.json["error"]["message"]


@pytest.mark.parametrize("name", [REGISTRY, LEDGER])
@pytest.mark.parametrize("content", ["{", "", "[]", '{"version": 4}', '{"version": "1"}', None])
def test_an_unreadable_or_future_registry_or_ledger_stops_everything(home, name, content):
    home.add_store("s1", HELLO)
    (home.path / name).mkdir(parents=True) if content is None else home.write(name, content)
    original, result = snapshot(home.path), migrate(home)
    assert (result.exit_code, snapshot(home.path)) == (3, original)
    assert str(home.path / name) in result.json["error"]["message"]


@pytest.mark.parametrize("name", [f"{V5}/store/events.frames", REGISTRY, LEDGER])
def test_undo_is_refused_once_the_app_has_written(mixed, name):
    migrate(mixed)
    mixed.write(name, (mixed.path / name).read_bytes() + b"\n")
    changed = snapshot(mixed.path)
    assert (mixed.run("undo").exit_code, snapshot(mixed.path)) == (3, changed)


@contextmanager
def locked(path):
    with open(path, "ab") as file:
        portalocker.lock(file, portalocker.LOCK_EX)
        yield


def test_each_lock_is_held_for_its_own_write_and_not_while_sessions_are_staged(mixed):
    held = []

    def note(name, args):
        path = str(args[1] if name == "replace" else args[0]).replace("\\", "/")
        if name in ("replace", "open") and path.endswith((REGISTRY, LEDGER, "header.json")):
            held.append([it for it in (REGISTRY, LEDGER) if is_flocked(mixed.path / f"{it}.lock")])

    with watching(note):
        migrate(mixed)
    assert held == [[REGISTRY], [], [], [], [REGISTRY], [LEDGER]]


# Taking the run back needs the registry's lock too, so under that one it is left unfinished.
@pytest.mark.parametrize(("name", "status"), [(REGISTRY, 1), (LEDGER, 4)])
def test_a_lock_that_the_app_takes_midway_takes_the_run_back(mixed, name, status):
    original = without_locks(mixed)
    with ExitStack() as stack, meanwhile(lambda: stack.enter_context(locked(mixed.path / f"{name}.lock"))):
        assert migrate(mixed).exit_code == status
    assert migrate(mixed).exit_code == 0
    assert len(result_of(mixed)[0]) == 4
    assert (mixed.run("undo").exit_code, without_locks(mixed)) == (0, original)


@contextmanager
def meanwhile(act, when="header.json"):
    """Acts once, as a file of this name is about to be made."""
    waiting = [act]

    def before(name, args):
        if waiting and name in ("open", "rename") and Path(args[name == "rename"]).as_posix().endswith(when):
            waiting.pop()()

    with watching(before):
        yield
    assert not waiting


def only_record(home):
    (record,) = home.read(LEDGER)["records"].values()
    return record


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s1.jsonl", jsonl(*chat("Hello", "Hi", "More"))),
        ("s1.events.jsonl", jsonl({"schema_version": 1, "type": "replace", "messages": chat("New")})),
        ("s1.jsonl.meta", {"model": "other/model"}),
        ("s1.jsonl.meta", {"custom_title": "Renamed"}),
        ("s1.goal-state.json", {"goal": "new"}),
    ],
)
def test_a_transcript_that_changes_midway_is_left_for_the_next_run(home, name, content):
    home.add_transcript("s1", HELLO, meta={})
    with meanwhile(lambda: home.write(f"sessions/{name}", content)):
        assert migrate(home).exit_code == 1
    record = only_record(home)
    assert (record["status"], record["errorCode"], record.get("sourceRevision")) == ("failed", "source_changed", None)
    assert not list(home.path.glob(f"{V5}/*"))
    assert (migrate(home).exit_code, len(result_of(home)[0])) == (0, 1)


@pytest.mark.parametrize(
    ("name", "content"),
    [("s1.event-index.json", "{}"), ("s1.jsonl.meta", {"turns": 1, "preview": "Hello"}), ("s1.jsonl", jsonl(*HELLO))],
)
def test_rebuilt_indexes_and_listings_are_no_change(home, name, content):
    home.add_transcript("s1", HELLO, meta={})
    with meanwhile(lambda: home.write(f"sessions/{name}", content)):
        assert migrate(home).exit_code == 0
    assert (only_record(home)["status"], migrate(home).json["changes"]) == ("completed", [])


def test_a_store_that_grows_after_it_was_staged_is_not_certified(home):
    home.add_store("s1", HELLO)
    with meanwhile(lambda: home.add_store("s1", chat("Hello", "Hi", "More")), f"{V5}/s1"):
        assert migrate(home).exit_code == 1
    assert only_record(home)["errorCode"] == "source_changed"
    (row,) = migrate(home).json["sources"]
    assert len(home.run("sessions", "show", home.path / V5 / row["target"], "--json").json["messages"]) == 3


def flip_unseen(path):
    status, data = path.stat(), path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("pattern", "harm", "when", "reason"),
    [
        ("a/events.frames", flip_unseen, "events.frames", "it changed"),
        ("a/events.frames", os.unlink, "events.frames", "cannot be read"),
        ("a", shutil.rmtree, ".json", "cannot be read"),
        (".content-v1/objects/*/*/*", flip_unseen, "", "does not replay"),
    ],
)
def test_a_copy_that_is_not_what_was_checked_fails_alone(home, pattern, harm, when, reason):
    home.add_store("a", chat("x" * 70_000))
    home.add_store("b", HELLO)
    (path,), (content,) = (home.path.glob(f"sessions-v4/{it}") for it in (pattern, ".content-v1/objects/*/*/*"))
    with meanwhile(lambda: harm(path), when if when == "events.frames" else content.name + when):
        first, second = migrate(home).json["sources"]
    assert reason in first["reason"]
    assert (first["outcome"], second["outcome"], os.listdir(home.path / V5)) == ("failed", "imported", ["b"])


def test_a_session_that_is_opened_midway_is_not_published(home):
    source = home.add_store("s1", HELLO)
    with ExitStack() as stack, meanwhile(lambda: stack.enter_context(locked(source / "writer.lock"))):
        (row,) = migrate(home).json["sources"]
    assert (row["outcome"], "opened in Reasonix" in row["reason"]) == ("failed", True)
