"""Parse JSON exactly as the apps do: more lenient than msgspec, stricter than Python's `json`."""

import json
import math
import re
import sys
from collections.abc import Iterable
from typing import Any

import msgspec

from celestea_cli.formats.limits import MAX_DEPTH, TOO_DEEP, LimitError

JS_WHITESPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))

SURROGATE = re.compile("[\ud800-\udfff]")
# They come with text pasted from a web page or typed with an input method, and look like any other space.
UNUSUAL_SPACE = re.compile("[\xa0\u2000-\u200b\u202f\u3000]")
UNUSUAL_SPACE_CAUSE = "a no-break, full-width or invisible space"

# Escapes are matched from the left, so that `\\ud83d` (a backslash, then text) and whole pairs are passed over.
_ESCAPE = re.compile(rb"\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.", re.IGNORECASE)
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*+"|(-?Infinity|NaN)')
_STRING_OR_REST = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_LONGEST_INTEGER = 308


class JsonError(ValueError):
    """A text is not JSON. The error says where and why, and never quotes the text, which may hold a secret."""

    def __init__(self, reason: str, line: int, column: int) -> None:
        super().__init__(reason)
        self.line = line
        self.column = column


class _ConstantError(ValueError):
    pass


def _refuse_constant(name: str) -> None:
    raise _ConstantError(name)


def _number(digits: str) -> float:
    return int(digits) if len(digits) <= _LONGEST_INTEGER else float(digits)


DECODER = json.JSONDecoder(parse_constant=_refuse_constant, parse_int=_number)


def parse(data: bytes) -> Any:
    """Return the value that the app would get. Raises JsonError, or LimitError for one nested too deeply."""
    try:
        value = msgspec.json.decode(data)
    except (ValueError, RecursionError):
        value = _parse_carefully(data.decode(errors="replace"))
    if len(data) > 2 * MAX_DEPTH and _is_too_deep(value):
        raise LimitError(TOO_DEEP)
    return value


def is_unbalanced(text: str) -> bool:
    """Whether brackets are left open, which shows that a text is no JSON even if it is too deep to parse."""
    bare = _STRING_OR_REST.sub("", text)
    return bare.count("{") != bare.count("}") or bare.count("[") != bare.count("]")


def _parse_carefully(text: str) -> Any:
    try:
        return DECODER.decode(text)
    except RecursionError:
        if is_unbalanced(text):
            raise _worded(json.JSONDecodeError("Unterminated", text, len(text))) from None
        raise LimitError(TOO_DEEP) from None
    except _ConstantError as constant:
        position = next(match.start() for match in _STRING_OR_CONSTANT.finditer(text) if match[1])
        raise _worded(json.JSONDecodeError(f"{constant} is not allowed in JSON", text, position)) from None
    except json.JSONDecodeError as error:
        raise _worded(error) from None


def _worded(error: json.JSONDecodeError) -> JsonError:
    return JsonError(_cause(error), error.lineno, error.colno)


def _cause(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos : error.pos + 2]
    if error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
        return "the text breaks off"
    if rest.startswith("\0"):
        return "NUL bytes"
    if rest in ("//", "/*") or rest.startswith("#"):
        return "a comment, which JSON does not allow"
    if "trailing comma" in error.msg or (rest[0] in "]}" and error.doc[: error.pos].rstrip().endswith(",")):
        return "a trailing comma, which JSON does not allow"
    if rest[0] in "'“”‘’":
        return "a quotation mark other than the plain double one"
    if UNUSUAL_SPACE.match(rest):
        return UNUSUAL_SPACE_CAUSE
    if "escape" in error.msg:
        return "an invalid escape (a backslash in a Windows path must be doubled)"
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at")


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return False
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)


def cleaned(value: Any) -> Any:
    """Return a copy that the strict libraries can take: no lone surrogate, no infinity, no TOML date."""
    if isinstance(value, str):
        return SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {cleaned(key): cleaned(member) for key, member in value.items()}
    if isinstance(value, list):
        return [cleaned(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return math.copysign(sys.float_info.max, value)
    return value if value is None or isinstance(value, int | float) else str(value)


def lone_surrogates(data: bytes) -> list[tuple[int, int]]:
    """Return the spans of escapes such as `\\ud83d` that lack their other half."""
    if b"\\ud" not in data and b"\\uD" not in data:
        return []
    return [match.span() for match in _ESCAPE.finditer(data) if match[1]]


def pointer_to(keys: Iterable[str | int]) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys)
