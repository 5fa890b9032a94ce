"""Our copy of a ledger's rows, in one folder for each ledger. Every later release must go on reading versions 1 and 2.

rows.jsonl holds the lines as the app wrote them, and only grows. index.json says how much of it counts, so replacing
the index is what commits a run: bytes that a crash left past that size are ignored, and the next run cuts them off.
From version 2 the index has a checksum of itself, and one for each block of rows.
"""

import hashlib
import mmap
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct, json, structs

from celestea_cli.model.advice import Command
from celestea_cli.model.errors import InputError
from celestea_cli.store.atomic import uninterrupted
from celestea_cli.store.effects import EFFECTS
from celestea_cli.store.folders import PRIVATE, state_folder

VERSION = 2

_BLOCK_BYTES = 1 << 14
_SEAL = b'{"checksum":"%08x",'
_SEAL_BYTES = len(_SEAL % 0)

Span = tuple[int, int]
Rows = bytes | mmap.mmap


class DamagedArchiveError(InputError):
    def __init__(self, folder: Path, reason: str) -> None:
        super().__init__(
            f"the ledger archive {folder} is damaged ({reason}); restore that folder from a backup, "
            "or run " + Command("ledger archive", repair=True) + " to go on with the rows that are sound"
        )
        self.reason = reason


class Block(Struct, frozen=True, array_like=True):
    """Whole lines of rows.jsonl, and their CRC-32."""

    start: int
    end: int
    checksum: int

    def is_sound_in(self, rows: Rows) -> bool:
        return self.end <= len(rows) and zlib.crc32(rows[self.start : self.end]) == self.checksum


