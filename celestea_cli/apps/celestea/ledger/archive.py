"""The whole history of a ledger: our archive, then the rows of the app's files that it does not hold yet."""

import codecs
import io
import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from celestea_cli.apps.celestea.ledger.archive_matching import Match, Piece, lines_in, match_files
from celestea_cli.apps.celestea.ledger.rows import Call, charge, decode_row, recorded
from celestea_cli.common.folders import subfolders
from celestea_cli.common.times import moment_at
from celestea_cli.common.words import counted
from celestea_cli.costs.reader import Span
from celestea_cli.costs.summary import Ledgers
from celestea_cli.formats.encoding import CHUNK, encoding_of, open_text
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import InputError
from celestea_cli.model.stamp import Stamp
from celestea_cli.store.ledger_archive import Archive, Gap, Index, Rows

_TRIES = 20
_YEAR_3000 = 32_503_680_000


class LiveFile(Struct, frozen=True):
    path: Path
    data: bytes = b""
    """Without a BOM, and with a newline added to an unfinished last line."""
    start: int = 0
    size: int = 0

    @property
    def is_unfinished(self) -> bool:
        return self.start + len(self.data) > self.size


class _Timed(Struct):
    ts: float


def ledger_sources(home: Home) -> Ledgers:
    """Find where each row of the home's ledger lies: in the archive, if there is one, and in the app's files."""
    ledger = home.locate("celestea.usage-ledger")
    if ledger is None:
        return Ledgers([])
    archive = archive_of(ledger)
    index = archive.read_index()
    if not index.size:
        spans = [Span(path, 0, stamp.size) for path in live_paths(ledger) if (stamp := Stamp.of(path))]
        return Ledgers(spans, begins_rotated=any(span.path != ledger for span in spans))
    files = read_live(ledger)
    index = proved_index(archive, index, files[0].data, files[1].data)
    with archive.rows(index.size) as rows:
        match = match_files(files[0].data, files[1].data, index, rows)
        gaps = gaps_after(match, files, index, rows)
    spans = [
        Span(file.path, file.start + piece.start, min(file.start + piece.end, file.size))
        for file, piece in new_pieces(match, files)
    ]
    warnings = [*map(gap_warning, gaps), *doubt_warnings(archive, index)]
    return Ledgers([Span(archive.rows_path, 0, index.size), *spans], warnings, index.begins_rotated, is_joined=True)


def archive_of(ledger: Path) -> Archive:
    """Return the ledger's archive, which after a move of its home is still filed under the old path."""
    own = Archive.of(ledger)
    if os.path.lexists(own.folder) or not (starts := _first_lines(ledger)):
        return own
    left_behind = []
    for entry in subfolders(own.folder.parent, {}):
        other = Archive(own.ledger, Path(entry.path))
        with suppress(InputError, OSError, ValueError):
            index = other.stored_index()
            with other.rows(index.size) as rows:
                firsts = (spans[0][0] for spans in (index.rotated, index.current) if spans)
                seen = {rows[start : rows.find(b"\n", start)].strip() for start in firsts}
            is_linked_here = Archive.of(Path(index.ledger)) == own
            if seen & starts and (is_linked_here or not seen & _first_lines(Path(index.ledger))):
                left_behind.append((index.size, other.folder))
    return Archive(own.ledger, max(left_behind)[1]) if left_behind else own


def _first_lines(ledger: Path) -> set[bytes]:
    lines = set()
    for path in live_paths(ledger):
        with suppress(OSError), open_text(path) as text:
            lines.add(text.stream.readline(CHUNK).strip())
    return lines - {b""}


def doubt_warnings(archive: Archive, index: Index) -> list[str]:
    if not index.doubted:
        return []
    return [
        f"{archive.rows_path} has {counted(len(index.doubted), 'row')} whose cost does not follow from its price, the "
        f"first at line {index.doubted[0]}; there was no checksum yet to tell the app's mistake from damage"
    ]


def live_paths(ledger: Path) -> tuple[Path, Path]:
    return Path(f"{ledger}.1"), ledger


def read_live(ledger: Path) -> tuple[LiveFile, LiveFile]:
    """Read both files as they were at one moment. A rotation between the two reads starts them again."""
    rotated, current = live_paths(ledger)
    for _ in range(_TRIES):
        before = Stamp.of(rotated)
        files = _read(rotated), _read(current)
        if Stamp.of(rotated) == before:
            return _without_copies(*files), files[1]
    raise InputError(f"{rotated} changed each of the {_TRIES} times that it was read")


