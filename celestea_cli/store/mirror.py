"""Copy files that may be changing into a new folder, as hard links to an earlier copy where they have not changed."""

import filecmp
import os
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from celestea_cli.common.folders import DANGLING, Unreadable, list_folder
from celestea_cli.formats.encoding import CHUNK
from celestea_cli.store.atomic import BINARY, write_all
from celestea_cli.store.backups import Backup
from celestea_cli.store.folders import PRIVATE

_MOST_PASSES = 3
_COARSEST_CLOCK_SECONDS = 2


class Mirror:
    """One copy in the making. A failure to read is noted in `unreadable`, and a failure to write is raised."""

    def __init__(
        self, target: Path, earlier: Backup | None, omits: Callable[[str], object], ours: Iterable[Path]
    ) -> None:
        """Inside a source, leave out each name in the copy that `omits` accepts, and the folders `ours` by any path."""
        self._ours = {(status.st_dev, status.st_ino) for status in map(os.stat, filter(os.path.isdir, ours))}
        self._target, self._earlier, self._omits = str(target), earlier, omits
        self._settled = earlier.taken.timestamp() - _COARSEST_CLOCK_SECONDS if earlier else 0
        self._copied: dict[str, tuple[int, int]] = {}
        self._listed: dict[str, int] = {}
        self._claimed: set[str] = set()
        self.unreadable: Unreadable = {}

    @property
    def size(self) -> int:
        return sum(size for size, _ in self._copied.values())

    def fill(self, sources: Mapping[Path, str]) -> None:
        """Copy each file or folder to its name in the copy. Of two files for one name, the first has it.

        A rotation or a move may take a file past the walk, so it is repeated if a folder changed meanwhile.
        """
        for _ in range(_MOST_PASSES):
            self._listed, self._claimed, self.unreadable = {}, set(), {}
            for source, name in sources.items():
                if os.path.lexists(source):
                    os.makedirs(os.path.dirname(f"{self._target}/{name}"), PRIVATE, exist_ok=True)
                self._add(str(source), name, ())
            with suppress(OSError):
                if all(os.stat(folder).st_mtime_ns == mtime for folder, mtime in self._listed.items()):
                    return

    def _add(self, path: str, name: str, above: tuple[tuple[int, int], ...]) -> None:
        try:
            status = os.stat(path)  # Symlinks are followed, since a copy of the link would lead to live data.
        except OSError as error:
            self._note(path, error)
            return
        if stat.S_ISDIR(status.st_mode):
            identity = status.st_dev, status.st_ino
            if not above or (identity not in above and identity not in self._ours):
                self._listed[path] = status.st_mtime_ns
                with suppress(FileExistsError):
                    os.mkdir(f"{self._target}/{name}", PRIVATE)
                for entry in list_folder(path, self.unreadable):
                    inner = f"{name}/{entry.name}" if name else entry.name
                    if not self._omits(inner):
                        self._add(entry.path, inner, (*above, identity))
        elif stat.S_ISREG(status.st_mode):
            if name not in self._claimed and self._copied.get(name) != (status.st_size, status.st_mtime_ns):
                self._put(path, name, status)
            self._claimed.add(name)
        elif not stat.S_ISSOCK(status.st_mode):
            self.unreadable[Path(path)] = "it is not a regular file"

    def _put(self, path: str, name: str, status: os.stat_result) -> None:
        target = f"{self._target}/{name}"
        if name in self._copied or not self._link(path, name, status):
            try:
                source = os.open(path, os.O_RDONLY | BINARY | getattr(os, "O_NONBLOCK", 0))
            except OSError as error:
                self._note(path, error)
                return
            try:
                if name in self._copied:
                    os.unlink(target)  # It may be a link to the earlier copy.
                status = os.fstat(source)
                self._copy(path, source, target, status.st_size)
            finally:
                os.close(source)
            with suppress(PermissionError):  # Some file systems keep no modes.
                os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
                os.chmod(target, status.st_mode & 0o777 | stat.S_IRUSR)
        self._copied[name] = status.st_size, status.st_mtime_ns

    def _link(self, path: str, name: str, live: os.stat_result) -> bool:
        if not self._earlier:
            return False
        earlier = f"{self._earlier.folder}/{name}"
        with suppress(OSError):
            old = os.lstat(earlier)
            if (old.st_size, old.st_mtime_ns, old.st_mode) != (live.st_size, live.st_mtime_ns, live.st_mode):
                return False
            # A write can keep both the size and the mtime, but not the ctime. Windows gives the creation time as that.
            is_settled = os.name == "posix" and live.st_ctime < self._settled
            if not os.path.samestat(old, live) and (is_settled or _are_equal(path, earlier)):
                os.link(earlier, f"{self._target}/{name}")
                return True
        return False

    def _copy(self, path: str, source: int, target: str, size: int) -> None:
        copy = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, 0o600)
        try:
            with suppress(OSError, AttributeError):  # The plain loop goes on from here, and shows which side failed.
                while size and (count := os.copy_file_range(source, copy, size)):
                    size -= count
            while size and (chunk := self._read(path, source, min(size, CHUNK))):
                write_all(copy, chunk)
                size -= len(chunk)
        finally:
            os.close(copy)

    def _read(self, path: str, source: int, size: int) -> bytes:
        try:
            return os.read(source, size)
        except OSError as error:
            self._note(path, error)
            return b""

    def _note(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            self.unreadable[Path(path)] = error.strerror or str(error)
        elif os.path.islink(path):
            self.unreadable[Path(path)] = DANGLING


def _are_equal(one: str, other: str) -> bool:
    filecmp.clear_cache()  # It would trust the size and the mtime.
    return filecmp.cmp(one, other, shallow=False)
