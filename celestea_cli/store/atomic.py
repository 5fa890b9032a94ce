"""The one durable write: temporary file, fsync, rename, fsync of the folder.

After a crash the file is wholly old or wholly new. That rests on the disk honouring a flush, and on a rename being
atomic, which POSIX promises and Windows does not.
"""

import errno
import os
import secrets
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

TEMP_PREFIX = ".celestea-cli-"


def write_file(path: Path, content: bytes | Iterable[bytes], mode: int = 0o600) -> None:
    """For our own outputs, which need no journal. An existing file keeps its mode and owner, a symlink its place."""
    target = Path(os.path.realpath(path))
    make_folders(target.parent)
    temp = target.with_name(f"{TEMP_PREFIX}{secrets.token_hex(8)}")
    previous = target.stat() if target.exists() else None
    try:
        write_new(temp, [content] if isinstance(content, bytes) else content)
        if previous:
            set_owner(temp, previous.st_uid, previous.st_gid)
        os.chmod(temp, stat.S_IMODE(previous.st_mode) if previous else mode)
        os.replace(temp, target)
    except BaseException:
        with suppress(OSError):
            temp.unlink()
        raise
    sync_folder(target.parent)


def write_new(path: Path, chunks: Iterable[bytes]) -> None:
    """Create a private file, which must not exist, and flush it to the disk."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines(chunks)
        file.flush()
        sync(file.fileno())


def make_folders(path: Path, mode: int = 0o777) -> None:
    """Unlike `mkdir(parents=True)`, this gives the mode to every new folder, and flushes each."""
    if not path.is_dir():
        make_folders(path.parent, mode)
        path.mkdir(mode, exist_ok=True)
        sync_folder(path.parent)


def set_owner(path: Path, uid: int, gid: int) -> None:
    status = path.lstat()
    if hasattr(os, "chown") and (status.st_uid, status.st_gid) != (uid, gid):
        os.chown(path, uid, gid, follow_symlinks=False)


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Plain fsync stops at the drive's cache, but network volumes offer nothing more.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(path: Path) -> None:
    if os.name != "posix":
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network file systems cannot flush a folder.
            raise
    finally:
        os.close(descriptor)