def _without_copies(rotated: LiveFile, current: LiveFile) -> LiveFile:
    """Cut off both ends of the rotated file the rows that the ledger holds. One row may truly repeat in the two."""
    data = rotated.data
    ends = data[: data.find(b"\n")], data[data.rfind(b"\n", 0, -1) + 1 :]
    if not data or not any(line.strip() in current.data for line in ends):
        return rotated
    lines, spare = deque(io.BytesIO(data)), Counter(map(bytes.strip, io.BytesIO(current.data)))
    start, copied = 0, set()
    for side in (0, -1):
        while lines and (spare[row := lines[side].strip()] > 0 or not row):
            spare[row] -= 1
            copied.add(row)
            start += len(lines[side]) if side == 0 else 0
            del lines[side]
    if len(copied - {b""}) < 2:
        return rotated
    return structs.replace(rotated, data=b"".join(lines), start=rotated.start + start)


def new_pieces(match: Match, files: tuple[LiveFile, LiveFile]) -> list[tuple[LiveFile, Piece]]:
    pairs = zip(files, (match.rotated, match.current), strict=True)
    return [(file, piece) for file, pieces in pairs for piece in pieces if not piece.held]


def gaps_after(match: Match, files: tuple[LiveFile, LiveFile], index: Index, rows: Rows) -> list[Gap]:
    """List the gaps on record, and the one before the new rows if they do not follow on from the archive."""
    new = new_pieces(match, files)
    if not (match.is_broken and new):
        return index.gaps
    end = index.current[-1][1]
    after = first_time([rows[rows.rfind(b"\n", 0, end - 1) + 1 : end]])
    before = first_time(file.data[a:b] for file, piece in new for a, b in lines_in(file.data, piece.start, piece.end))
    return [*index.gaps, Gap(after, before)]


def gap_warning(gap: Gap) -> str:
    after, before = (
        f"{it:%Y-%m-%d %H:%M}Z" if (it := moment(ts)) else "an unknown time" for ts in (gap.after, gap.before)
    )
    if gap.damaged:
        return f"rows between {after} and {before} may be missing: that part of the archive was damaged"
    return (
        f"rows between {after} and {before} may be missing: the ledger was rotated more than once, or replaced, "
        "before " + Command("ledger archive") + " ran again"
    )


def moment(ts: float | None) -> datetime | None:
    return moment_at(ts) if ts is not None and 0 <= ts < _YEAR_3000 else None


def first_time(lines: Iterable[bytes]) -> int | None:
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            if moment(ts := msgspec.json.decode(line, type=_Timed).ts):
                return int(ts)
    return None


def _read(path: Path) -> LiveFile:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise InputError(f"{path} is not a regular file")
        raw = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return LiveFile(path)
    if (encoding := encoding_of(raw)).is_wide:
        raise InputError(f"{path} is {encoding.family}, so its rows cannot be archived; save it as UTF-8")
    data = raw.removeprefix(codecs.BOM_UTF8)
    return LiveFile(path, data + b"\n" if data and not data.endswith(b"\n") else data, len(raw) - len(data), len(raw))


_BYTES_PER_FLIP = 4096


def proved_index(archive: Archive, index: Index, rotated: bytes, current: bytes) -> Index:
    """Hold an index without checksums against the app's files and the rows' own arithmetic."""
    if index.version > 1:
        return index
    with archive.rows(index.size) as rows:
        if any(near_copies(index, rows, rotated, current)):
            raise archive.damaged("rows.jsonl differs in a few bits from the ledger that it was copied from")
        return structs.replace(index, doubted=doubted_lines(rows))


def near_copies(
    index: Index, rows: Rows, rotated: bytes, current: bytes
) -> Iterator[tuple[list[tuple[int, int]], bytes]]:
    """Yield the spans that one of the app's files spells but for a few bits, each with that file."""
    if index.current and _distance(index.current, rows, rotated) == 0:
        return
    for spans, data in ((index.current, current), (index.current, rotated), (index.rotated, rotated)):
        if 0 < _distance(spans, rows, data) <= 1 + sum(end - start for start, end in spans) // _BYTES_PER_FLIP:
            yield spans, data


def doubted_lines(rows: Rows) -> list[int]:
    lines = enumerate(lines_in(rows, 0, len(rows)), 1)
    return [number for number, (start, end) in lines if _contradicts_itself(rows[start:end])]


def _distance(spans: list[tuple[int, int]], rows: Rows, data: bytes) -> int:
    """Count the bits that differ, or return -1 if the file is too short to hold the spans."""
    held = b"".join(rows[start:end] for start, end in spans)
    if len(data) < len(held):
        return -1
    return (int.from_bytes(held) ^ int.from_bytes(data[: len(held)])).bit_count()


def _contradicts_itself(line: bytes) -> bool:
    """Tell whether a row's cost does not follow from its price. A line that is no row is left for the sum to name."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        row = decode_row(line)
        if not isinstance(row, Call) or row.priced_by != "table":
            return False
        if not (row.cost and row.usage and row.price):
            return True
        cost, due = recorded(row.cost), charge(row.usage, row.price)
        if due is None:
            return cost[3] != sum(cost[:3])
        return cost not in (due, charge(row.usage, row.price, cached_twice=True))
    return False
