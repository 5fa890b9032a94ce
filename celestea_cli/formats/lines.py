"""Split a stream on the byte 0A, and on nothing else, without ever holding an unbounded line."""

import io
import re
from collections.abc import Iterator
from itertools import accumulate, count

from celestea_cli.formats.encoding import CHUNK, Text
from celestea_cli.formats.limits import MAX_BYTES

BATCH = 1 << 18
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
    number = 1
    for offset, block in line_blocks(text):
        lines = split_lines(block)
        yield number, offset, lines
        number += len(lines) or 1


def line_blocks(text: Text) -> Iterator[tuple[int, bytes]]:
    """Yield blocks of whole lines, each with its offset. An empty block is a line past the limit."""
    offset = text.start
    while block := text.stream.read(min(BATCH, MAX_BYTES)):
        last = block.rfind(b"\n") + 1
        if last < len(block):
            block += text.stream.readline(MAX_BYTES + 1 - (len(block) - last))
        if len(block) - last > MAX_BYTES and not block.endswith(b"\n"):
            if last:
                yield offset, block[:last]
            yield offset + last, b""
            while (rest := text.stream.readline(CHUNK)) and not rest.endswith(b"\n"):
                offset += len(rest)
            offset += len(rest)
        else:
            yield offset, block
        offset += len(block)


def split_lines(block: bytes) -> list[bytes]:
    return io.BytesIO(block).readlines()


def has_cr_endings(data: bytes) -> bool:
    """Whether text follows a carriage return on what every app takes for one line."""
    return _LONE_CR.search(data) is not None


def without_ending(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r")
