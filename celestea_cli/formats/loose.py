"""Take values from parsed JSON as a lenient app does: one of the wrong type counts as absent."""

import math
from collections.abc import Mapping
from typing import Any, TypeGuard


def text_in(fields: Mapping[str, Any], key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""


def is_number(value: Any) -> TypeGuard[float]:
    """Tell whether a value is a finite number. To Python, though not to an app, `true` is one too."""
    return type(value) is int or (type(value) is float and math.isfinite(value))


def objects_in(fields: Mapping[str, Any], key: str) -> list[tuple[int, dict[str, Any]]]:
    """Return the objects of an array, each with its index."""
    items = fields.get(key)
    return [(n, item) for n, item in enumerate(items) if isinstance(item, dict)] if isinstance(items, list) else []


def texts_in(fields: Mapping[str, Any], key: str) -> list[str]:
    items = fields.get(key)
    return [item for item in items if isinstance(item, str)] if isinstance(items, list) else []


def objects_by_key(value: Any) -> dict[str, dict[str, Any]]:
    """Return the members of an object that are objects themselves."""
    return {key: item for key, item in value.items() if isinstance(item, dict)} if isinstance(value, dict) else {}


def value_under(value: Any, *keys: str) -> Any:
    """Return what lies at the end of these keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
