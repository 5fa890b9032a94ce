"""Split a stream on the byte 0A, and on nothing else, without ever holding an unbounded line."""

import io
import re
from collections.abc import Iterator

from celestea_cli.formats.encoding import CHUNK, Text
from celestea_cli.formats.limits import MAX_BYTES

BATCH = 1 << 16
"""So few bytes stay in the processor's cache from one pass over them to the next."""
CR_ENDINGS = "lines end in a lone CR instead of LF"
_LONE_CR = re.compile(rb"\r[^\r\n]")


def numbered_lines(text: Text) -> Iterator[tuple[int, int, bytes | None]]:
    """Yield (number, offset, line with its ending). The line is None if it is past the size limit."""
    readline = text.stream.readline
    number, offset = 0, text.start
    while line := readline(MAX_BYTES + 1):
        number += 1
        size = len(line)
        if size > MAX_BYTES and not line.endswith(b"\n"):
            size += _skip_line(text)
            yield number, offset, None
        else:
            yield number, offset, line
        offset += size


def line_batches(text: Text) -> Iterator[tuple[int, int, list[bytes]]]:
    """Yield the same lines in batches, with the number and offset of the first. An empty one stands for a None."""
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
            number, size = number + 1, size + _skip_line(text)
        else:
            yield number, offset, lines
        number, offset = number + len(lines), offset + size


def _skip_line(text: Text) -> int:
    size = 0
    while (part := text.stream.readline(CHUNK)) and not part.endswith(b"\n"):
        size += len(part)
    return size + len(part)


def has_cr_endings(data: bytes) -> bool:
    """Whether text follows a carriage return on what every app takes for one line."""
    return _LONE_CR.search(data) is not None


def without_ending(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r")
