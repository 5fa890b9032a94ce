"""What can be proved of archived rows that have no checksum, as in version 1."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import structs

from celestea_cli.apps.celestea.ledger.archive_matching import lines_in
from celestea_cli.apps.celestea.ledger.costs import charge, recorded
from celestea_cli.apps.celestea.ledger.rows import Call, decode_row
from celestea_cli.store.ledger_archive import Archive, Index, Rows, Span

_BYTES_PER_FLIP = 4096


def proved_index(archive: Archive, index: Index, rotated: bytes, current: bytes) -> Index:
    """Hold an index without checksums against the app's files and the rows' own arithmetic."""
    if index.version > 1:
        return index
    with archive.rows(index.size) as rows:
        if any(near_copies(index, rows, rotated, current)):
            raise archive.damaged("rows.jsonl differs in a few bits from the ledger that it was copied from")
        return structs.replace(index, doubted=doubted_lines(rows))


def near_copies(index: Index, rows: Rows, rotated: bytes, current: bytes) -> Iterator[tuple[list[Span], bytes]]:
    """The spans that one of the app's files spells but for a few bits, each with that file."""
    if index.current and _distance(index.current, rows, rotated) == 0:
        return
    for spans, data in ((index.current, current), (index.current, rotated), (index.rotated, rotated)):
        if 0 < _distance(spans, rows, data) <= 1 + sum(end - start for start, end in spans) // _BYTES_PER_FLIP:
            yield spans, data


def doubted_lines(rows: Rows) -> list[int]:
    lines = enumerate(lines_in(rows, 0, len(rows)), 1)
    return [number for number, (start, end) in lines if _contradicts_itself(rows[start:end])]


def _distance(spans: list[Span], rows: Rows, data: bytes) -> int:
    """In bits, or -1 if the file is too short to hold the spans."""
    held = b"".join(rows[start:end] for start, end in spans)
    if len(data) < len(held):
        return -1
    return (int.from_bytes(held) ^ int.from_bytes(data[: len(held)])).bit_count()


def _contradicts_itself(line: bytes) -> bool:
    """A line that is no row is not judged, since a sum names it anyway."""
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
