"""Tell which lines of the app's two ledger files the archive already holds.

As a rule each file starts with what it held at the last run, and all that follows is new, however much it looks like
an earlier row. Only a file that was restored, cut or edited has its lines looked up one by one.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from msgspec import Struct

from celestea_cli.formats.masker import MASK
from celestea_cli.store.ledger_archive import Index, Rows, Span

_CHUNK = 1 << 20


class Piece(Struct, frozen=True):
    """Whole lines of a live file."""

    start: int
    end: int
    held: Span | None = None
    """Where the archive has them. None if they are new."""


class Match(Struct, frozen=True):
    rotated: list[Piece]
    current: list[Piece]
    has_rotated: bool
    is_broken: bool
    """The last row that was seen is in neither file, so whatever followed it is gone."""


def match_files(rotated: bytes, current: bytes, index: Index, rows: Rows) -> Match:
    """Cut both files into pieces that are archived or new. Each file's bytes are empty or end in a newline."""
    older, newer = _shared_start(rotated, index.rotated, rows), _shared_start(current, index.current, rows)
    older_stands = _end(older) == len(rotated) == _length(index.rotated)
    newer_goes_on = _end(newer) == _length(index.current)
    share_rows = bool(index.rotated and index.current) and index.rotated[0][0] == index.current[0][0]
    if index.current and not (older_stands and (newer_goes_on or share_rows)):
        moved = _shared_start(rotated, index.current, rows)
        if _end(moved) == _length(index.current):
            older, newer = _go_on(rotated, moved, index, rows), _go_on(current, [], index, rows)
            return Match(older, newer, has_rotated=True, is_broken=False)

    everything = [(0, index.size)]
    if not older_stands:
        found = _look_up(rotated, older, everything, rows)
        older = [Piece(0, len(rotated))] if not older and _only_repeats_last_row(rotated, found, rows) else found
    if newer_goes_on and (index.current or (older_stands and index.rotated)):
        newer = _go_on(current, newer, index, rows)
    else:
        newer = _look_up(current, newer, everything, rows)
    last = [(end - 1, end) for _, end in index.current[-1:]]
    return Match(older, newer, has_rotated=False, is_broken=bool(without(last, held_spans([*older, *newer]))))


def held_spans(pieces: Iterable[Piece]) -> list[Span]:
    return joined(piece.held for piece in pieces if piece.held)


def joined(spans: Iterable[Span]) -> list[Span]:
    """Join each span to the one before it if it starts where that one ends."""
    result: list[Span] = []
    for start, end in spans:
        if result and result[-1][1] == start:
            start = result.pop()[0]
        result.append((start, end))
    return result


def without(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    """Cut the holes out of the spans. The result is sorted, and has no byte twice."""
    result: list[Span] = []
    ahead, reached = deque(sorted(holes)), 0
    for start, end in sorted(spans):
        reached = max(reached, start)
        while reached < end:
            stop = min(ahead[0][0], end) if ahead else end
            if reached < stop:
                result.append((reached, stop))
                reached = stop
            else:
                reached = max(reached, ahead.popleft()[1])
    return joined(result)


def lines_in(data: Rows, start: int, end: int) -> Iterator[Span]:
    while start < end:
        stop = data.find(b"\n", start, end) + 1 or end
        yield start, stop
        start = stop


def _shared_start(data: bytes, seen: list[Span], rows: Rows) -> list[Piece]:
    """Find the whole lines with which a file still starts as it did."""
    pieces: list[Piece] = []
    for start, end in seen:
        at = _end(pieces)
        same = data.rfind(b"\n", at, at + _equal_bytes(data, at, rows, start, end)) + 1 - at
        if same > 0:
            pieces.append(Piece(at, at + same, (start, start + same)))
        if same < end - start:
            break
    return pieces


def _equal_bytes(data: bytes, at: int, rows: Rows, start: int, end: int) -> int:
    """Count the bytes from `at` on that equal those of the rows from `start` to `end`."""
    done, step = start, _CHUNK
    while step and done < end:
        stop = min(done + step, end)
        if data.startswith(rows[done:stop], at + done - start):
            done = stop
        else:
            step //= 2
    return done - start


def _go_on(data: bytes, known: list[Piece], index: Index, rows: Rows) -> list[Piece]:
    """Take what follows the known lines as new, unless it starts with a row that had been dropped."""
    at = _end(known)
    first = data[at : data.find(b"\n", at) + 1]
    is_back = any(rows.find(first, start, end) >= 0 for start, end in index.dropped)
    return _look_up(data, known, index.dropped if is_back else [], rows)


def _look_up(data: bytes, known: list[Piece], places: list[Span], rows: Rows) -> list[Piece]:
    """Look the other lines up in these places. An archived line stands for at most one, so repeats are kept."""
    at = _end(known)
    places = without(places, held_spans(known))
    if at == len(data) or not places:
        return known if at == len(data) else [*known, Piece(at, len(data))]
    copies: dict[bytes, list[Span]] = {data[start:end].strip(): [] for start, end in lines_in(data, at, len(data))}
    scrubbed = _ScrubbedLines(copies)
    for place in places:
        for start, end in lines_in(rows, *place):
            row = rows[start:end].strip()
            if (spans := copies.get(row if row in copies else scrubbed.made_from(row))) is not None:
                spans.append((start, end))
    for spans in copies.values():
        spans.reverse()
    pieces = list(known)
    for start, end in lines_in(data, at, len(data)):
        spans = copies[data[start:end].strip()]
        if not spans and pieces and not pieces[-1].held:
            pieces[-1] = Piece(pieces[-1].start, end)
        else:
            pieces.append(Piece(start, end, spans.pop() if spans else None))
    return pieces


class _ScrubbedLines:
    """The lines in which `secrets scrub` replaced something, by how they start. The archive has their originals."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        pieces = {line: line.split(MASK.encode()) for line in lines if MASK.encode() in line}
        self._known = min((len(parts[0]) for parts in pieces.values()), default=0)
        self._patterns: dict[bytes, dict[bytes, bytes]] = {}
        for line, parts in pieces.items():
            self._patterns.setdefault(line[: self._known], {})[line] = b".+?".join(map(re.escape, parts))

    def made_from(self, row: bytes) -> bytes:
        patterns = self._patterns.get(row[: self._known], {})
        return next((line for line, pattern in patterns.items() if re.fullmatch(pattern, row)), row)


def _only_repeats_last_row(data: bytes, pieces: list[Piece], rows: Rows) -> bool:
    """Tell whether the archive's last row is all that matched. Equal rows may stand on either side of a rotation."""
    last = rows[rows.rfind(b"\n", 0, len(rows) - 1) + 1 :]
    return bool(pieces) and all(data[piece.start : piece.end] == last for piece in pieces if piece.held)


def _end(pieces: list[Piece]) -> int:
    return pieces[-1].end if pieces else 0


def _length(spans: list[Span]) -> int:
    return sum(end - start for start, end in spans)
