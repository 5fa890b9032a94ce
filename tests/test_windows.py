"""What differs on Windows. Where the difference can be staged, it is tested on every system."""

import errno
import io
import os
import subprocess
import sys
from contextlib import redirect_stdout
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from celestea_cli.cli.main import run
from celestea_cli.common import programs, times
from celestea_cli.model import advice
from celestea_cli.model.errors import BusyError
from celestea_cli.model.guards import Flock, LockFile
from celestea_cli.model.plan import Move, Remove
from celestea_cli.store import atomic, locks
from celestea_cli.store.folders import cache_folder, state_folder
from tests.support.command import CELESTEA, run_cli, run_process
from tests.support.homes import snapshot
from tests.support.plans import apply, on, other_process, write

pytestmark = pytest.mark.wine


@pytest.fixture
def as_on_windows(monkeypatch):
    for module in (advice, programs):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))


def test_no_default_folder_lies_outside_the_tests_own(machine, monkeypatch):
    monkeypatch.delenv("CELESTEA_CLI_STATE_DIR")
    folders = [state_folder(), cache_folder(), Path.home()]
    folders += [Path(root["path"]) for root in run_cli("paths", "--json").json["roots"]]
    assert [folder for folder in folders if not folder.is_relative_to(machine)] == []


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\Users\家\.celestea", r"C:\Users\家\.celestea"),
        (r"C:\Ada's files\a&b", r'''"C:\Ada's files\a&b"'''),
        ("D:\\a copy\\", r'"D:\a copy\\"'),
        ("@a,b;100%", '"@a,b;100%"'),
        (r"C:\$Recycle.Bin\it's", r"'C:\$Recycle.Bin\it''s'"),
    ],
)
def test_advice_is_quoted_for_powershell_and_cmd(as_on_windows, word, typed):
    assert advice.Command("doctor", home=word).line == f"celestea doctor --home {typed}"


@pytest.mark.skipif(os.name != "nt", reason="needs cmd")
def test_advice_can_be_pasted_into_cmd():
    words = [r"C:\Ada's files\a&b (1)", "D:\\a copy\\", "a^b|c"]
    typed = advice.Command("doctor", *words).line.removeprefix("celestea doctor ")
    Path("show.py").write_bytes(b"import sys; print(sys.argv[1:])")
    assert subprocess.check_output(f'"{sys.executable}" show.py {typed}', shell=True, text=True).strip() == str(words)


def test_a_pager_or_an_editor_keeps_its_backslashes(as_on_windows):
    assert programs.command_words(r"C:\Ada's\less.exe -R") == [r"C:\Ada's\less.exe", "-R"]
    assert programs.command_words(r'"C:\Program Files\ed" --at="a b"') == [r"C:\Program Files\ed", "--at=a b"]


def test_a_reader_that_has_left_is_no_invalid_argument(as_on_windows, capsys):
    class Closed(io.StringIO):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    with redirect_stdout(Closed()):
        assert run(["explain", "--json"]) == 141
    assert capsys.readouterr().err == ""


def test_a_closed_pipe_ends_the_run_quietly():
    with subprocess.Popen([*CELESTEA, "explain"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_output_is_utf_8_with_plain_newlines(celestea):
    celestea.add_session("会话-1790000001.0", [{"type": "user_message", "text": "你好"}])
    output = subprocess.check_output([*CELESTEA, "sessions", "ls", "--json", "--home", celestea.path])
    assert ("会话".encode() in output, b"\r" in output) == (True, False)


@pytest.mark.parametrize("year", [1900, 1969, 1970, 5000])
def test_a_date_may_lie_beyond_what_the_system_knows(celestea, year):
    moment = datetime(year, 1, 1, tzinfo=UTC)
    assert times.moment_at(moment.timestamp(), times.LOCAL).timestamp() == moment.timestamp()
    assert abs(times.iso_seconds(f"{year}-01-01T00:00") - moment.timestamp()) < 86_400
    sessions = celestea.run("sessions", "ls", "--since", f"{year}-01-01", "--json").json["sessions"]
    assert len(sessions) == (year < 5000)


def test_a_zone_is_known_by_its_name():
    assert times.moment_at(0, times.zone_named("asia/shanghai")).hour == 8


def test_a_lock_file_is_written_as_bytes_and_removed(tmp_path, monkeypatch):
    flags, real_open = [], os.open
    monkeypatch.setattr(atomic, "BINARY", atomic.BINARY or os.O_NOCTTY)
    monkeypatch.setattr(os, "open", lambda path, given, mode: flags.append(given) or real_open(path, given, mode))
    with locks.hold_lock_file(LockFile(tmp_path / "lock", lapses_after=60, app="App")) as confirm:
        confirm()
    assert (flags[0] & atomic.BINARY, list(tmp_path.iterdir())) == (atomic.BINARY, [])


def test_a_lock_that_we_had_to_create_is_removed(tmp_path):
    with locks.hold_flock(Flock(tmp_path / "lock", app="App")):
        assert locks.is_flocked(tmp_path / "lock")
    assert list(tmp_path.iterdir()) == []


def test_a_folder_moves_with_its_lock(celestea):
    lock, target = celestea.write("old/writer.lock", b""), celestea.path / "new"
    apply(celestea.path, [Move(lock.parent, target, why="try it")], guards=[Flock(lock, app="App")])
    assert os.listdir(target) == ["writer.lock"]


def test_only_a_file_that_is_being_written_is_busy(celestea):
    path = celestea.write("家/open", b"old")
    with other_process(f"file = open({str(path)!a}, 'ab')"):
        for step in (write(path), on(Remove, path.parent)):
            with pytest.raises(BusyError, match="open for writing"):
                apply(celestea.path, [step])
        assert apply(celestea.path, [write(celestea.log)]).operation


def test_read_only_files_are_changed_removed_and_put_back(celestea):
    kept, gone = celestea.write("kept", b"old", 0o444), celestea.write("folder/gone", b"old", 0o444)
    before = snapshot(celestea.path)
    apply(celestea.path, [write(kept), on(Remove, gone.parent)])
    assert (kept.read_bytes(), snapshot(celestea.path).keys() ^ before.keys()) == (b"new", {"folder", "folder/gone"})
    assert celestea.run("undo").exit_code == 0
    assert snapshot(celestea.path) == before


def test_backups_and_the_ledger_archive_are_made_and_pruned(demo_home):
    before = snapshot(demo_home)
    assert run_process("ledger", "archive").exit_code == 0
    first = run_cli("backup", "create", "--json").json["backups"]
    assert {it["path"] for it in run_cli("backup", "ls", "--json").json["backups"]} == {it["path"] for it in first}
    assert snapshot(demo_home) == before
    for backup in first:
        copies = {name: entry[1] for name, entry in snapshot(Path(backup["path"])).items() if name in before}
        assert copies
        assert copies.items() <= {name: entry[1] for name, entry in before.items()}.items()
    assert run_cli("backup", "create").exit_code == 0
    assert run_cli("backup", "prune", "--older-than", "0").exit_code == 0
    assert len(run_cli("backup", "ls", "--json").json["backups"]) == len(first)


def test_a_home_is_not_taken_for_another_apps(celestea):
    assert [backup["app"] for backup in celestea.run("backup", "create", "--json").json["backups"]] == ["celestea"]
