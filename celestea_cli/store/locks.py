"""Taking locks: the apps' own, and the one that keeps two celesteas apart."""

import hashlib
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from celestea_cli.formats.encoding import open_regular
from celestea_cli.model.errors import BusyError
from celestea_cli.model.guards import Flock, LockFile
from celestea_cli.store import atomic
from celestea_cli.store.folders import PRIVATE, state_folder
from celestea_cli.store.paths import outermost

_TRIES = 25
_PAUSE_SECONDS = 0.02
_SPARE_DESCRIPTORS = 256


def is_flocked(path: Path) -> bool:
    """Whether somebody holds this lock for writing. Looking creates nothing."""
    try:
        with open_regular(path) as file:
            return not _try_flock(file, shared=True)
    except (FileNotFoundError, NotADirectoryError):
        return False


@contextmanager
def hold_flock(guard: Flock) -> Iterator[None]:
    """Hold an app's `flock`. A file that had to be created for it is removed again, to leave nothing behind."""
    created = not os.path.lexists(guard.path)
    only_reads = guard.shared or not (created or os.access(guard.path, os.W_OK))
    with open_regular(guard.path) if only_reads else _open_lock(guard.path) as file:
        if not _try_flock(file, shared=guard.shared):
            raise held_by_app(guard)
        try:
            if created:
                atomic.set_owner(guard.path, atomic.owner_within(guard.path.parent))
            yield
        finally:
            if created:
                if os.name != "posix":  # Windows deletes no open file, so it also spares one that the app has taken.
                    file.close()
                with suppress(OSError):
                    guard.path.unlink()


def held_by_app(guard: Flock | LockFile) -> BusyError:
    return BusyError(f"{guard.app} holds the lock {guard.path}; quit it and try again")


def allow_open_files(count: int) -> None:
    """Raise the limit on open files. Each flock is one, and the usual soft limit is 1,024 or less."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count + _SPARE_DESCRIPTORS
        if soft != resource.RLIM_INFINITY and soft < wanted:
            with suppress(ValueError, OSError):  # Then opening one too many says so.
                allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


@contextmanager
def hold_lock_file(guard: LockFile) -> Iterator[Callable[[], None]]:
    """Hold a lock by creating its file, and give a function that raises unless the lock is still ours."""
    token = f"{os.getpid()}@{int(time.time())}@{secrets.token_hex(4)}\n".encode()

    def is_ours() -> bool:
        with suppress(FileNotFoundError):
            return guard.path.read_bytes() == token
        return False

    def confirm() -> None:
        if not is_ours() or not is_fresh(guard):
            raise BusyError(f"the lock {guard.path} lapsed while we held it, so {guard.app} may have taken it")

    _create_lock_file(guard, token)
    try:
        yield confirm
    finally:
        if is_ours():
            guard.path.unlink()


def is_fresh(guard: LockFile) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError):
        return time.time() - guard.path.stat().st_mtime <= guard.lapses_after
    return False


@contextmanager
def hold_own_lock(name: str, *, wait: bool = False, shared: bool = False) -> Iterator[bool]:
    """Try to hold a lock in our state folder, and give whether it was had."""
    folder = state_folder() / "locks"
    atomic.make_folders(folder, PRIVATE)
    with _open_lock(folder / hashlib.sha256(os.fsencode(name)).hexdigest()[:32]) as file:
        yield _try_flock(file, shared=shared, wait=wait)


@contextmanager
def hold_homes(homes: Iterable[Path]) -> Iterator[None]:
    """Keep other celesteas out of these folders, of all that is in them, and of any home that holds them."""
    real = {home.resolve() for home in homes}
    with ExitStack() as stack:
        for home in sorted(outermost(real)):
            claims = [(home, False), *((parent, True) for parent in home.parents)]
            if not all(stack.enter_context(hold_own_lock(str(path), shared=shared)) for path, shared in claims):
                raise another_writer(home)
        if os.name == "posix":
            for home in sorted(real):
                _flock_folder(home, stack)
        yield


def _flock_folder(home: Path, stack: ExitStack) -> None:
    """Lock the folder itself, where the file system allows it. That keeps out a celestea with another state folder."""
    import fcntl

    with suppress(OSError):
        descriptor = os.open(home, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise another_writer(home) from None


def another_writer(home: Path) -> BusyError:
    return BusyError(f"another celestea is writing to {home}; try again when it has finished")


def _create_lock_file(guard: LockFile, token: bytes) -> None:
    for attempt in range(1, _TRIES + 1):
        try:
            descriptor = os.open(guard.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | atomic.BINARY, 0o644)
        except FileExistsError:
            if is_fresh(guard):
                time.sleep(_PAUSE_SECONDS * min(attempt, 5))
            else:
                guard.path.unlink(missing_ok=True)
            continue
        try:
            os.write(descriptor, token)
        except BaseException:
            guard.path.unlink()
            raise
        finally:
            os.close(descriptor)
        return
    raise BusyError(f"{guard.app} holds the lock {guard.path}; try again in a moment")


def _open_lock(path: Path) -> IO[bytes]:
    return open(path, "r+b", buffering=0, opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600))


def _try_flock(file: IO[bytes], *, shared: bool = False, wait: bool = False) -> bool:
    if sys.platform == "win32":
        return _try_windows_lock(file, shared=shared, wait=wait)
    import fcntl  # Portalocker makes the same call, but importing it adds a sixth to a short command.

    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        raise OSError(None, f"cannot be locked ({error})", file.name) from None
    return True


def _try_windows_lock(file: IO[bytes], *, shared: bool, wait: bool) -> bool:
    import portalocker

    flags = portalocker.LockFlags.SHARED if shared else portalocker.LockFlags.EXCLUSIVE
    try:
        # The default is the C library's lock, which gives up waiting after ten seconds.
        portalocker.portalocker.Win32Locker().lock(file, flags if wait else flags | portalocker.LockFlags.NON_BLOCKING)
    except portalocker.AlreadyLocked:
        return False
    except portalocker.LockException as error:
        raise OSError(None, f"cannot be locked ({error})", file.name) from None
    return True
