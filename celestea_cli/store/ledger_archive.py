"""Our copy of a ledger's rows, in one folder for each ledger. Every later release must go on reading version 1.

rows.jsonl holds the lines as the app wrote them, and only grows. index.json says how much of it counts, so replacing
the index is what commits a run: bytes that a crash left past that size are ignored, and the next run cuts them off.
"""

import hashlib
import mmap
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct, json

from celestea_cli.model.errors import InputError
from celestea_cli.store.state_folder import PRIVATE, state_folder

VERSION = 1

Span = tuple[int, int]
Rows = bytes | mmap.mmap


class Gap(Struct, frozen=True):
    """Rows may be missing between these two values of `ts`. None if the row there has no usable time."""

    after: int | None
    before: int | None


class Index(Struct, frozen=True):
    version: int
    ledger: str
    size: int
    rotated: list[Span] = []
    """The byte ranges of rows.jsonl that, joined, spell the rotated file as it was last seen."""
    current: list[Span] = []
    dropped: list[Span] = []
    """Rows that left the app's files other than by a rotation that we saw, so that a restore may bring them back."""
    gaps: list[Gap] = []


class _Versioned(Struct):
    version: int


class Archive(Struct, frozen=True):
    ledger: Path
    folder: Path

    @classmethod
    def of(cls, ledger: Path) -> "Archive":
        real = Path(os.path.realpath(ledger.parent), ledger.name)
        return cls(real, state_folder() / "ledger-archive" / hashlib.sha256(os.fsencode(real)).hexdigest()[:32])

    @property
    def rows_path(self) -> Path:
        return self.folder / "rows.jsonl"

    @property
    def index_path(self) -> Path:
        return self.folder / "index.json"

    def read_index(self) -> Index:
        """Without an index every whole line counts, so that losing it loses no row."""
        try:
            data = self.index_path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            with self.rows(self._stored()) as rows:
                size = rows.rfind(b"\n") + 1
            name = os.fsencode(self.ledger).decode(errors="replace")
            return Index(VERSION, name, size, dropped=[(0, size)] if size else [])
        index = self._parse(data)
        if (stored := self._stored()) < index.size:
            raise self._damaged(f"rows.jsonl has {stored:,} of its {index.size:,} bytes")
        return index

    @contextmanager
    def rows(self, size: int) -> Iterator[Rows]:
        if not size:
            yield b""
            return
        with open(self.rows_path, "rb") as file, mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as rows:
            yield rows

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Waits for other runs. Readers need no lock, since committed bytes never change."""
        from celestea_cli.store.locks import hold_own_lock

        with hold_own_lock(f"ledger archive {self.folder.name}", wait=True):
            yield

    def commit(self, old: Index, new: Index, chunks: Iterable[bytes]) -> None:
        """Add these lines. Hold `locked` from before `old` is read."""
        from celestea_cli.store import atomic

        atomic.make_folders(self.folder, PRIVATE)
        for leftover in self.folder.glob(f"{atomic.TEMP_PREFIX}*"):
            leftover.unlink()
        if not self.index_path.exists():  # Or the rows of a first run that crashed would count.
            atomic.write_file(self.index_path, json.encode(old) + b"\n")
        descriptor = os.open(self.rows_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | atomic.BINARY, 0o600)
        try:
            if os.fstat(descriptor).st_size > old.size:
                os.ftruncate(descriptor, old.size)
            for chunk in chunks:
                atomic.write_all(descriptor, chunk)
            atomic.sync(descriptor)
        finally:
            os.close(descriptor)
        atomic.sync_folder(self.folder)
        atomic.write_file(self.index_path, json.encode(new) + b"\n")

    def _stored(self) -> int:
        try:
            return self.rows_path.stat().st_size
        except (FileNotFoundError, NotADirectoryError):
            return 0

    def _parse(self, data: bytes) -> Index:
        try:
            version = json.decode(data, type=_Versioned).version
            if version > VERSION:
                raise InputError(
                    f"the ledger archive {self.folder} has version {version}, and this celestea reads up to "
                    f"version {VERSION}; upgrade celestea-cli"
                )
            index = json.decode(data, type=Index)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise self._damaged(f"index.json: {error}") from None
        spans = [*index.rotated, *index.current, *index.dropped]
        if version < 1 or index.size < 0 or not all(0 <= start < end <= index.size for start, end in spans):
            raise self._damaged("index.json holds a number that is out of range")
        return index

    def _damaged(self, reason: str) -> InputError:
        return InputError(
            f"the ledger archive {self.folder} is damaged ({reason}); restore that folder from a backup, "
            "or remove its index.json to go on with the rows that are left"
        )
