"""Find where a key lies in the text of a valid TOML document, which the parser does not tell."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from celestea_cli.formats.jsontext import pointer_to

# A value of several lines is parsed once for each of them.
_LONGEST_VALUE = 200


class TomlPositions:
    def __init__(self, data: bytes) -> None:
        self._positions: dict[str, tuple[int, int]] = {}
        self._lengths: dict[str, int] = {}
        table = ""
        for position, opening, statement in _statements(data.decode(errors="replace")):
            is_header = opening.startswith("[")
            pointer, keys = "" if is_header else table, list(_keys(statement))
            for depth, key in enumerate(keys, 1):
                pointer += pointer_to([key])
                self._positions.setdefault(pointer, position)
                if opening == "[[" and depth == len(keys):
                    self._lengths[pointer] = self._lengths.get(pointer, 0) + 1
                if pointer in self._lengths:
                    pointer += f"/{self._lengths[pointer] - 1}"
                    self._positions.setdefault(pointer, position)
            table = pointer if is_header else table

    def of(self, pointer: str) -> tuple[int | None, int | None]:
        """The line and column of the key or, if it is absent or inline, of the nearest thing around it."""
        while pointer and pointer not in self._positions:
            pointer = pointer.rpartition("/")[0]
        return self._positions.get(pointer, (None, None))


def _statements(text: str) -> Iterator[tuple[tuple[int, int], str, dict[str, Any]]]:
    """Each header or assignment, parsed by itself, with its position and its first two characters."""
    lines, start = text.split("\n"), 0
    for end in range(1, len(lines) + 1):
        if end - start > _LONGEST_VALUE:
            return
        with suppress(tomllib.TOMLDecodeError):
            statement = tomllib.loads("\n".join(lines[start:end]) + "\n")
            words = lines[start].lstrip()
            yield (start + 1, len(lines[start]) - len(words) + 1), words[:2], statement
            start = end


def _keys(value: Any) -> Iterator[str]:
    while isinstance(value, dict) and len(value) == 1:
        ((key, value),) = value.items()
        yield key
