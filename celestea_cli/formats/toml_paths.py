"""Find Windows paths that were typed between double quotes in TOML, where a backslash starts an escape."""

import re
from collections.abc import Iterator

# Comments and the other kinds of string are matched too, so that a quote inside one opens nothing.
_TOKEN = re.compile(
    r"""\#[^\n]*|'''.*?(?:'{3,5}|\Z)|"{3}(?:[^\\]|\\.)*?(?:"{3,5}|\\?\Z)|'[^'\n]*'?|"((?:[^"\\\n]|\\[^\n])*+)"?""",
    re.DOTALL,
)
_PATH_START = re.compile(r"(?:--?[\w-]+=)?(?:[A-Za-z]:|\.\.?|~|%\w+%|\$\{\w+\}|\\\\[\w.-]+)\\")
_MEANT_ESCAPE = re.compile(r'\\\\|\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8}|\\"(?!\s*$)|(\\)')


def escaped_paths(data: bytes) -> Iterator[tuple[int, int]]:
    """The line and column of the first lone backslash of each. The text need not parse."""
    text = data.decode(errors="replace") if b"\\" in data else ""
    line, counted_to = 1, 0
    for token in _TOKEN.finditer(text):
        if token[1] and _PATH_START.match(token[1]):
            lone = next((escape for escape in _MEANT_ESCAPE.finditer(token[1]) if escape[1]), None)
            if lone:
                at = token.start(1) + lone.start()
                line, counted_to = line + text.count("\n", counted_to, at), at
                yield line, at - text.rfind("\n", 0, at)
