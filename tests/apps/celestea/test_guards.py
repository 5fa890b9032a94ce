import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pytest

from celestea_cli.apps.celestea.app import Celestea
from celestea_cli.manifest.roots import Scope, find_homes
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.guards import Guard, PidFiles
from tests.support.celestea import SESSION_ID, CelesteaHome, turn
from tests.support.harness import FIX
from tests.support.homes import jsonl, snapshot

BUSY = 4
LATE_ROW = b'{"type":"user_message","text":"late"}\n'
HOLD = """
import sys
files = [open(name, sys.argv[1]) for name in sys.argv[2:]]
print(flush=True)
rows = sys.stdin.buffer.read()
for file in files if rows else ():
    file.write(rows)
    file.close()
"""


@contextmanager
def app_process(*paths, mode="ab"):
    """A real process that holds these files open, and appends to them what it is sent."""
    command = [sys.executable, "-S", "-c", HOLD, mode, *map(str, paths)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


@pytest.fixture
def home(celestea):
    """Its one fault lies in a file that no test holds open."""
    celestea.write("workspaces.json", celestea.read("workspaces.json") | {"active_session": "app/gone"})
    return celestea


def assert_refused(home, words, *args):
    before = snapshot(home.path)
    result = home.run(*args)
    assert (result.exit_code, snapshot(home.path)) == (BUSY, before)
    assert words in " ".join(result.stderr.split())


def assert_fixed(home, *options):
    assert home.run(*FIX, *options).exit_code == 0
    assert home.read("workspaces.json")["active_session"] is None


def write_checkpoint(home, folder, pid, **changes):
    fields = {"version": 1, "session": f"app/{folder.name}", "pid": pid, "updated_at": int(time.time() * 1000)}
    home.write(folder / "checkpoint.json", fields | {"clean_shutdown": False} | changes, 0o600)


@pytest.mark.parametrize(
    "name",
    [
        f"workspaces/app/sessions/{SESSION_ID.removeprefix('app/')}/cli-main.jsonl",
        f"workspaces/app/sessions/{SESSION_ID.removeprefix('app/')}/cli-main.jsonl.1",
        "projects/app/.celestea/sessions/old/cli-main.jsonl",
        "projects/app/oldest/cli-main.jsonl",
        "usage-ledger.jsonl",
        "usage-ledger.jsonl.1",
    ],
)
def test_an_open_log_or_ledger_is_proof(home, name):
    with app_process(home.write(name, b"", 0o600)) as process:
        who = f"process {process.pid}" if os.name == "posix" else "a process"
        assert_refused(home, f"Celestea is running: {who}", *FIX, "--force")
        assert home.run(*FIX, "--dry-run").exit_code != BUSY
    assert_fixed(home)


@pytest.mark.posix("symlinks")
def test_a_log_is_guarded_behind_a_symlink(home):
    (home.path / "workspaces/app").rename(home.path / "moved")
    (home.path / "workspaces/app").symlink_to(home.path / "moved")
    with app_process(home.log):
        assert_refused(home, "Celestea is running", *FIX, "--force")


def test_the_rows_that_the_app_writes_later_survive(celestea):
    damaged = celestea.write(celestea.log, b"junk\n" + jsonl(*turn(0))).read_bytes()
    with app_process(celestea.log) as process:
        assert_refused(celestea, "open for writing", *FIX)
        process.communicate(LATE_ROW)
    assert celestea.log.read_bytes() == damaged + LATE_ROW


def test_a_reader_or_another_file_is_no_obstacle(home):
    with app_process(home.log, mode="rb"), app_process(home.project / "notes.txt"):
        assert_fixed(home)


def test_a_copy_can_be_repaired_while_the_original_runs(home, tmp_path):
    old = home.add_session("old", turn(0), "projects/app/.celestea/sessions")
    copy = CelesteaHome(tmp_path / "copy")
    shutil.copy(home.path / "workspaces.json", copy.path)
    with app_process(home.log, old / "cli-main.jsonl"):
        assert_fixed(copy)


def test_the_worker_lock_is_proof_until_it_lapses(home):
    with app_process() as process:
        lock = home.write("worker-registry.tsv.lock", f"{process.pid}@{int(time.time())}@x\n")
        assert_refused(home, "holds the lock", *FIX, "--force")
        os.utime(lock, (time.time() - 60,) * 2)
        assert_fixed(home)
    assert lock.exists()


@pytest.mark.parametrize("root", ["workspaces/app/sessions", "projects/app/.celestea/sessions", "projects/app"])
def test_an_unclean_checkpoint_with_a_live_pid_is_a_suspicion(home, root):
    with app_process() as process:
        write_checkpoint(home, home.add_session("other", turn(0), root), process.pid)
        assert_refused(home, f"live process {process.pid}", *FIX)
        assert_fixed(home, "--force")


@pytest.mark.parametrize("clean", [True, False])
def test_a_reused_pid_says_nothing(home, clean):
    with app_process() as process:
        write_checkpoint(home, home.session, process.pid, clean_shutdown=clean, updated_at=1_600_000_000_000)
        assert_fixed(home)


def test_an_app_that_has_unloaded_its_sessions_still_runs(home, cli):
    with app_process() as process:
        write_checkpoint(home, home.session, process.pid, clean_shutdown=True)
        assert_refused(home, f"live process {process.pid}", *FIX)
        assert_fixed(home, "--force")
        assert cli("undo").exit_code == BUSY
    assert cli("undo").exit_code == 0


def test_the_checkpoints_of_the_home_around_a_named_file_count(celestea, cli):
    log = celestea.add_session("other", turn(0)) / "cli-main.jsonl"
    celestea.write(log, jsonl(*turn(0)) + b'{"type":')
    with app_process() as process:
        write_checkpoint(celestea, celestea.session, process.pid, clean_shutdown=True)
        assert cli(*FIX, log).exit_code == BUSY


def test_a_guard_that_an_earlier_release_journalled_no_longer_excuses_a_clean_checkpoint():
    stored = {"kind": "pid-files", "app": "Celestea", "folder": "/h", "pattern": "*", "unless_key": "clean_shutdown"}
    guard = msgspec.convert(stored, Guard, dec_hook=lambda kind, text: kind(text))
    assert guard == PidFiles(Path("/h"), "*", app="Celestea")


def test_the_checkpoint_beside_a_named_log_counts(celestea, cli):
    celestea.write(celestea.log, jsonl(*turn(0)) + b'{"type":')
    with app_process() as process:
        write_checkpoint(celestea, celestea.session, process.pid)
        assert cli(*FIX, celestea.log).exit_code == BUSY
    assert cli(*FIX, celestea.log).exit_code == 0
    assert celestea.log.read_bytes() == jsonl(*turn(0))


def write_worker(home, status, pid, renewed_at):
    home.write("worker-registry.tsv", f"W1\t2020-01-01_00:00:00Z\t{status}\tlease={pid}@{int(renewed_at)}\n")


def test_a_running_worker_with_a_live_owner_is_a_suspicion(home):
    with app_process() as process:
        write_worker(home, "RUNNING", process.pid, time.time())
        assert_refused(home, f"live process {process.pid}", *FIX)
        assert_fixed(home, "--force")


@pytest.mark.parametrize(("status", "age"), [("DONE", 0), ("RUNNING", 86400)])
def test_an_ended_worker_or_a_reused_pid_says_nothing(home, status, age):
    with app_process() as process:
        write_worker(home, status, process.pid, time.time() - age)
        assert_fixed(home)


def test_undo_is_guarded_against_a_session_that_was_made_since(home):
    assert_fixed(home)
    with app_process(home.add_session("new") / "cli-main.jsonl"):
        assert_refused(home, "Celestea is running", "undo", "--force")
    assert home.run("undo").exit_code == 0


def test_more_sessions_need_no_more_guards(celestea):
    def guards_with(count):
        for number in range(count):
            celestea.add_session(f"new-{number}")
            celestea.add_session(f"old-{number}", root="projects/app")
        (found,) = find_homes(load_manifest().apps, Scope(celestea.path, app="celestea"))
        return Celestea().guards(found)

    assert guards_with(1) == guards_with(20)
