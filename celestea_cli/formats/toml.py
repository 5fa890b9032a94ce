"""Find what the TOML parser does not tell: where a key lies, and which Windows paths hold an escape."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tomli

from celestea_cli.formats.jsontext import pointer_to

# A value of several lines is parsed once for each of them.
_LONGEST_VALUE = 200
# Comments and the other kinds of string are matched too, so that a quote inside one opens nothing.
_TOKEN = re.compile(
    r"""\#[^\n]*|'''.*?(?:'{3,5}|\Z)|"{3}(?:[^\\]|\\.)*?(?:"{3,5}|\\?\Z)|'[^'\n]*'?|"((?:[^"\\\n]|\\[^\n])*+)"?""",
    re.DOTALL,
)
_PATH_START = re.compile(r"(?:--?[\w-]+=)?(?:[A-Za-z]:|\.\.?|~|%\w+%|\$\{\w+\}|\\\\[\w.-]+)\\")
_MEANT_ESCAPE = re.compile(r'\\\\|\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8}|\\"(?!\s*$)|(\\)')


class TomlPositions:
    def __init__(self, data: bytes, *, any_case: bool = False) -> None:
        """Index a TOML text. With `any_case`, its keys are looked up in lower case."""
        self._positions: dict[str, tuple[int, int]] = {}
        self._lengths: dict[str, int] = {}
        table = ""
        for position, opening, statement in _statements(data.decode(errors="replace")):
            is_header = opening.startswith("[")
            pointer, keys = "" if is_header else table, list(_keys(statement))
            for depth, key in enumerate(keys, 1):
                pointer += pointer_to([key.lower() if any_case else key])
                self._positions.setdefault(pointer, position)
                if opening == "[[" and depth == len(keys):
                    self._lengths[pointer] = self._lengths.get(pointer, 0) + 1
                if pointer in self._lengths:
                    pointer += f"/{self._lengths[pointer] - 1}"
                    self._positions.setdefault(pointer, position)
            table = pointer if is_header else table

    def of(self, pointer: str) -> tuple[int | None, int | None]:
        """Return the line and column of the key or, if it is absent or inline, of the nearest thing around it."""
        while pointer and pointer not in self._positions:
            pointer = pointer.rpartition("/")[0]
        return self._positions.get(pointer, (None, None))


def _statements(text: str) -> Iterator[tuple[tuple[int, int], str, dict[str, Any]]]:
    """Yield each header or assignment, parsed by itself, with its position and its first two characters."""
    lines, start = text.split("\n"), 0
    for end in range(1, len(lines) + 1):
        if end - start > _LONGEST_VALUE:
            return
        with suppress(tomli.TOMLDecodeError):
            statement = tomli.loads("\n".join(lines[start:end]) + "\n")
            words = lines[start].lstrip()
            yield (start + 1, len(lines[start]) - len(words) + 1), words[:2], statement
            start = end


def _keys(value: Any) -> Iterator[str]:
    while isinstance(value, dict) and len(value) == 1:
        ((key, value),) = value.items()
        yield key


def escaped_paths(data: bytes) -> Iterator[tuple[int, int]]:
    """Yield the line and column of the first lone backslash in each Windows path. The text need not parse."""
    text = data.decode(errors="replace") if b"\\" in data else ""
    line, counted_to = 1, 0
    for token in _TOKEN.finditer(text):
        if token[1] and _PATH_START.match(token[1]):
            lone = next((escape for escape in _MEANT_ESCAPE.finditer(token[1]) if escape[1]), None)
            if lone:
                at = token.start(1) + lone.start()
                line, counted_to = line + text.count("\n", counted_to, at), at
                yield line, at - text.rfind("\n", 0, at)