class Gap(Struct, frozen=True, omit_defaults=True):
    """A stretch between two values of `ts` where rows may be missing. An end with no usable time is None."""

    after: int | None
    before: int | None
    damaged: bool = False
    """The rows were archived, and then lost to damage."""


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
    doubted: list[int] = []
    """The lines that contradicted themselves before they had a checksum."""
    blocks: list[Block] = []
    begins_rotated: bool = False
    """The ledger had been rotated before the first run, so earlier rows may be gone."""

    def covering(self, rows: Rows) -> "Index":
        """Return the index with checksums up to `size`. The last block is summed again, since it may have grown."""
        blocks = self.blocks[:-1]
        start = blocks[-1].end if blocks else 0
        while start < self.size:
            end = rows.find(b"\n", start + _BLOCK_BYTES, self.size) + 1 or self.size
            blocks.append(Block(start, end, zlib.crc32(rows[start:end])))
            start = end
        return structs.replace(self, version=VERSION, blocks=blocks)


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
    def ledger_name(self) -> str:
        return os.fsencode(self.ledger).decode(errors="replace")

    @property
    def rows_path(self) -> Path:
        return self.folder / "rows.jsonl"

    @property
    def index_path(self) -> Path:
        return self.folder / "index.json"

    def read_index(self) -> Index:
        """Read the index and prove the rows against it, or raise DamagedArchiveError."""
        index = self.stored_index()
        if (stored := self._stored()) < index.size:
            raise self.damaged(f"rows.jsonl has {stored:,} of its {index.size:,} bytes")
        with self.rows(index.size) as rows:
            if bad := next((block for block in index.blocks if not block.is_sound_in(rows)), None):
                raise self.damaged(f"bytes {bad.start:,} to {bad.end:,} of rows.jsonl do not match their checksum")
            edges = {index.size}.union(*index.rotated, *index.current, *index.dropped) - {0}
            if any(rows[edge - 1 : edge] != b"\n" for edge in edges):
                raise self.damaged("index.json does not fit the lines of rows.jsonl")
        return index

    def stored_index(self) -> Index:
        try:
            return self._parse(self.index_path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return self.index_from_rows()

    def index_from_rows(self) -> Index:
        """Index every whole line, so that losing the index loses no row. Like version 1, this proves nothing."""
        with self.rows(self._stored()) as rows:
            size = rows.rfind(b"\n") + 1
        name = self.ledger_name
        return Index(1, name, size, dropped=[(0, size)]) if size else Index(VERSION, name, 0)

    @contextmanager
    def rows(self, size: int) -> Iterator[Rows]:
        if not size:
            yield b""
            return
        with open(self.rows_path, "rb") as file, mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as rows:
            yield rows

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the archive's lock, waiting for other runs. Readers need none, since committed bytes never change."""
        from celestea_cli.store.locks import hold_own_lock

        with hold_own_lock(f"ledger archive {self.folder.name}", wait=True):
            yield

    def commit(self, old: Index, new: Index, chunks: Iterable[bytes]) -> None:
        """Add these lines. Hold `locked` from before `old` is read."""
        from celestea_cli.store import atomic
        from celestea_cli.store.states import chunks_of

        atomic.make_folders(self.folder, PRIVATE)
        for leftover in self.folder.glob(f"{atomic.TEMP_PREFIX}*"):
            leftover.unlink()
        if not self.index_path.exists():  # Or the rows of a first run that crashed would count.
            atomic.write_file(self.index_path, _sealed(old), is_output=False)
        if self.rows_path.exists() and self.rows_path.stat().st_nlink > 1:  # A backup's link must not grow with it.
            atomic.write_file(self.rows_path, chunks_of(self.rows_path), is_output=False)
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
        with self.rows(new.size) as rows:
            sealed = _sealed(new.covering(rows))
        with uninterrupted():
            atomic.write_file(self.index_path, sealed, is_output=False)
            EFFECTS.complete("the ledger archive was updated")

    def take_over(self, other: "Archive") -> None:
        """File under this ledger's path the archive that it had before it moved. Hold `locked`."""
        from celestea_cli.store import atomic

        with other.locked():
            other.folder.rename(self.folder)
        atomic.sync_folder(self.folder.parent)

    def spare_folder(self) -> Path:
        """Return the folder in which `replace` will keep the damaged files."""
        return next(path for number in count(1) if not (path := self.folder / f"damaged-{number}").exists())

    def replace(self, index: Index, rows: bytes) -> None:
        """Put a mended archive in place. Sound rows must keep their offsets, so that a crash here costs none."""
        from celestea_cli.store import atomic

        spare = self.spare_folder()
        atomic.make_folders(spare, PRIVATE)
        for path in filter(Path.exists, (self.rows_path, self.index_path)):
            atomic.write_file(spare / path.name, path.read_bytes())
        with uninterrupted():
            atomic.write_file(self.rows_path, rows)
            atomic.write_file(self.index_path, _sealed(index))
            EFFECTS.complete("the ledger archive was mended")

    def _stored(self) -> int:
        try:
            return self.rows_path.stat().st_size
        except (FileNotFoundError, NotADirectoryError):
            return 0

    def _parse(self, data: bytes) -> Index:
        is_sealed = data.startswith(_SEAL % zlib.crc32(data[_SEAL_BYTES:]))
        if data.startswith(b'{"checksum":') and not is_sealed:
            raise self.damaged("index.json does not match its checksum")
        try:
            version = json.decode(data, type=_Versioned).version
            if version > VERSION:
                raise InputError(
                    f"the ledger archive {self.folder} has version {version}, and this celestea reads up to "
                    f"version {VERSION}; upgrade celestea-cli"
                )
            index = json.decode(data, type=Index)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise self.damaged(f"index.json: {error}") from None
        if not is_sealed and (version > 1 or index.blocks):
            raise self.damaged("index.json has lost its checksum")
        spans = [*index.rotated, *index.current, *index.dropped]
        if version < 1 or index.size < 0 or not all(0 <= start < end <= index.size for start, end in spans):
            raise self.damaged("index.json holds a number that is out of range")
        return index

    def damaged(self, reason: str) -> DamagedArchiveError:
        return DamagedArchiveError(self.folder, reason)


def _sealed(index: Index) -> bytes:
    """Encode an index with its checksum, which comes first and covers the bytes after it."""
    rest = json.encode(index)[1:] + b"\n"
    return _SEAL % zlib.crc32(rest) + rest
