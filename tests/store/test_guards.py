import os
import signal
import subprocess
import time
from datetime import UTC, datetime

import pytest

from celestea_cli.model.errors import BusyError
from celestea_cli.model.guards import Flock, LockFile, NoProcess, NotOpen, PidFiles
from celestea_cli.model.plan import Move, Plan
from celestea_cli.store import guards, locks, processes
from celestea_cli.store.processes import is_alive
from celestea_cli.store.writer import Request, writing
from tests.support.celestea import turn
from tests.support.command import CELESTEA, run_process
from tests.support.crashes import stop_at
from tests.support.homes import jsonl, snapshot
from tests.support.plans import apply, other_process, publish, write

NO_SUCH_PID = 2**31 - 2


def is_refused(home, *guards, force=False):
    before = snapshot(home.path)
    try:
        apply(home.path, [write(home.path / "a", os.urandom(8))], guards=guards, force=force)
    except BusyError:
        assert snapshot(home.path) == before
        return True
    assert snapshot(home.path).keys() == before.keys()
    return False


def flocking(path, kind="LOCK_EX"):
    return other_process(f"import portalocker as p; f = open({str(path)!r}, 'a'); p.lock(f, p.{kind})")


def test_a_log_held_open_is_never_replaced(celestea):
    damaged, later = b"\0\0\n" + celestea.log.read_bytes(), jsonl(*turn(2))
    celestea.write(celestea.log, damaged)
    with other_process(f"f = open({str(celestea.log)!r}, 'ab')", f"f.write({later!r}); f.close()") as app:
        for flags in ([], ["--force"]):
            result = celestea.doctor("--fix", *flags)
            assert result.exit_code == 4
            assert (f"process {app.pid}" if os.name == "posix" else "a process") in result.json["error"]["message"]
    assert celestea.log.read_bytes() == damaged + later
    assert celestea.doctor("--fix").exit_code == 0
    assert celestea.log.read_bytes().endswith(jsonl(*turn(0), *turn(1), *turn(2)))


def test_writers_at_once_lose_nothing(celestea):
    good = jsonl(*turn(0))
    logs = [celestea.add_session(f"s{n}-1790000000.0", [b"\0\n", good]) / "cli-main.jsonl" for n in range(20)]
    before = snapshot(celestea.path)
    command = [*CELESTEA, "doctor", "--fix", "--quiet", "--home", celestea.path]
    statuses = sorted(process.wait() for process in [subprocess.Popen(command) for _ in range(2)])
    assert statuses in ([0, 0], [0, 4])
    assert {log.read_bytes().lstrip() for log in logs} == {good}
    assert len(celestea.run("history", "--json").json["operations"]) == 1
    assert (celestea.run("undo").exit_code, snapshot(celestea.path)) == (0, before)


def test_a_writer_keeps_out_those_in_and_around_its_home(home, tmp_path, monkeypatch):
    with writing(Request(command="celestea trial", homes=[home.path, home.path / "tree"])):
        for folder in (home.path, home.path / "tree/deep", tmp_path):
            with pytest.raises(BusyError, match="another celestea"):
                apply(folder)
        assert apply(tmp_path / "other", [write(tmp_path / "other/a")]).operation
        monkeypatch.setenv("CELESTEA_CLI_STATE_DIR", str(tmp_path / "another user"))
        assert is_refused(home) == (os.name == "posix")  # Windows cannot lock the folder itself.


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_real_signal_in_mid_write_takes_it_back(celestea, tmp_path, number):
    celestea.write(celestea.log, b"\0\n" + celestea.log.read_bytes())
    before = snapshot(celestea.path)
    (tmp_path / "sitecustomize.py").write_text(
        "import os, signal\nreplace = os.replace\n"
        "def signalled(source, target):\n    replace(source, target)\n"
        f"    if str(target).endswith('.jsonl'): signal.raise_signal({int(number)})\n"
        "os.replace = signalled\n"
    )
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    result = run_process("doctor", "--fix", "--home", celestea.path, env={**os.environ, "PYTHONPATH": path})
    assert (result.exit_code, result.stderr) == (128 + number, "celestea: interrupted; nothing was changed\n")
    assert snapshot(celestea.path) == before
    assert celestea.run("history", "--json").json["operations"] == []


@pytest.mark.parametrize("platform", ["linux", "darwin"] if os.name == "posix" else ["win32"])
def test_an_open_file_of_the_app_is_proof(home, monkeypatch, platform):
    monkeypatch.setattr(processes, "sys", type("System", (), {"platform": platform}))
    with other_process(f"f = open({str(home.path / 'tree/x')!r}, 'a')"):
        assert is_refused(home, NotOpen((home.path,), ("x*",), app="App"), force=True)
        assert not is_refused(home, NotOpen((home.path,), ("y",), app="App"), force=True)
        with pytest.raises(BusyError):
            apply(home.path, [Move(home.path / "tree", home.path / "moved", why="move")])


