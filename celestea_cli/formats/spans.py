"""Find where a value lies in the bytes of a valid JSON document."""

import json
import re
from collections.abc import Iterator

from msgspec import Struct

from celestea_cli.formats.jsontext import DECODER

_FILLER = re.compile(r"[ \t\r\n,:]*")


class Span(Struct, frozen=True):
    start: int
    end: int


class Spans:
    """Each container is walked once, however many pointers lead through it."""

    def __init__(self, data: bytes) -> None:
        self._text = data.decode("latin-1")  # One character a byte, so that indexes are offsets.
        self._whole = Span(self._skip(0), len(data.rstrip()))
        self._members: dict[int, dict[str, Span]] = {}

    def find(self, pointer: str) -> Span | None:
        span: Span | None = self._whole
        for key in pointer.split("/")[1:]:
            span = span and self.members(span).get(key.replace("~1", "/").replace("~0", "~"))
        return span

    def line_of(self, pointer: str) -> int:
        """The line of the value or, if it is absent, of the nearest thing around it."""
        while (span := self.find(pointer)) is None:
            pointer = pointer.rpartition("/")[0]
        return self._text.count("\n", 0, span.start) + 1

    def members(self, container: Span) -> dict[str, Span]:
        """By key or index. Of repeated keys the last one counts, as in the apps."""
        if container.start not in self._members:
            self._members[container.start] = dict(self.entries(container))
        return self._members[container.start]

    def entries(self, container: Span) -> Iterator[tuple[str, Span]]:
        """Every member in file order, repeated keys included."""
        opener = self._text[container.start]
        position, index = self._skip(container.start + 1), 0
        while opener in "{[" and self._text[position] not in "}]":
            key = str(index)
            if opener == "{":
                end = DECODER.raw_decode(self._text, position)[1]
                key = json.loads(self._text[position:end].encode("latin-1").decode(errors="replace"))
                position = self._skip(end)
            end = DECODER.raw_decode(self._text, position)[1]
            yield key, Span(position, end)
            position, index = self._skip(end), index + 1

    def _skip(self, position: int) -> int:
        match = _FILLER.match(self._text, position)
        return match.end() if match else position
