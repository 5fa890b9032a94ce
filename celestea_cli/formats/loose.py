"""Take values from parsed JSON as a lenient app does: one of the wrong type counts as absent."""

from collections.abc import Mapping
from typing import Any


def text_in(fields: Mapping[str, Any], key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""


def objects_in(fields: Mapping[str, Any], key: str) -> list[tuple[int, dict[str, Any]]]:
    """The objects of an array, each with its index."""
    items = fields.get(key)
    return [(n, item) for n, item in enumerate(items) if isinstance(item, dict)] if isinstance(items, list) else []
