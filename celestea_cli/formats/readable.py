"""A JSON value as a person would read it, and as a search should see it: with no quotes or escapes."""

import json
from collections.abc import Iterator
from typing import Any


def readable(value: Any) -> str:
    """Return text as it is, and an object or array as indented `key: value` lines."""
    return "" if value is None else "\n".join(_lines(value, ""))


def _lines(value: Any, indent: str) -> Iterator[str]:
    if not _has_members(value):
        yield _scalar(value)
        return
    pairs = ((f"{key}:", it) for key, it in value.items()) if isinstance(value, dict) else (("-", it) for it in value)
    for lead, member in pairs:
        if _has_members(member):
            yield indent + lead
            yield from _lines(member, indent + "  ")
        else:
            # Text of several lines is not indented, so that a search finds it as it was written.
            text = _scalar(member)
            yield indent + lead + ("\n" if "\n" in text else " ") + text


def _has_members(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _scalar(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
