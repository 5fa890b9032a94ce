"""However a writing command ends, its status and its last words say what stands on the disk."""

import errno
import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from celestea_cli.model.plan import Append, Remove
from celestea_cli.store.journal import journal_folder, read_operations
from celestea_cli.store.writer import WriteError
from tests.support.command import CELESTEA
from tests.support.crashes import watching
from tests.support.homes import snapshot
from tests.support.plans import apply, on, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")

SIGNALLED_AT_RENAME = """
import os, sys
from celestea_cli.cli.main import main
name = sys.argv.pop(1)
sys.addaudithook(lambda event, args: event == "os.rename" and str(args[1]).endswith(name) and os.kill(os.getpid(), 15))
main()
"""


@pytest.fixture
def damaged(celestea):
    celestea.write(celestea.log, b"\0\n" + celestea.log.read_bytes())
    return celestea


def signalled(name, *args):
    return subprocess.run([sys.executable, "-c", SIGNALLED_AT_RENAME, name, *args], capture_output=True, text=True)


def test_a_signal_at_the_commit_or_during_undo_lets_the_command_report_its_work(damaged):
    old = snapshot(damaged.path)
    fixed = signalled("operation.json", "doctor", "--fix", "--json", "--home", damaged.path)
    assert (fixed.returncode, snapshot(damaged.path) != old) == (0, True)
    undone = signalled(damaged.log.name, "undo", "--json")
    assert (undone.returncode, snapshot(damaged.path)) == (0, old)
    assert json.loads(undone.stdout)["operation"] == json.loads(fixed.stdout)["operation"]


def test_a_signal_names_the_output_that_was_written(celestea, tmp_path):
    baseline = tmp_path / "baseline.json"
    done = signalled(baseline.name, "doctor", "--baseline", baseline, "--update-baseline", "--home", celestea.path)
    assert (done.returncode, done.stderr) == (143, f"celestea: interrupted; {baseline} was written\n")


def test_a_signal_at_the_commit_of_the_archive_lets_it_report(celestea):
    celestea.write("usage-ledger.jsonl", b'{"v":1,"ts":1790000000,"kind":"ok"}\n')
    assert celestea.run("ledger", "archive").exit_code == 0
    celestea.write("usage-ledger.jsonl", b'{"v":1,"ts":1790000000,"kind":"ok"}\n{"v":1,"ts":1790000001,"kind":"ok"}\n')
    done = signalled("index.json", "ledger", "archive", "--json", "--home", celestea.path)
    assert (done.returncode, json.loads(done.stdout)["rows_added"]) == (0, 1)


@pytest.mark.parametrize(("sink", "flags"), [("full", ["--json"]), ("closed", [])])
def test_lost_output_does_not_make_finished_work_fail(damaged, sink, flags):
    old = snapshot(damaged.path)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        for args, words in ((["doctor", "--fix"], "the changes were made"), (["undo"], "was undone")):
            command = [*CELESTEA, *args, *flags, "--home", damaged.path]
            done = subprocess.run(command, stdout=full if sink == "full" else closed, stderr=subprocess.PIPE, text=True)
            assert (done.returncode, words in done.stderr) == (0, True), done.stderr
            assert read_operations()[0][0].id in done.stderr
    assert snapshot(damaged.path) == old


@pytest.mark.parametrize("is_journal_elsewhere", [False, True])
def test_an_operation_is_taken_back_on_a_disk_that_stays_full(home, is_journal_elsewhere):
    at, old, inode = home.path, snapshot(home.path), (home.path / "a").stat().st_ino

    def elsewhere(name, args):
        if is_journal_elsewhere and name in ("link", "rename") and args[1].is_relative_to(journal_folder()):
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))

    def full(name, args):
        if name in ("write", "mkdir"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill():
        stack.enter_context(watching(full))
        return [write(at / "c")]

    first = [write(at / "a"), on(Remove, at / "tree"), on(Append, at / "b", b"more")]
    with watching(elsewhere), ExitStack() as stack, pytest.raises(WriteError, match="nothing was changed"):
        apply(at, first, lambda: [write(at / "a", b"newer")], fill)
    assert (snapshot(at), (at / "a").stat().st_ino, os.listdir(journal_folder())) == (old, inode, [])
