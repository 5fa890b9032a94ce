"""Copy the rows that the archive does not hold yet, and mend a damaged archive for `ledger archive --repair`."""

from contextlib import nullcontext, suppress
from pathlib import Path

from msgspec import Struct, structs

from celestea_cli.apps.celestea.ledger.archive import (
    archive_of,
    doubted_lines,
    first_time,
    gap_warning,
    gaps_after,
    near_copies,
    new_pieces,
    proved_index,
    read_live,
)
from celestea_cli.apps.celestea.ledger.archive_matching import Match, joined, match_files, without
from celestea_cli.store.ledger_archive import VERSION, Archive, Block, DamagedArchiveError, Gap, Index, Span


class Update(Struct, frozen=True):
    archive: Archive
    rows_added: int
    bytes_added: int
    size: int
    unfinished: bool
    """The ledger's last line has no newline yet, and was left for the next run."""
    old_gaps: list[Gap]
    new_gaps: list[Gap]
    written: list[Path]
    repair: str | None
    """What was done about damage."""


def update_archive(ledger: Path, *, dry_run: bool, repair: bool = False) -> Update:
    archive = Archive.of(ledger)
    with nullcontext() if dry_run else archive.locked():
        found = archive_of(ledger)
        if dry_run:
            archive = found
        elif found != archive:
            archive.take_over(found)
        rotated, current = read_live(ledger)
        mended: Salvage | None = None
        try:
            old = proved_index(archive, archive.read_index(), rotated.data, current.data)
        except DamagedArchiveError:
            if not repair:
                raise
            mended = salvage(archive, rotated.data, current.data)
            old = mended.index
        note = f"{mended.note}; the damaged files are kept in {archive.spare_folder()}" if mended else None
        if mended and not dry_run:
            archive.replace(mended.index, mended.rows)
        # The rotated file's last line is taken as it is, because nothing will finish it.
        finished = current.data[: current.data.rfind(b"\n", 0, -1) + 1] if current.is_unfinished else current.data
        files = rotated, structs.replace(current, data=finished)
        with nullcontext(mended.rows) if mended else archive.rows(old.size) as rows:
            match = match_files(files[0].data, files[1].data, old, rows)
            gaps = gaps_after(match, files, old, rows)
        chunks = [file.data[piece.start : piece.end] for file, piece in new_pieces(match, files)]
        # Until new rows come, a ledger that was cut or taken away may yet be put back, and then there is no gap.
        new = old if match.is_broken and not chunks else _next_index(old, match, gaps)
        if rotated.data and not old.size:
            new = structs.replace(new, begins_rotated=True)
        new = structs.replace(new, ledger=archive.ledger_name)
        has_changed = new != old or old.version < VERSION
        if has_changed and not dry_run:
            archive.commit(old, new, chunks)
    return Update(
        archive,
        rows_added=sum(bool(line.strip()) for chunk in chunks for line in chunk.split(b"\n")),
        bytes_added=new.size - old.size,
        size=new.size,
        unfinished=current.is_unfinished,
        old_gaps=old.gaps,
        new_gaps=gaps[len(old.gaps) :],
        written=([archive.rows_path] if chunks or mended else [])
        + ([archive.index_path] if has_changed or mended else []),
        repair=note,
    )


def _next_index(old: Index, match: Match, gaps: list[Gap]) -> Index:
    size = old.size
    rotated: list[Span] = []
    current: list[Span] = []
    for spans, pieces in ((rotated, match.rotated), (current, match.current)):
        for piece in pieces:
            spans.append(piece.held or (size, size + piece.end - piece.start))
            size = max(size, spans[-1][1])
    dropped = without([*old.dropped, *old.current, *([] if match.has_rotated else old.rotated)], [*rotated, *current])
    return structs.replace(old, size=size, rotated=joined(rotated), current=joined(current), dropped=dropped, gaps=gaps)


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
    """Mend each bad block from the app's files if its checksum then fits, and otherwise blank it."""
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
    """Make the index forget where the app's files lie in the rows, so that each of their lines is looked up."""
    return structs.replace(index, size=size, rotated=[], current=[], dropped=[(0, size)] if size else [])


def _overlaid(rows: bytes, spans: list[Span], data: bytes) -> bytes:
    """Return the rows with these spans taken from the file that they spell."""
    result, at = bytearray(rows), 0
    for start, end in spans:
        piece = data[at : at + end - start]
        result[start : start + len(piece)] = piece
        at += end - start
    return bytes(result)