@pytest.mark.posix("file owners")
def test_hidden_processes_of_the_owner_are_a_suspicion(home, monkeypatch):
    monkeypatch.setattr(guards, "scan_open_files", lambda _: processes.OpenFiles({}, {os.geteuid()}))
    assert is_refused(home)
    assert not is_refused(home, force=True)


def test_a_flock_is_proof(home):
    lock = home.path / "lock"
    exclusive, shared = Flock(lock, app="App"), Flock(lock, shared=True, app="App")
    assert not is_refused(home, exclusive)
    assert not is_refused(home, shared, Flock(home.path / "no/lock", app="App"))
    assert not locks.is_flocked(lock)
    with flocking(lock):
        assert is_refused(home, exclusive, force=True)
        assert is_refused(home, shared, force=True)
    with flocking(lock, "LOCK_SH"):
        assert is_refused(home, exclusive)
        assert not is_refused(home, shared)


def test_a_shared_lock_with_no_file_is_watched(home):
    lock = home.path / "lock"
    with writing(Request(command="celestea trial", homes=[home.path])) as writer:  # noqa: SIM117
        with writer.holding([Flock(lock, shared=True, app="App")]):
            assert not lock.exists()
            with flocking(lock), pytest.raises(BusyError, match="App holds"):
                writer.apply(Plan((write(home.path / "a"),)))


@pytest.mark.posix("fork")
def test_locks_inside_what_is_created_do_not_block_going_back(home):
    before, made = snapshot(home.path), home.path / "made"
    guards = [Flock(made / "lock", app="App"), Flock(made / "p/lock", app="App")]
    apply(home.path, [publish(made / "p", "f")], guards=guards)
    assert (home.run("undo").exit_code, snapshot(home.path)) == (0, before)
    rounds = [write(made / "one")], [write(made / "two")]
    stop_at(
        lambda name, args: name == "replace" and args[1].name == "two", lambda: apply(home.path, *rounds, guards=guards)
    )
    assert (made / "lock").exists()
    assert (home.run("undo").exit_code, snapshot(home.path)) == (0, before)


@pytest.mark.posix("resource limits")
def test_more_locks_than_the_soft_limit_of_open_files(home):
    import resource

    guards = [Flock(home.write(f"locks/{n}", ""), shared=True, app="App") for n in range(200)]
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    try:
        assert not is_refused(home, *guards)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize("take", [True, False])
def test_a_lock_file_is_proof_until_it_lapses(home, monkeypatch, take):
    monkeypatch.setattr(locks, "_PAUSE_SECONDS", 0)
    guard = LockFile(home.path / "lock", 30, take, app="App")
    assert not is_refused(home, guard)
    home.write("lock", "theirs")
    assert is_refused(home, guard, force=True)
    os.utime(guard.path, (1, 1))
    assert apply(home.path, [write(home.path / "a")], guards=[guard]).operation
    assert guard.path.exists() != take


@pytest.mark.parametrize("thief", [lambda path: path.write_text("theirs"), lambda path: path.unlink()])
def test_a_lock_file_that_was_taken_from_us_stops_the_write(home, thief):
    guard = LockFile(home.path / "lock", 30, app="App")
    with pytest.raises(BusyError, match="lapsed"):
        apply(home.path, [publish(home.path / "p", "f", verify=lambda _: thief(guard.path))], guards=[guard])
    assert not (home.path / "p").exists()


@pytest.mark.parametrize(
    ("claim", "is_live"),
    [
        ({}, True),
        ({"at": lambda: time.time() * 1000}, True),
        ({"at": lambda: datetime.now(UTC).isoformat()}, True),
        ({"at": lambda: 1000}, False),
        ({"pid": lambda: NO_SUCH_PID}, False),
        ({"pid": lambda: "1"}, False),
    ],
)
def test_a_live_pid_is_only_a_suspicion(home, claim, is_live):
    home.write("run.json", {"pid": os.getpid()} | {key: value() for key, value in claim.items()})
    guard = PidFiles(home.path, "*.json", "pid", "at", app="App")
    assert is_refused(home, guard) == is_live
    assert not is_refused(home, guard, force=True)


def test_bare_pids(home):
    path = home.write("app.pid", str(os.getpid()))
    assert is_refused(home, PidFiles(home.path, "*.pid", app="App"))
    assert not is_refused(home, PidFiles(home.path, "*.pid", lapses_after=-1, app="App"))
    assert is_refused(home, NoProcess(os.getpid(), None, path, app="App"))
    assert not is_refused(home, NoProcess(os.getpid(), 1000, path, app="App"))
    assert is_alive(2**40) is None


def test_undo_takes_the_journalled_guards(home):
    lock, pid_file = home.path / "lock", home.path / "app.pid"
    guards = [Flock(lock, app="App"), PidFiles(home.path, "*.pid", app="App")]
    apply(home.path, [write(home.path / "a")], guards=guards)
    with flocking(lock):
        assert home.run("undo", "--force").exit_code == 4
    pid_file.write_text(str(os.getpid()))
    assert [home.run("undo", *flags).exit_code for flags in ([], ["--force"])] == [4, 0]
