"""Somebody else acts between two of the store's own calls."""

import signal
from pathlib import Path

import pytest

from celestea_cli.model.errors import BusyError
from celestea_cli.model.plan import Move
from celestea_cli.store.atomic import uninterrupted
from celestea_cli.store.processes import is_alive
from tests.support.crashes import watching
from tests.support.plans import apply, write


def writing_once_copying_starts(path, is_copy):
    waiting = [b"theirs"]

    def before(name, args):
        if name == "open" and waiting and is_copy(str(args[0])):
            path.write_bytes(waiting.pop())

    return watching(before)


def test_a_file_that_changes_while_its_original_is_saved_is_left_as_they_wrote_it(tmp_path):
    file = tmp_path / "file"
    file.write_bytes(b"old")
    with writing_once_copying_starts(file, lambda name: name.endswith(".original")), pytest.raises(BusyError):
        apply(tmp_path, [write(file)])
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("file", b"theirs")]


def test_a_copy_is_not_published_if_its_source_changed_meanwhile(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    (source / "file").write_bytes(b"old")
    copy = Move(source, tmp_path / "copy", keep_source=True, why="try it")
    with writing_once_copying_starts(source / "new", lambda name: Path(name).name == "file"), pytest.raises(BusyError):
        apply(tmp_path, [copy])
    assert list(tmp_path.iterdir()) == [source]


def test_a_signal_waits_until_the_block_has_ended():
    reached = []

    def take_back():
        with uninterrupted():
            signal.raise_signal(signal.SIGINT)
            reached.append("the end")

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            take_back()
    finally:
        signal.signal(signal.SIGINT, previous)
    assert reached == ["the end"]


@pytest.mark.parametrize("pid", [0, -1, 2**40])
def test_a_number_that_is_no_pid_proves_nothing(pid):
    assert is_alive(pid) is None
