"""The one durable write: temporary file, fsync, rename, fsync of the folder.

After a crash the file is wholly old or wholly new. That rests on the disk honouring a flush, and on a rename being
atomic, which POSIX promises and Windows does not.
"""

import errno
import os
import signal
import stat
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from celestea_cli.store.attributes import Attributes, attributes_of, put_attributes
from celestea_cli.store.effects import EFFECTS

TEMP_PREFIX = ".celestea-cli-"
BINARY = getattr(os, "O_BINARY", 0)

MANY = 64
_THREADS = 8
_BUFFER_SIZE = 1 << 16
STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Metadata(Struct, frozen=True):
    """What a file has besides its bytes. None leaves that part as creating the file made it."""

    mode: int = 0o600
    owner: tuple[int, int] | None = None
    mtime_ns: int | None = None
    attributes: Attributes | None = None

    @classmethod
    def of(cls, path: Path, *, keep_mtime: bool = True) -> "Metadata":
        status = path.stat()
        mtime_ns = status.st_mtime_ns if keep_mtime else None
        return cls(stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid), mtime_ns, attributes_of(path))

    def put_on(self, path: Path) -> None:
        set_owner(path, self.owner)  # First, because it clears the setgid bit.
        if self.attributes is not None:
            put_attributes(path, self.attributes)
        os.chmod(path, self.mode)
        if self.mtime_ns is not None:
            os.utime(path, ns=(self.mtime_ns, self.mtime_ns))


def write_file(path: Path, content: bytes | Iterable[bytes], mode: int = 0o600, *, is_output: bool = True) -> None:
    """Write a file of our own, with no journal. An existing file keeps its permissions, and a symlink its place.

    If the command fails later, its last words name each output.
    """
    target = Path(os.path.realpath(path))
    make_folders(target.parent)
    temp = target.with_name(f"{TEMP_PREFIX}{os.urandom(8).hex()}")
    metadata = Metadata.of(target, keep_mtime=False) if target.exists() else Metadata(mode)
    try:
        write_new(temp, [content] if isinstance(content, bytes) else content, metadata)
        with uninterrupted():
            os.replace(temp, target)
            if is_output:
                EFFECTS.files[path] = None
    except BaseException:
        with suppress(OSError):
            temp.unlink()
        raise
    sync_folder(target.parent)


def write_new(
    path: Path, chunks: Iterable[bytes], metadata: Metadata | None = None, later: list[Path] | None = None
) -> None:
    """Create a file, which must not exist, and flush it to the disk. It is private until it is whole.

    With `later`, a file that can be flushed by name is added to that list instead, for `sync_all`.
    """
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, 0o600)
    try:
        pending = bytearray()
        for chunk in chunks:
            pending += chunk
            if len(pending) >= _BUFFER_SIZE:
                write_all(descriptor, pending)
                pending = bytearray()
        write_all(descriptor, pending)
        if metadata:
            metadata.put_on(path)
        if later is not None and os.name == "posix" and os.access(path, os.R_OK):
            later.append(path)
        else:
            sync(descriptor)
    finally:
        os.close(descriptor)


def write_all(descriptor: int, data: bytes | bytearray) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def make_folders(path: Path, mode: int = 0o777) -> None:
    """Create a folder and its parents. Unlike `mkdir`, this gives the mode to every new one, and flushes each."""
    if not path.is_dir():
        make_folders(path.parent, mode)
        path.mkdir(mode, exist_ok=True)
        sync_folder(path.parent)


def set_owner(path: Path, owner: tuple[int, int] | None) -> None:
    if owner and hasattr(os, "chown"):
        status = path.lstat()
        if (status.st_uid, status.st_gid) != owner:
            os.chown(path, *owner, follow_symlinks=False)


def owner_within(folder: Path) -> tuple[int, int] | None:
    """Return the owner for what root creates in a folder: the folder's own, so that the app can still use it."""
    if os.name != "posix" or os.geteuid() != 0:
        return None
    status = folder.stat()
    return status.st_uid, status.st_gid


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Plain fsync stops at the drive's cache, but network volumes offer nothing more.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_all(paths: Collection[Path]) -> None:
    """Flush files and folders by name. Many are flushed at once, so that the disk can serve them together."""
    for_each(sync_folder, paths)


def for_each(call: Callable[[Path], object], paths: Collection[Path]) -> None:
    """Make a call that waits for the disk on each path, in threads if there are many."""
    if len(paths) < MANY:
        for path in paths:
            call(path)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_THREADS) as pool:
        for _ in pool.map(call, paths):  # Raises the first failure.
            pass


def sync_tree(folder: Path) -> None:
    """Flush a folder and all in it. Linux does that in one call for its file system, far sooner than file by file."""
    if sys.platform == "linux":
        import ctypes

        descriptor = os.open(folder, os.O_RDONLY)
        try:
            if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        finally:
            os.close(descriptor)
    else:
        for parent, _, names in os.walk(folder):
            for name in names:
                # Windows flushes only what is open for writing, which a read-only file cannot be.
                with suppress(PermissionError), open(Path(parent, name), "r+b") as file:
                    os.fsync(file.fileno())
            sync_folder(Path(parent))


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


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and the like. A signal that arrives inside this block takes effect after it."""
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()  # No other thread is ever interrupted.
    try:
        with ExitStack() as stack:
            if is_main:
                for number in STOPS:
                    previous = signal.signal(number, lambda arrived, _: received.append(arrived))
                    stack.callback(signal.signal, number, previous)
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
