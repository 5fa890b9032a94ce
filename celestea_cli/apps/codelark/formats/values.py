"""Values as CodeLark reads them. An `Accept` returns the usable form of a value, or None if it has none."""

from collections.abc import Callable, Iterator
from typing import Any

from celestea_cli.formats.jsontext import JS_WHITESPACE
from celestea_cli.formats.limits import MAX_EXACT_INTEGER
from celestea_cli.formats.loose import value_under

Record = dict[str, Any]
Accept = Callable[[Any], Any]


def trimmed(value: Any) -> str | None:
    return value.strip(JS_WHITESPACE) or None if isinstance(value, str) else None


def flag(value: Any) -> bool | None:
    return value if isinstance(value, bool) else None


def whole(least: int) -> Accept:
    def accept(value: Any) -> int | None:
        is_in_range = type(value) in (int, float) and least <= value <= MAX_EXACT_INTEGER
        return int(value) if is_in_range and value == int(value) else None

    return accept


def one_of(*words: str, **renamed: str) -> Accept:
    meanings = {word: word for word in words} | renamed
    return lambda value: meanings.get(value) if isinstance(value, str) else None


PROVIDER = one_of("sdk", "pty", "tmux")
SANDBOX = one_of("read-only", "workspace-write", "danger-full-access")
CODEX_EFFORT = one_of("minimal", "low", "medium", "high", "xhigh")
CLAUDE_EFFORT = one_of("low", "medium", "high", "xhigh", "max")


def value_at(record: Any, path: str) -> Any:
    return value_under(record, *path.split("."))


def put(record: Record, path: str, value: Any) -> None:
    *parents, last = path.split(".")
    for key in parents:
        record = record.setdefault(key, {})
    record[last] = value


def leaves(record: Record, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value
