"""Find the whole records inside a line that does not parse."""

import json
import re
from collections.abc import Iterator

from msgspec import Struct

from celestea_cli.formats.jsontext import DECODER
from celestea_cli.formats.limits import LimitError
from celestea_cli.formats.schema import Schema

_OBJECT_START = re.compile(r'\{(?=[ \t]*"(?:[^"\\]|\\.)*+"[ \t\r\n]*:)')
# Each false start can cost a pass over the line, so their number is what keeps the search linear.
_MAX_FALSE_STARTS = 1000


class Piece(Struct, frozen=True):
    start: int
    end: int
    doubtful: bool
    """It lies where a torn record expects a value, so it may be data nested in that record."""


class Salvage(Struct, frozen=True):
    pieces: list[Piece]
    is_complete: bool
    """False if the line was too deep or too tangled to search to its end."""


def find_records(line: bytes, schema: Schema) -> Salvage:
    """Find the whole records in a damaged line."""
    pieces: list[Piece] = []
    try:
        pieces.extend(_search(line.decode("latin-1"), schema))  # One character a byte, so that indexes are offsets.
    except (RecursionError, LimitError):
        return Salvage(pieces, is_complete=False)
    return Salvage(pieces, is_complete=True)


def _search(text: str, schema: Schema) -> Iterator[Piece]:
    position = fragment_start = failures = 0
    false_starts: list[int] = []
    while match := _OBJECT_START.search(text, position):
        start = match.start()
        try:
            value, position = DECODER.raw_decode(text, start)
        except ValueError:
            failures += 1
            if failures > _MAX_FALSE_STARTS:
                raise LimitError from None
            false_starts.append(start)
            position = start + 1
            continue
        if not schema.is_row(value):
            continue
        fragment = text[fragment_start:start].strip(" \t\r")
        # What follows or precedes a nested value, and never a record.
        continues = bool(fragment) and text[position : position + 8].lstrip(" ").startswith((",", "]", "}"))
        if continues and fragment.endswith((":", "[", ",")):
            continue
        doubtful = continues or _expects_value(text, fragment, false_starts, start)
        if doubtful and schema.violations(value):
            continue
        yield Piece(start, position, doubtful)
        fragment_start, false_starts = position, []


def _expects_value(text: str, fragment: str, false_starts: list[int], end: int) -> bool:
    if not fragment.endswith((":", "[", ",")):
        return False
    if not false_starts:
        return fragment.endswith(('":', '":['))
    return any(_is_unfinished(text[start:end] + "[]") for start in reversed(false_starts))


def _is_unfinished(text: str) -> bool:
    """Whether a text is valid JSON as far as it goes, and does not end inside a string."""
    try:
        DECODER.raw_decode(text)
    except ValueError as error:
        return isinstance(error, json.JSONDecodeError) and error.pos == len(text)
    return False
