"""Make a sound archive out of a damaged one, for `ledger archive --repair`."""

from contextlib import suppress

from msgspec import Struct, structs

from celestea_cli.apps.celestea.ledger.archive import first_time, gap_warning
from celestea_cli.apps.celestea.ledger.archive_proof import doubted_lines, near_copies
from celestea_cli.store.ledger_archive import Archive, Block, DamagedArchiveError, Gap, Index, Span


class Salvage(Struct, frozen=True):
    index: Index
    rows: bytes
    note: str
    """What became of the rows."""


def salvage(archive: Archive, rotated: bytes, current: bytes) -> Salvage:
    rows = archive.rows_path.read_bytes() if archive.rows_path.exists() else b""
    gaps = []
    with suppress(DamagedArchiveError):
        index = archive.stored_index()
        if index.version > 1:
            return _by_checksums(index, rows[: index.size].ljust(index.size), rotated, current)
        gaps = index.gaps
        if len(rows) < index.size:
            gaps = [*gaps, Gap(first_time(reversed(rows.splitlines())), None, damaged=True)]
        else:
            for spans, data in list(near_copies(index, rows, rotated, current)):
                rows = _overlaid(rows, spans, data)
    rows = rows[: rows.rfind(b"\n") + 1]
    index = structs.replace(_unplaced(archive.index_from_rows(), len(rows)), gaps=gaps, doubted=doubted_lines(rows))
    note = "the index is made anew from the rows, which no checksum could prove; earlier gaps may be forgotten"
    return Salvage(index.covering(rows), rows, note)


def _by_checksums(index: Index, rows: bytes, rotated: bytes, current: bytes) -> Salvage:
    """A bad block is mended from the app's files if its checksum then fits, and is otherwise blanked."""
    copies = (
        _overlaid(_overlaid(rows, index.rotated, rotated), index.current, current),
        _overlaid(rows, index.current, rotated),
    )
    mended = bytearray(rows)
    lost: list[Block] = []
    for block in index.blocks:
        source = next((it for it in (rows, *copies) if block.is_sound_in(it)), None)
        blank = b"\n".rjust(block.end - block.start)
        mended[block.start : block.end] = source[block.start : block.end] if source else blank
        if source is None:
            lost.append(block)
    rows = bytes(mended)
    if not lost:
        return Salvage(index, rows, "every damaged row is restored from the ledger")
    after = first_time(reversed(rows[: lost[0].start].splitlines()))
    gap = Gap(after, first_time(rows[lost[-1].end :].splitlines()), damaged=True)
    doubted = doubted_lines(rows) if index.doubted else []  # Blanking has moved the lines.
    index = structs.replace(_unplaced(index, index.size), gaps=[*index.gaps, gap], doubted=doubted, blocks=[])
    return Salvage(index.covering(rows), rows, gap_warning(gap))


def _unplaced(index: Index, size: int) -> Index:
    """It no longer says where the app's files lie in the rows, so that each of their lines is looked up."""
    return structs.replace(index, size=size, rotated=[], current=[], dropped=[(0, size)] if size else [])


def _overlaid(rows: bytes, spans: list[Span], data: bytes) -> bytes:
    """The rows, with these spans taken from the file that they spell."""
    result, at = bytearray(rows), 0
    for start, end in spans:
        piece = data[at : at + end - start]
        result[start : start + len(piece)] = piece
        at += end - start
    return bytes(result)
