"""The single calls that make a change visible. Each leaves its path wholly old or wholly new."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path

from celestea_cli.model.errors import BusyError
from celestea_cli.model.stamp import Stamp
from celestea_cli.store import atomic
from celestea_cli.store.journal import Entry, Operation
from celestea_cli.store.scratch import Scratch
from celestea_cli.store.spares import keep_spare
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
    if not (copy_whole(source, temp).matches(state) and state_of(source).matches(state)):
        raise changed_meanwhile(source)
    os.rename(temp, target)
    atomic.sync_folder(target.parent)
    remove(source, scratch)


def remove(path: Path, scratch: Scratch) -> None:
    """A folder must vanish in one step, so all go by a rename, and are deleted with the other temporary files."""
    os.rename(path, scratch.beside(path))


def replace(operation: Operation, entry: Entry, temp: Path) -> None:
    keep_spare(operation, entry, os.link)
    os.replace(temp, entry.path)


def remove_unchanged(operation: Operation, entry: Entry, scratch: Scratch) -> None:
    """A folder's own stamp says nothing of the files in it, so they are compared with the journal's copy again."""
    if entry.before.kind == "tree" and not state_of(entry.path).matches(entry.before):
        raise changed_meanwhile(entry.path)
    if not keep_spare(operation, entry, os.rename):
        remove(entry.path, scratch)


def make_folder(path: Path, mode: int) -> None:
    path.mkdir(mode)
    atomic.set_owner(path, atomic.owner_within(path.parent))
    atomic.sync_folder(path.parent)  # Before anything whose only copy will be inside moves in.


def append(path: Path, data: bytes, scratch: Scratch) -> None:
    _break_link(path, scratch)
    with open(path, "ab", buffering=0) as file:
        size = file.tell()
        try:
            atomic.write_all(file.fileno(), data)
        except BaseException:
            os.ftruncate(file.fileno(), size)  # A full disk may have taken only a part.
            raise
        atomic.sync(file.fileno())


def change_mode(path: Path, mode: int, scratch: Scratch) -> None:
    _break_link(path, scratch)
    os.chmod(path, mode)
    atomic.sync_folder(path)  # A file is flushed by name in the same way.


def take_back_append(path: Path, before: State, scratch: Scratch) -> None:
    _break_link(path, scratch)
    with open(path, "r+b") as file:
        os.ftruncate(file.fileno(), before.size)
        with suppress(PermissionError):  # Only its owner may set a file's time.
            os.utime(path, ns=(before.mtime_ns, before.mtime_ns))
        atomic.sync(file.fileno())


def has_other_links(path: Path) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError):
        status = path.lstat()
        return stat.S_ISREG(status.st_mode) and status.st_nlink > 1
    return False


def _break_link(path: Path, scratch: Scratch) -> None:
    """Put an equal copy in the place of a hard-linked file, so that changing it in place spares its other names."""
    if has_other_links(path):
        stamp, temp = Stamp.of(path), scratch.beside(path)
        copy_whole(path, temp)
        if Stamp.of(path) != stamp:
            raise changed_meanwhile(path)
        os.replace(temp, path)
