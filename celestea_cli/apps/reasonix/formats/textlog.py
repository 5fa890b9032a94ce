"""Read the lines, or the JSON values, of one of Reasonix's text logs."""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw
from celestea_cli.formats.encoding import Encoding, open_text
from celestea_cli.formats.json_edits import Span, Spans
from celestea_cli.formats.jsontext import DECODER, is_unbalanced
from celestea_cli.formats.limits import MAX_BYTES, TOO_LARGE
from celestea_cli.formats.lines import numbered_lines

_STRING = re.compile(rb'"(?:[^"\\\n]|\\.)*+"')
UNSEARCHED = "not JSON, and too tangled to search for whole records"

_SPACE = re.compile(r"[ \t\r\n]*")


class Line(Struct, frozen=True, gc=False):
    path: Path
    number: int
    offset: int
    data: bytes

    def flaw(self, damage: Damage, reason: str) -> Flaw:
        return Flaw(damage, self.path, reason, self.offset, self.number, (self.offset, self.offset + len(self.data)))


def read_lines(path: Path, piped: bytes | None = None) -> Iterator[Line | Flaw]:
    """Yield a log's lines and flaws. `piped` stands in for the file's content. Raises OSError."""
    with open_text(path if piped is None else io.BytesIO(piped)) as text:
        if text.encoding is not Encoding.UTF8:
            encoding = text.encoding
            cause = f"is encoded as {encoding.family}" if encoding.is_wide else "starts with a byte order mark (BOM)"
            yield Flaw(Damage.ENCODING, path, f"the file {cause}", 0, 1)
        for number, offset, data in numbered_lines(text):
            if data is None:
                yield Flaw(Damage.PAST_LIMIT, path, f"a line is {TOO_LARGE}", offset, number)
            else:
                yield Line(path, number, offset, data)


def is_wide(path: Path, piped: bytes | None = None) -> bool:
    with open_text(path if piped is None else io.BytesIO(piped)) as text:
        return text.encoding.is_wide


def read_values(path: Path, keys: tuple[str, ...], piped: bytes | None = None) -> Iterator[Line | Flaw]:
    """Yield a log's JSON values, however they are laid out. One with these keys is also found in a damaged line."""
    return _values(read_lines(path, piped), keys, may_nest=True)


def _values(lines: Iterable[Line | Flaw], keys: tuple[str, ...], *, may_nest: bool) -> Iterator[Line | Flaw]:
    """Group lines into values. A `{` in the first column starts one, unless `may_nest` and a value is awaited."""
    pending: list[Line] = []
    depth, awaits_value = 0, False
    for line in lines:
        opens = isinstance(line, Line) and line.data.startswith(b"{") and not (pending and awaits_value)
        is_whole = opens and isinstance(line, Line) and is_json(line.data)
        if pending and (opens or isinstance(line, Flaw)):
            yield from _settled(pending, keys)
            pending, depth = [], 0
        if is_whole or isinstance(line, Flaw):
            yield line
        elif pending or not line.data.isspace():
            pending.append(line)
            bare = _STRING.sub(b"0", line.data)
            awaits_value = awaits_value if bare.isspace() else may_nest and bare.rstrip().endswith((b"[", b",", b":"))
            depth += sum(map(bare.count, (b"{", b"["))) - sum(map(bare.count, (b"}", b"]")))
            if depth <= 0 or b'"' in bare or line.offset - pending[0].offset > MAX_BYTES:
                yield from _settled(pending, keys)
                pending, depth = [], 0
    if pending:
        yield from _settled(pending, keys)


def _settled(lines: list[Line], keys: tuple[str, ...]) -> Iterable[Line | Flaw]:
    """Return the values in some lines. If they do not parse, what looked nested may be a record after a torn one."""
    values = list(split_values(lines, keys))
    if any(isinstance(value, Flaw) for value in values) and any(line.data.startswith(b"{") for line in lines[1:]):
        return _values(lines, keys, may_nest=False)
    return values


def is_json(data: bytes) -> bool:
    try:
        msgspec.json.decode(data, type=Raw)
    except (ValueError, RecursionError):
        return False
    return True


def members_of(data: bytes, container: Span | None = None) -> dict[str, Span]:
    """Return where the members of a record, or of a value in it, lie. Go matches keys in any letter case."""
    spans = Spans(data)
    outer = container or spans.find("")
    return {key.lower(): span for key, span in spans.entries(outer)} if outer else {}


def split_values(lines: list[Line], keys: tuple[str, ...]) -> Iterator[Line | Flaw]:
    """Yield the values in adjoining lines, and the damage between them."""
    first, data = lines[0], b"".join(line.data for line in lines)
    text = data.decode("latin-1")  # One character a byte, so that indexes are offsets.

    def part(start: int, end: int) -> Line:
        return Line(first.path, first.number + data.count(b"\n", 0, start), first.offset + start, data[start:end])

    end = 0
    while (space := _SPACE.match(text, end)) and (start := space.end()) < len(text):
        try:
            end = DECODER.raw_decode(text, start)[1]
        except (RecursionError, ValueError) as error:
            if isinstance(error, RecursionError) and not is_unbalanced(text[start:]):
                yield part(start, len(text)).flaw(Damage.PAST_LIMIT, "a record is nested too deeply")
            else:
                yield from _salvage(part(start, len(text)), keys)
            return
        yield part(start, end)


def _salvage(line: Line, keys: tuple[str, ...]) -> Iterator[Line | Flaw]:
    from celestea_cli.formats.salvage import find_records
    from celestea_cli.formats.schema import Schema

    found = find_records(line.data, Schema({"required": list(keys)}))
    pieces = [piece for piece in found.pieces if not piece.doubtful]
    position = 0
    for start, end in [*((piece.start, piece.end) for piece in pieces), (len(line.data), len(line.data))]:
        junk = Line(line.path, line.number, line.offset + position, line.data[position:start])
        if junk.data.strip():
            is_last = start == len(line.data) and not line.data.endswith(b"\n")
            damage, why = (Damage.TORN_TAIL, "the last record breaks off") if is_last else (Damage.RECORD, "not JSON")
            yield junk.flaw(damage, why if found.is_complete or start < len(line.data) else UNSEARCHED)
        if end > start:
            yield Line(line.path, line.number, line.offset + start, line.data[start:end])
        position = end
