"""Read byte ranges of ledgers: many rows at a time while they are sound, and line by line around damage."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from msgspec import Struct, json, structs

from celestea_cli.apps.celestea.ledger.entries import Entry, NotARowError, entry_of
from celestea_cli.formats import jsontext
from celestea_cli.formats.encoding import CHUNK, open_regular, open_text
from celestea_cli.formats.limits import MAX_BYTES, LimitError
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.errors import InputError
from celestea_cli.model.sessions import Skipped

if TYPE_CHECKING:
    from celestea_cli.formats.schema import Schema

LEDGER = "celestea.usage-ledger"
MOST_EXAMPLES = 10

_SPAN_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 17  # With more, glibc gives memory back after each span and pays to get it again.


class Span(Struct, frozen=True):
    """Whole lines of one file."""

    path: Path
    start: int
    end: int
    piped: bytes | None = None


class Damage(Struct):
    skipped_lines: int = 0
    """Lines of which all or a part could not be summed."""
    recovered_records: int = 0
    """Whole rows found inside damaged lines."""
    odd_records: int = 0
    """Rows that were summed without a field that is missing or unusable."""
    examples: list[Skipped] = []

    def note(self, path: Path, line: int, reason: str) -> None:
        if len(self.examples) < MOST_EXAMPLES:
            self.examples.append(Skipped(path, reason, line))

    def absorb(self, other: "Damage", span: Span) -> None:
        """`other` counts its lines from the start of `span`."""
        self.skipped_lines += other.skipped_lines
        self.recovered_records += other.recovered_records
        self.odd_records += other.odd_records
        if examples := other.examples[: MOST_EXAMPLES - len(self.examples)]:
            before = _lines_before(span)
            self.examples += (structs.replace(it, line=before + (it.line or 0)) for it in examples)


def split(span: Span) -> Iterator[Span]:
    """Pieces that separate processes can read."""
    start = span.start
    if span.piped is None and span.end - start > _SPAN_BYTES:
        with open_text(span.path) as text:
            while not text.encoding.is_wide and start + _SPAN_BYTES < span.end:
                text.stream.seek(start + _SPAN_BYTES)
                _pass_line(text.stream)
                if not start + _SPAN_BYTES < (cut := text.stream.tell()) < span.end:
                    break
                yield Span(span.path, start, cut)
                start = cut
    yield structs.replace(span, start=start)


def read_entries(span: Span, decoder: json.Decoder[Entry], damage: Damage) -> Iterator[list[Entry]]:
    """Yield the rows in batches, and tell `damage` of the rest."""
    line = 1
    with open_text(io.BytesIO(_bytes_of(span))) as text:
        while block := text.stream.read(_BLOCK_BYTES) + text.stream.readline():
            lines = _newlines(block) + (not block.endswith(b"\n"))
            try:
                entries = decoder.decode_lines(block)
            except (ValueError, RecursionError):
                entries = []
            if len(entries) != lines:  # `decode_lines` also takes a row that runs over several lines.
                numbered = enumerate(block.split(b"\n"), line)
                entries = [it for at, body in numbered for it in _entries_in(body, decoder, span.path, at, damage)]
            yield entries
            line += lines


def _bytes_of(span: Span) -> bytes:
    if span.piped is not None:
        return span.piped
    if span.end - span.start > MAX_BYTES:
        raise InputError(f"{span.path} has a line, or is UTF-16 or UTF-32 text, larger than the 128 MiB limit")
    with open_regular(span.path) as stream:
        stream.seek(span.start)
        data = stream.read(span.end - span.start)
    if len(data) < span.end - span.start:
        raise InputError(f"{span.path} was rotated or cut while it was being read; run the command again")
    return data


def _entries_in(line: bytes, decoder: json.Decoder[Entry], path: Path, number: int, damage: Damage) -> list[Entry]:
    try:
        return [decoder.decode(line)]
    except (ValueError, RecursionError):
        line = line.removeprefix(codecs.BOM_UTF8).strip()  # Joined files keep their marks.
    if not line:
        return []
    values, loss = _values_in(line, damage)
    entries = []
    for value in values:
        try:
            entry, odd = entry_of(value)
        except NotARowError as error:
            loss = loss or str(error)
            continue
        entries.append(entry)
        if odd:
            damage.odd_records += 1
            damage.note(path, number, f"summed without {', '.join(odd)}: missing or unusable")
    if loss:
        damage.skipped_lines += 1
        damage.note(path, number, f"skipped: {loss}")
    return entries


def _values_in(line: bytes, damage: Damage) -> tuple[list[Any], str | None]:
    """The line's values, and why anything else in it is lost."""
    with suppress(jsontext.JsonError, LimitError):
        return [jsontext.parse(line)], None
    # Only damage pays for loading the validator.
    from celestea_cli.formats.jsonl import Damaged, Parsed, Unchecked, judge_line

    verdict = judge_line(line, _schema())
    if not isinstance(verdict, Damaged):
        return [], f"the line is {verdict.limit}" if isinstance(verdict, Unchecked) else None
    # No row holds another, so one that lies where a torn row expects a value is a row all the same.
    texts = [line[piece.start : piece.end] for piece in verdict.pieces]
    values = [it.value for text in texts if isinstance(it := judge_line(text, _schema()), Parsed)]
    damage.recovered_records += len(values)
    if len(values) == len(texts) and sum(map(len, texts)) == len(line):
        return values, None
    return values, "a fragment beside a whole row, which was kept" if values else verdict.reason


@cache
def _schema() -> "Schema":
    from celestea_cli.formats.schema import schema_of

    return schema_of(next(file for app in load_manifest().apps for file in app.files if file.id == LEDGER))


def _newlines(data: bytes) -> int:
    """Several times as fast as `count`, which looks at one byte at a time."""
    return len(data) - len(data.replace(b"\n", b""))


def _pass_line(stream: BinaryIO) -> None:
    while (rest := stream.readline(CHUNK)) and not rest.endswith(b"\n"):
        pass


def _lines_before(span: Span) -> int:
    if not span.start:
        return 0
    with open_regular(span.path) as stream:
        return sum(_newlines(stream.read(min(CHUNK, span.start - at))) for at in range(0, span.start, CHUNK))
