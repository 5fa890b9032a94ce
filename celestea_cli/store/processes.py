"""Ask the system about other processes: whether one still lives, and which files they have open for writing."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

_CLOCK_SLACK = 2.0  # A start time is derived from the boot time, which is known only to about a second.
_LARGEST_PID = 2**31 - 1
_Sighting = tuple[int, str | None, int | None]


def is_alive(pid: int, started_by: float | None = None) -> bool | None:
    """Tell whether a process lives, and started by `started_by`. None means that this cannot be told."""
    import psutil

    if not 0 < pid <= _LARGEST_PID:
        return None
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        return started_by is None or process.create_time() <= started_by + _CLOCK_SLACK
    except psutil.NoSuchProcess:
        return False
    except (psutil.Error, OSError):
        return None


class OpenFiles(Struct, frozen=True):
    writers: dict[str, int | None]
    """A pid for each path, where the system tells it."""
    hidden_users: set[int]
    """Other users with a process that may not be looked into. What it holds is unknown, not closed."""


def scan_open_files(at_stake: Iterable[Path] = ()) -> OpenFiles:
    """Find the files that are open for writing. Windows is asked only about those `at_stake`."""
    if sys.platform == "win32":
        return OpenFiles({str(path): None for path in at_stake if _has_writer(path)}, set())
    found = OpenFiles({}, set())
    for pid, path, uid in _from_proc() if sys.platform == "linux" else _from_psutil():
        if pid != os.getpid() and path:
            found.writers[path] = pid
        elif uid is not None and uid != os.geteuid():
            found.hidden_users.add(uid)
    return found


if sys.platform == "win32":

    def _has_writer(path: Path) -> bool:
        """Ask for a file without writers, which Windows refuses if it has one.

        psutil would borrow every handle of every process, and no app can rename a file whose handle is borrowed.
        """
        import win32file
        import winerror

        sharing = win32file.FILE_SHARE_READ | win32file.FILE_SHARE_DELETE
        try:
            handle = win32file.CreateFile(
                str(path), win32file.GENERIC_READ, sharing, None, win32file.OPEN_EXISTING, 0, 0
            )
        except win32file.error as error:
            return bool(error.winerror == winerror.ERROR_SHARING_VIOLATION)
        handle.Close()
        return False


def _from_proc() -> Iterator[_Sighting]:
    """Yield the files open for writing, from /proc. Unlike psutil, that shows one deleted or replaced while open."""
    for name in filter(str.isdigit, set(os.listdir("/proc")) - {str(os.getpid())}):
        with suppress(FileNotFoundError, ProcessLookupError):
            try:
                for entry in list(os.scandir(f"/proc/{name}/fd")):
                    with suppress(FileNotFoundError):
                        if entry.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                            yield int(name), os.readlink(entry.path).removesuffix(" (deleted)"), None
            except PermissionError:
                yield int(name), None, os.stat(f"/proc/{name}").st_uid


def _from_psutil() -> Iterator[_Sighting]:
    """Yield the open files that psutil sees. Their mode is not to be had here, so readers count too."""
    import psutil

    for process in psutil.process_iter(["open_files", "uids"]):
        files, users = process.info["open_files"], process.info["uids"]
        if files is None:
            yield process.pid, None, users.effective if users else None
        else:
            yield from ((process.pid, file.path, None) for file in files)
