"""Read JSON Lines past damage."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec
import stringzilla  # type: ignore[import-not-found]
from msgspec import Struct

from celestea_cli.formats import jsontext
from celestea_cli.formats.documents import fault_of
from celestea_cli.formats.encoding import open_text
from celestea_cli.formats.limits import TOO_DEEP, TOO_LARGE, LimitError
from celestea_cli.formats.lines import CR_ENDINGS, has_cr_endings, numbered_lines, without_ending
from celestea_cli.formats.salvage import Piece, find_records
from celestea_cli.formats.schema import Schema
from celestea_cli.model.sessions import Skipped

Decode = Callable[[bytes], Any]
DecodeBlock = Callable[[bytes], list[Any]]

_AS_STRING = bytes(ord(" ") if byte < ord(" ") or byte in b'"\\' else byte for byte in range(256))
_is_json = Schema({}).accepts_text


class Blank(Struct, frozen=True):
    pass


class Parsed(Struct, frozen=True):
    value: Any


class Damaged(Struct, frozen=True):
    reason: str
    column: int
    pieces: list[Piece]
    """The whole records found inside it."""
    is_searched: bool = True
    """False if it may hold more of them."""


class Unchecked(Struct, frozen=True):
    limit: str


Verdict = Blank | Parsed | Damaged | Unchecked


def judge_line(line: bytes | None, schema: Schema, *, spaces_are_damage: bool = False) -> Verdict:
    """Tell what the app's parser makes of one line. This alone decides what counts as damage."""
    if line is None:
        return Unchecked(TOO_LARGE)
    body = without_ending(line)
    if not body or body.isspace():
        return Damaged("a line of only white space", 1, []) if body and spaces_are_damage else Blank()
    if schema.is_comment(body):
        return Blank()
    try:
        value = jsontext.parse(body)
    except jsontext.JsonError as error:
        reason = CR_ENDINGS if b"}\r" in body and has_cr_endings(body) else str(error)
        found = find_records(body, schema)
        return Damaged(reason, error.column, found.pieces, found.is_complete)
    except LimitError as limit:
        return Unchecked(str(limit))
    is_record = isinstance(value, dict | list) or schema.takes_bare(value)
    return Parsed(value) if is_record else Damaged("a bare value, not a record", 1, [])


def read_records(path: Path, schema: Schema, skip: Callable[[Skipped], None]) -> Iterator[tuple[int, Any]]:
    """Yield (line, value) for all that parses, records glued to damage included, and tell `skip` of the rest.

    Values are not validated: `schema` only tells a glued record from nested data.
    """
    try:
        with open_text(path) as text:
            for number, _, line in numbered_lines(text):
                values, reason = values_in(line, schema)
                if reason:
                    skip(Skipped(path, reason, line=number))
                for value in values:
                    yield number, value
    except OSError as error:
        skip(Skipped(path, fault_of(error).reason))


def is_plainly_sound(line: bytes, schema: Schema) -> bool:
    """Whether a quick look finds a line valid. After a no, only `judge_line` can tell."""
    try:
        # The validator passes over a BOM, which the app does not.
        return line.startswith(b"{") and schema.accepts_text(line)
    except ValueError:
        return False


def are_plainly_sound(lines: list[bytes], schema: Schema) -> bool:
    """Whether each of a batch of lines is plainly sound. It runs no Python for a line, so it is faster."""
    try:
        return set(map(itemgetter(0), lines)) == set(b"{") and all(map(schema.accepts_text, lines))
    except ValueError:
        return False


def decode_block(decoder: "msgspec.json.Decoder[Any]", block: bytes) -> list[Any]:
    """Decode whole lines in one call. Raises ValueError unless each is exactly one object, ending in a bare LF."""
    try:
        records = decoder.decode_lines(block)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    # Inside a value `{` never follows `}`, so each such newline parts two records, and the counts leave no other.
    breaks = stringzilla.count(block, b"}\n{")
    if not (block.endswith(b"}\n") and len(records) == breaks + 1 == stringzilla.count(block, b"\n")):
        raise ValueError("not one record to a line")
    return records


def is_utf8(data: bytes) -> bool:
    """Whether bytes are UTF-8. The validator, given them as one string, tells in a quarter of the time of `decode`."""
    try:
        return data.isascii() or _is_json(b"".join((b'"', stringzilla.translate(data, _AS_STRING), b'"')))
    except ValueError:
        return False


def values_in(line: bytes | None, schema: Schema) -> tuple[list[Any], str | None]:
    """Return the values that one line holds, and why any of it had to be skipped."""
    match judge_line(line, schema):
        case Parsed(value):
            return [value], None
        case Unchecked(limit):
            return [], f"the line is {limit}"
        case Damaged(reason, _, pieces) if line is not None:
            sure = [line[piece.start : piece.end] for piece in pieces if not piece.doubtful]
            values = [verdict.value for text in sure if isinstance(verdict := judge_line(text, schema), Parsed)]
            return values, f"damaged line: {reason}"
    return [], None


def plain_text(value: Any) -> bytes:
    """Encode a value that only the careful reading could produce as JSON that the strict decoders take."""
    return msgspec.json.encode(jsontext.cleaned(value))
