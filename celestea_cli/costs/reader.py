"""Read byte ranges of any app's ledgers: many rows at a time while they are sound, and line by line around damage."""

import codecs
import io
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

import stringzilla  # type: ignore[import-not-found]
from msgspec import Struct, json, structs

from celestea_cli.formats.encoding import CHUNK, open_regular, open_text, utf8_of
from celestea_cli.formats.limits import MAX_BYTES
from celestea_cli.model.errors import InputError
from celestea_cli.model.sessions import Skipped

R = TypeVar("R")

MOST_EXAMPLES = 10

_STDIN = Path("-")
_SPAN_BYTES = 1 << 21
_BLOCK_BYTES = 2 * _SPAN_BYTES  # A piece is one block, since each batch has a fixed cost.


class Span(Struct, frozen=True):
    """Whole lines of one file."""

    path: Path
    start: int
    end: int
    piped: bytes | None = None
    repeats: bytes = b""
    """For each line, 1 if another file has already counted it. Empty if there is no such line."""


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

    def note_odd(self, path: Path, line: int, fields: Iterable[str]) -> None:
        """Record a row that was summed without these fields."""
        self.odd_records += 1
        self.note(path, line, f"summed without {', '.join(fields)}: missing or unusable")

    def absorb(self, other: "Damage", span: Span) -> None:
        """Add the damage of one span, whose lines `other` counts from the start of that span."""
        self.skipped_lines += other.skipped_lines
        self.recovered_records += other.recovered_records
        self.odd_records += other.odd_records
        if examples := other.examples[: MOST_EXAMPLES - len(self.examples)]:
            before = _lines_before(span)
            self.examples += (structs.replace(it, line=before + (it.line or 0)) for it in examples)


def open_named(paths: Iterable[Path]) -> list[Span]:
    """Open the files that were named on the command line. A pipe is read whole, and so only once."""
    spans = []
    for path in dict.fromkeys(paths):
        if path == _STDIN or stat.S_ISFIFO((status := path.stat()).st_mode):
            data = sys.stdin.buffer.read() if path == _STDIN else path.read_bytes()
            spans.append(Span(Path("/dev/stdin") if path == _STDIN else path, 0, len(data), data))
        elif stat.S_ISDIR(status.st_mode):
            raise InputError(f"{path} is a folder; name a ledger file, or give a home with --home")
        else:
            spans.append(Span(path.absolute(), 0, status.st_size))
    return spans


def head_of(span: Span) -> bytes:
    with open_text(span.path if span.piped is None else io.BytesIO(span.piped)) as text:
        return text.stream.read(CHUNK)


def lines_of(span: Span) -> list[bytes]:
    """Return the lines without the space and byte order marks around them, which saving a copy may change."""
    with open_text(io.BytesIO(_bytes_of(span))) as text:
        return [line.removeprefix(codecs.BOM_UTF8).strip() for line in text.stream]


def split(span: Span) -> Iterator[Span]:
    """Cut a span into pieces that separate processes can read. A short rest stays with the last piece."""
    start = span.start
    if span.piped is None and span.end - start > 2 * _SPAN_BYTES:
        with open_text(span.path) as text:
            while not text.encoding.is_wide and span.end - start > 2 * _SPAN_BYTES:
                text.stream.seek(start + _SPAN_BYTES)
                _pass_line(text.stream)
                if not start + _SPAN_BYTES < (cut := text.stream.tell()) < span.end:
                    break
                yield Span(span.path, start, cut)
                start = cut
    yield structs.replace(span, start=start)


def read_rows(span: Span, decoder: json.Decoder[R], salvage: Callable[[bytes, int], list[R]]) -> Iterator[list[R]]:
    """Yield the rows in batches. `salvage` is given each line that the decoder refuses, with its number."""
    if span.repeats:
        fresh = ((number, body) for number, body in enumerate(lines_of(span), 1) if not span.repeats[number - 1])
        if 0 in span.repeats:
            yield [it for number, body in fresh for it in _rows_in(body, number, decoder, salvage)]
        return
    line = 1
    for block in _blocks(span):
        lines = _newlines(block) + (block[-1] != ord("\n"))
        try:
            rows = decoder.decode_lines(block)
        except (ValueError, RecursionError):
            rows = []
        if len(rows) != lines:  # `decode_lines` also takes a row that runs over several lines.
            numbered = enumerate(bytes(block).split(b"\n"), line)
            rows = [it for number, body in numbered for it in _rows_in(body, number, decoder, salvage)]
        yield rows
        line += lines


def _blocks(span: Span) -> Iterator[memoryview]:
    """Yield whole lines as UTF-8, in blocks, so that the rows of a long pipe are not all held at once."""
    data, start = _bytes_of(span), 0
    if not data.startswith(b'{"'):  # It may have a byte order mark, or another encoding.
        data = utf8_of(data)
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        yield memoryview(data)[start:end]
        start = end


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


def _rows_in(line: bytes, number: int, decoder: json.Decoder[R], salvage: Callable[[bytes, int], list[R]]) -> list[R]:
    try:
        return [decoder.decode(line)]
    except (ValueError, RecursionError):
        line = line.removeprefix(codecs.BOM_UTF8).strip()  # Joined files keep their marks.
    return salvage(line, number) if line else []


def _newlines(data: bytes | memoryview) -> int:
    """Count the newlines, many times as fast as `bytes.count`, which looks at one byte at a time."""
    return int(stringzilla.count(data, b"\n"))


def _pass_line(stream: BinaryIO) -> None:
    while (rest := stream.readline(CHUNK)) and not rest.endswith(b"\n"):
        pass


def _lines_before(span: Span) -> int:
    if not span.start:
        return 0
    with open_regular(span.path) as stream:
        return sum(_newlines(stream.read(min(CHUNK, span.start - at))) for at in range(0, span.start, CHUNK))
