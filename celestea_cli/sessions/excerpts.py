"""Cut a session down to some of its turns, or to what was said without the tools."""

import re
import sys
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.model.errors import UsageError
from celestea_cli.model.sessions import Item, Marker, Message, Voice

_RANGE = re.compile(r"([0-9]{1,9})?(-)?([0-9]{1,9})?")
_TOOL_FIELD = re.compile(r"tool_|server_search|responses_items|decision_receipt|interrupted_turn|read_|.*_recovery")


class Excerpt(Struct, frozen=True):
    turns: range | None = None
    has_tools: bool = True

    def of(self, items: Iterable[Item]) -> Iterator[Item]:
        if self.turns:
            last = "the end" if self.turns.stop == sys.maxsize else self.turns.stop - 1
            yield Marker(f"This is an excerpt, from turn {self.turns.start} to {last}.")
            items = (item for number, item in _numbered(items) if number in self.turns)
        yield from items if self.has_tools else _without_tools(items)


def parse_turns(text: str) -> range:
    match = _RANGE.fullmatch(text.strip())
    if match and (match[1] or match[3]) and (match[2] or not match[3]):
        first = int(match[1] or 1)
        stop = int(match[3]) + 1 if match[3] else sys.maxsize if match[2] else first + 1
        if 0 < first < stop:
            return range(first, stop)
    raise UsageError(f"--turns takes a range such as 3-7, 3- or 3, counted from 1, and not '{text}'")


def _numbered(items: Iterable[Item]) -> Iterator[tuple[int, Item]]:
    """Give each item its turn's number. Text that the app put in before a question goes with that question."""
    number, waiting = 0, list[Item]()
    for item in items:
        parts = item.parts if isinstance(item, Message) else ()
        waiting.append(item)
        if not parts or any(part.voice is not Voice.SYSTEM for part in parts):
            number += any(part.voice is Voice.USER and not part.label for part in parts)
            yield from ((max(number, 1), it) for it in waiting)
            waiting.clear()
    yield from ((max(number, 1), it) for it in waiting)


def _without_tools(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        if not isinstance(item, Message):
            yield item
        elif parts := [part for part in item.parts if part.voice not in (Voice.CALL, Voice.RESULT)]:
            fields = {name: value for name, value in item.fields.items() if not _TOOL_FIELD.match(name)}
            if item.fields.get("role") != "tool":
                yield replace(item, parts=parts, fields=fields)
