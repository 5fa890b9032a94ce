"""Find where the values of a JSON document lie, and change one while every other byte stays as it is."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from msgspec import Struct

from celestea_cli.formats.documents import Document
from celestea_cli.formats.jsontext import DECODER, SURROGATE
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import Splice

_FILLER = re.compile(r"[ \t\r\n,:]*")
_PART_OF_A_TOKEN = re.compile(r"[\w.+\\-]*")
_INDENT = re.compile(rb"\s*")


class Span(Struct, frozen=True):
    start: int
    end: int


class Spans:
    """Where the values of a JSON text lie. Each container is walked once, however many pointers lead through it."""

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
        """Return the line of the value or, if it is absent, of the nearest thing around it."""
        while (span := self.find(pointer)) is None:
            pointer = pointer.rpartition("/")[0]
        return self.line_at(span.start)

    def line_at(self, offset: int) -> int:
        return bisect_left(self._line_ends, offset) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self._text)]

    def members(self, container: Span) -> dict[str, Span]:
        """Return a container's members by key or index. Of repeated keys the last one counts, as in the apps."""
        if container.start not in self._members:
            self._members[container.start] = dict(self.entries(container))
        return self._members[container.start]

    def entries(self, container: Span) -> Iterator[tuple[str, Span]]:
        """Yield every member in file order, repeated keys included."""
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


def closing_after_cut(document: Document) -> tuple[int, Splice] | None:
    """Count the whole members of a document that breaks off, and return the splice that closes it after them.

    There is none if any other fault comes first, since whole members might follow that.
    """
    data = document.data.rstrip(b"\0 \t\r\n")
    closer = {b"{": b"}", b"[": b"]"}.get(data.lstrip()[:1])
    if not closer or not _breaks_off(data.decode("latin-1")):
        return None
    ends = []
    with suppress(ValueError, IndexError):
        for _, span in Spans(data).entries(Span(len(data) - len(data.lstrip()), len(data))):
            # A number may have lost digits, unless a comma follows it.
            if not data[span.end - 1 : span.end].isdigit() or data.find(b",", span.end) >= 0:
                ends.append(span.end)
    if not ends:
        return None
    return len(ends), Splice(document.start + ends[-1], document.start + len(document.data), b"\n" + closer)


def _breaks_off(text: str) -> bool:
    try:
        DECODER.decode(text)
    except json.JSONDecodeError as error:
        is_at_end = error.msg.startswith("Unterminated") or bool(_PART_OF_A_TOKEN.fullmatch(text, error.pos))
        return is_at_end and error.msg != "Extra data"
    except (ValueError, RecursionError):
        pass
    return False


class JsonEditor:
    """Makes splices for a document that parsed. Those for different containers or values can be combined."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._spans = Spans(document.data)

    def replace(self, pointer: str, value: Any) -> Splice:
        span = self._span(pointer)
        return self._splice(span.start, span.end, encode(value))

    def add(self, pointer: str, value: Any, key: str | None = None) -> Splice:
        """Add a last item to an array or, with `key`, a last member to an object, indented like the first."""
        container = self._span(pointer)
        opener, kind = (b"[", "an array") if key is None else (b"{", "an object")
        if not self._document.data.startswith(opener, container.start):
            raise InputError(f"{pointer or 'the document'} is not {kind}, so nothing can be added to it")
        entries = list(self._spans.entries(container))
        member = (encode(key) + b": " if key is not None else b"") + encode(value)
        if not entries:
            return self._splice(container.start + 1, container.start + 1, member)
        indent = _INDENT.match(self._document.data, container.start + 1)
        end = entries[-1][1].end
        return self._splice(end, end, b"," + (indent[0] if indent else b"") + member)

    def remove(self, pointer: str, key: str) -> list[Splice]:
        """Remove every member with this key or index, with its comma."""
        container, data = self._span(pointer), self._document.data
        splices, start, any_kept = [], container.start + 1, False
        for name, span in self._spans.entries(container):
            if name == key:
                splices.append(self._splice(start, span.end, b""))
            elif not any_kept:
                any_kept = True
                if splices:  # It becomes the first, so the comma before it goes too.
                    splices.append(self._splice(start, data.index(b",", start) + 1, b""))
            start = span.end
        return splices

    def _span(self, pointer: str) -> Span:
        span = self._spans.find(pointer)
        if span is None:
            raise KeyError(pointer)
        return span

    def _splice(self, start: int, end: int, new: bytes) -> Splice:
        return Splice(self._document.start + start, self._document.start + end, new)


def encode(value: Any, indent: int | None = None) -> bytes:
    """Encode a value as JSON with its text left raw, as the apps write it."""
    separators = None if indent else (",", ":")
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent, separators=separators)
    except ValueError:  # It would come out as `Infinity`, which no app reads.
        raise InputError("a number is too large to be written back as JSON") from None
    return SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()
