"""Lengths of time as people type them."""

import re

from celestea_cli.model.errors import UsageError

_DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([a-z]+)(?: ago)?")
_UNITS = {
    1: ("s", "sec", "second"),
    60: ("m", "min", "minute"),
    3600: ("h", "hr", "hour"),
    86_400: ("d", "day"),
    7 * 86_400: ("w", "wk", "week"),
    30 * 86_400: ("mo", "month"),
    365 * 86_400: ("y", "yr", "year"),
}
_SECONDS = {name + end: size for size, names in _UNITS.items() for name in names for end in ("", "s" * (len(name) > 1))}


def duration_in(text: str) -> float | None:
    """The seconds in `30d`, `12 hours` or `0`."""
    typed = text.strip().lower()
    match = _DURATION.fullmatch(typed)
    if match and match[2] in _SECONDS:
        return float(match[1]) * _SECONDS[match[2]]
    return 0 if typed == "0" else None


def parse_age(text: str) -> float:
    seconds = duration_in(text)
    if seconds is None:
        raise UsageError(f"'{text}' is not an age; give a number and a unit, such as 30d, 12h or 2w")
    return seconds
