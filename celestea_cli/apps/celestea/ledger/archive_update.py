"""One run of `ledger archive`: copy the rows that the archive does not hold yet."""

from contextlib import nullcontext
from pathlib import Path

from msgspec import Struct, structs

from celestea_cli.apps.celestea.ledger.archive import LiveFile, gaps_after, new_pieces, read_live
from celestea_cli.apps.celestea.ledger.archive_matching import Match, joined, match_files, without
from celestea_cli.apps.celestea.ledger.archive_proof import proved_index
from celestea_cli.apps.celestea.ledger.archive_salvage import Salvage, salvage
from celestea_cli.store.ledger_archive import VERSION, Archive, DamagedArchiveError, Gap, Index, Span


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
        files = rotated, _finished_lines(current)
        with nullcontext(mended.rows) if mended else archive.rows(old.size) as rows:
            match = match_files(files[0].data, files[1].data, old, rows)
            gaps = gaps_after(match, files, old, rows)
        chunks = [file.data[piece.start : piece.end] for file, piece in new_pieces(match, files)]
        # Until new rows come, a ledger that was cut or taken away may yet be put back, and then there is no gap.
        new = old if match.is_broken and not chunks else _next_index(old, match, gaps)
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


def _finished_lines(file: LiveFile) -> LiveFile:
    if not file.is_unfinished:
        return file
    return structs.replace(file, data=file.data[: file.data.rfind(b"\n", 0, -1) + 1])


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
