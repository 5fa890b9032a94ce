"""Split a stream on the byte 0A, and on nothing else, without ever holding an unbounded line."""

import io
import re
from collections.abc import Iterator
from itertools import accumulate, count

from celestea_cli.formats.encoding import CHUNK, Text
from celestea_cli.formats.limits import MAX_BYTES

BATCH = 1 << 16
"""So few bytes stay in the processor's cache from one pass over them to the next."""
CR_ENDINGS = "lines end in a lone CR instead of LF"
_LONE_CR = re.compile(rb"\r[^\r\n]")


def numbered_lines(text: Text) -> Iterator[tuple[int, int, bytes | None]]:
    """Yield (number, offset, line with its ending). The line is None if it is past the size limit."""
    for first, offset, lines in line_batches(text):
        if not lines:
            yield first, offset, None
        yield from zip(count(first), accumulate(map(len, lines), initial=offset), lines)


def line_batches(text: Text) -> Iterator[tuple[int, int, list[bytes]]]:
    """Yield lines in batches, with the first one's number and offset. An empty batch is a line past the limit."""
    number, offset = 1, text.start
    while block := text.stream.read(min(BATCH, MAX_BYTES)):
        lines, size = io.BytesIO(block).readlines(), len(block)
        if not block.endswith(b"\n"):
            rest = text.stream.readline(MAX_BYTES + 1 - len(lines[-1]))
            lines[-1] += rest
            size += len(rest)
        if len(lines[-1]) > MAX_BYTES and not lines[-1].endswith(b"\n"):
            start = offset + size - len(lines.pop())
            if lines:
                yield number, offset, lines
            yield number + len(lines), start, []
            while (rest := text.stream.readline(CHUNK)) and not rest.endswith(b"\n"):
                size += len(rest)
            number, size = number + 1, size + len(rest)
        else:
            yield number, offset, lines
        number, offset = number + len(lines), offset + size


def has_cr_endings(data: bytes) -> bool:
    """Whether text follows a carriage return on what every app takes for one line."""
    return _LONE_CR.search(data) is not None


def without_ending(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r")
