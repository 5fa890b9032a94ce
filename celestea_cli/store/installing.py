"""The single calls that make a change visible. Each leaves its path wholly old or wholly new."""

import errno
import os
from pathlib import Path

from celestea_cli.model.errors import BusyError
from celestea_cli.store import atomic
from celestea_cli.store.scratch import Scratch
from celestea_cli.store.states import State, copy_whole, state_of


def changed_meanwhile(path: Path) -> BusyError:
    return BusyError(f"{path} changed while celestea was working on it; quit the app and try again")


def move(source: Path, target: Path, state: State, scratch: Scratch) -> None:
    if os.path.lexists(target):
        raise changed_meanwhile(target)
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _move_across(source, target, state, scratch)


def _move_across(source: Path, target: Path, state: State, scratch: Scratch) -> None:
    """The source goes only once its copy is in place, on the disk, and proven equal."""
    temp = scratch.beside(target)
    copy_whole(source, temp)
    if not (state_of(temp).matches(state) and state_of(source).matches(state)):
        raise changed_meanwhile(source)
    os.rename(temp, target)
    atomic.sync_folder(target.parent)
    remove(source, scratch)


def remove(path: Path, scratch: Scratch) -> None:
    """A folder must vanish in one step, so all go by a rename, and are deleted with the other temporary files."""
    os.rename(path, scratch.beside(path))


def append(path: Path, data: bytes) -> None:
    with open(path, "ab") as file:
        file.write(data)
        file.flush()
        atomic.sync(file.fileno())


def restore_in_place(path: Path, before: State) -> None:
    """Take back an append or a change of mode."""
    if path.stat().st_size > before.size:
        with open(path, "r+b") as file:
            file.truncate(before.size)
            atomic.sync(file.fileno())
        os.utime(path, ns=(before.mtime_ns, before.mtime_ns))
    os.chmod(path, before.mode)
