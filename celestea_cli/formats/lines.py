"""Split a stream on the byte 0A, and on nothing else, without ever holding an unbounded line."""

import re
from collections.abc import Iterator

from celestea_cli.formats.encoding import CHUNK, Text
from celestea_cli.formats.limits import MAX_BYTES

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
            while (line := readline(CHUNK)) and not line.endswith(b"\n"):
                size += len(line)
            size += len(line)
            yield number, offset, None
        else:
            yield number, offset, line
        offset += size


def has_cr_endings(data: bytes) -> bool:
    """Whether text follows a carriage return on what every app takes for one line."""
    return _LONE_CR.search(data) is not None


def without_ending(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r")
