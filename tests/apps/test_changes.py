"""The one way to write: it stops for a running app, and keeps a valid file valid."""

import os
import time
from contextlib import ExitStack

import portalocker
import pytest

from celestea_cli.apps.changes import changing
from celestea_cli.apps.reasonix.guards import desktop_locks
from celestea_cli.cli.run import Run
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.plan import Append, Edit, Plan, Splice, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.store.writer import WriteError
from tests.support.command import example_args, run_cli
from tests.support.homes import Home, snapshot
from tests.support.programs import replacing
from tests.test_examples import SITUATIONS

WRITERS = [command for command in load_manifest().commands if command.writes]
ROW = b'{"type":"user_message","text":"hello"}\n'


def example_with_work(command, home):
    if command.path == "edit":  # Its examples need sed or an editor.
        return ["edit", "celestea.session-meta", "--", *replacing("acme-large", "acme-xl")]
    for example in command.examples:
        for words, arrange in SITUATIONS.items():
            if words in example.run:
                arrange(home)
        args = [word for word in example_args(example.run) if word != "--dry-run"]
        if run_cli(*args, "--dry-run", "--json").json.get("changes"):
            return args
    raise AssertionError(f"no example of {command.path} changes the demo home")


def leave_older_celestea_data(home):
    workspaces = Home(home).read("workspaces.json")
    workspaces["workspaces"][0]["name"] = "an old name"
    Home(home).write("workspaces.json", workspaces)
    Home(home).write("projects/shop/.celestea/sessions/old-1780000000.0/cli-main.jsonl", ROW)


@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command.path)
def test_a_command_that_writes_exits_4_while_its_app_runs(demo_home, command, outside_any_container):
    if command.path.startswith("migrate"):
        leave_older_celestea_data(demo_home)
    args = example_with_work(command, demo_home)
    Home(demo_home).write("runtime/bridge.pid", str(os.getpid()))
    table_lock = Home(demo_home).write("worker-registry.tsv.lock", str(os.getppid()))
    os.utime(table_lock, (time.time() + 5,) * 2)
    with ExitStack() as stack:
        for lock in desktop_locks(Run().open_home("reasonix")):
            stack.enter_context(portalocker.Lock(lock.path))
        before = snapshot(demo_home)
        result = run_cli(*args)
        assert result.exit_code == 4, result.stdout + result.stderr
        assert snapshot(demo_home) == before


@pytest.mark.wine
@pytest.mark.parametrize("command", WRITERS, ids=lambda command: command.path)
def test_a_command_that_writes_is_undone_exactly(demo_home, command, outside_any_container):
    if command.path.startswith("migrate"):
        leave_older_celestea_data(demo_home)
    args = example_with_work(command, demo_home)
    before = snapshot(demo_home)
    done = run_cli(*command.path.split(), "--json", *args[len(command.path.split()) :]).json
    assert done["operation"], done
    assert snapshot(demo_home) != before
    if command.path != "undo":
        undone = run_cli("undo", "--json").json
        assert undone["operation"] == done["operation"]
        assert snapshot(demo_home) == before


def apply(folder, step):
    with changing([Run(homes=[folder]).open_home("celestea")], "a test") as writer:
        writer.apply(Plan((step,)))


@pytest.fixture
def log(demo_home):
    path = next(demo_home.glob("workspaces/*/sessions/*/cli-main.jsonl"))
    path.write_bytes(ROW * 3)
    return path


@pytest.mark.parametrize("content", [b"{", b'{"workspaces": 7}'])
def test_a_valid_document_is_not_broken(demo_home, content):
    path = demo_home / "workspaces.json"
    path.write_text('{"workspaces": []}')
    with pytest.raises(WriteError, match="would no longer be"):
        apply(demo_home, Write(path, Stamp.of(path), content, why="break it"))
    assert path.read_text("utf-8") == '{"workspaces": []}'


@pytest.mark.parametrize(
    "change",
    [
        {"splices": (Splice(len(ROW) + 30, len(ROW) + 37, b"7"),)},
        {"splices": (Splice(len(ROW) - 1, len(ROW)),)},
        {"splices": (Splice(0, 0, ROW + b"{}\n" + ROW),)},
        {"new_lines": b'{"type":"user_message"}\n'},
    ],
)
def test_a_valid_log_is_not_broken(demo_home, log, change):
    with pytest.raises(WriteError, match="would no longer be"):
        apply(demo_home, Edit(log, Stamp.of(log), why="break it", **change))
    assert log.read_bytes() == ROW * 3


def test_a_file_that_is_faulty_already_may_stay_so(demo_home, log):
    log.write_bytes(b"{\n" + ROW)
    apply(demo_home, Append(log, Stamp.of(log), b"{}\n", why="add to it"))
    assert log.read_bytes().endswith(b"{}\n")


def test_what_a_home_has_cached_is_forgotten_before_and_after_a_plan(demo_home, log):
    def size(home):
        return log.stat().st_size // len(ROW)

    home = Run(homes=[demo_home]).open_home("celestea")
    assert home.once(size) == 3
    log.write_bytes(ROW)
    with changing([home], "a test") as writer:
        assert home.once(size) == 1
        writer.apply(Plan((Append(log, Stamp.of(log), ROW, why="add a row"),)))
        assert home.once(size) == 2
