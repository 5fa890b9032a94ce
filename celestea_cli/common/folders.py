"""List a folder, and tell one that is absent from one that is out of reach."""

import errno
import os
import stat
from collections.abc import Container
from operator import attrgetter
from pathlib import Path

Unreadable = dict[Path, str]
"""What kept folders from being listed, each with the reason."""

DANGLING = "it is a symlink to something that does not exist"
_NO_FOLDER = "it is not a folder"
_INVALID_NAME = 123  # Windows says this of a name with `*` or `?` in it, which nothing there can have.


def list_folder(folder: Path | str, unreadable: Unreadable) -> list[os.DirEntry[str]]:
    """Return a folder's entries by name. An absent one has none, and whatever else is in the way is noted."""
    try:
        os.stat(os.path.join(folder, os.curdir))  # A folder may show its names and still let nobody in.
        return sorted(os.scandir(folder), key=attrgetter("name"))
    except OSError as error:
        _note_obstacle(os.fspath(folder), error, unreadable)
        return []


def subfolders(folder: Path | str, unreadable: Unreadable) -> list[os.DirEntry[str]]:
    """Return the folders in a folder, and links to folders, without the hidden ones."""
    return [it for it in list_folder(folder, unreadable) if not it.name.startswith(".") and is_folder(it, unreadable)]


def is_folder(entry: os.DirEntry[str], unreadable: Unreadable) -> bool:
    """Whether an entry leads to a folder. A broken link or a pipe may stand in for one, so it is noted."""
    try:
        if not entry.is_symlink() and (entry.is_dir() or entry.is_file()):
            return entry.is_dir()
        mode = entry.stat().st_mode
    except OSError as error:
        _note_obstacle(entry.path, error, unreadable)
        return False
    if stat.S_ISFIFO(mode):
        unreadable[Path(entry.path)] = "it is a named pipe"
    return stat.S_ISDIR(mode)


def size_of(
    path: Path | str,
    unreadable: Unreadable,
    *,
    without: Container[str] = (),
    links_once: bool = False,
    symlinks: list[str] | None = None,
) -> int:
    """Add up the sizes of a file, or of the files in a folder, `without` some paths. No symlink is followed.

    With `links_once`, a file that has several names there counts once. The symlinks met are added to `symlinks`.
    """
    total, seen = 0, set()
    pending: list[Path | str] = [path]
    while pending:
        current = pending.pop()
        try:
            if current is path and not stat.S_ISDIR((status := os.lstat(path)).st_mode):
                if symlinks is not None and stat.S_ISLNK(status.st_mode):
                    symlinks.append(os.fspath(path))
                return status.st_size if stat.S_ISREG(status.st_mode) else 0
            entries = list(os.scandir(current))
        except OSError as error:
            _note_unmeasured(current, error, unreadable)
            continue
        for entry in entries:
            try:
                if entry.path in without:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                elif entry.is_file(follow_symlinks=False) and not (links_once and entry.inode() in seen):
                    total += entry.stat(follow_symlinks=False).st_size
                    if links_once:
                        seen.add(entry.inode())
                elif symlinks is not None and entry.is_symlink():
                    symlinks.append(entry.path)
            except OSError as error:
                _note_unmeasured(entry.path, error, unreadable)
    return total


def _note_unmeasured(path: Path | str, error: OSError, unreadable: Unreadable) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        _note_obstacle(os.fspath(path), error, unreadable)


def real_path(path: Path) -> Path:
    """Follow every symlink that can be followed. `Path.resolve` would raise RuntimeError at a loop."""
    return Path(os.path.realpath(path))


def is_blocked(path: Path) -> bool:
    """Whether a closed folder or a broken link on the way hides whether a path exists."""
    unreadable: Unreadable = {}
    try:
        os.lstat(path)
    except OSError as error:
        _note_obstacle(os.fspath(path), error, unreadable)
    return any(why != _NO_FOLDER for why in unreadable.values())


def is_out_of_reach(path: Path, unreadable: Unreadable) -> bool:
    return any(map(path.is_relative_to, unreadable))


def _note_obstacle(path: str, error: OSError, unreadable: Unreadable) -> None:
    """Blame the last part of a path that can be seen, since what lies below it may not even exist."""
    if getattr(error, "winerror", None) == _INVALID_NAME:
        return
    while not os.path.lexists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        is_loop = error.errno == errno.ELOOP
        unreadable[Path(path)] = "it is a symlink in a loop" if is_loop else error.strerror or str(error)
    elif not os.path.isdir(path) and os.path.lexists(path):
        unreadable[Path(path)] = _NO_FOLDER if os.path.exists(path) else DANGLING
