"""What `stat` said of a file when it was read."""

import os
from pathlib import Path
from typing import Self

from msgspec import Struct


class Stamp(Struct, frozen=True, gc=False):
    """A file's size, mtime, inode and mode. Two equal stamps mean that nobody wrote to it in between."""

    size: int
    mtime_ns: int
    inode: int
    mode: int

    @classmethod
    def of(cls, path: Path | str) -> Self | None:
        """Stamp a file, or return None if it is missing. Any other failure raises, because unreadable is not absent."""
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return cls(status.st_size, status.st_mtime_ns, status.st_ino, status.st_mode)

    @property
    def mtime(self) -> float:
        return self.mtime_ns / 1e9
