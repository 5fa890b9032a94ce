"""Read a worker table as Celestea does, keeping every line's bytes so that one row can change by itself."""

import re
from datetime import UTC, datetime

from msgspec import Struct

from celestea_cli.formats.encoding import Encoding, Source, open_text
from celestea_cli.formats.jsontext import JS_WHITESPACE
from celestea_cli.formats.limits import TOO_LARGE
from celestea_cli.formats.lines import numbered_lines
from celestea_cli.formats.tsv import split_row
from celestea_cli.model.words import quoted

RUNNING = "RUNNING"
STATUSES = (RUNNING, "DONE", "FAILED", "STOPPED")

_COLUMNS = 4
_PIECE = re.compile(f"[^{JS_WHITESPACE}]+")
_INTEGER = re.compile(r"([+-]?)0*([0-9]{1,18})")
_STAMP = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})_([0-9]{2}:[0-9]{2}:[0-9]{2})Z?")


class Worker(Struct, frozen=True):
    wid: str
    started_at: str
    status: str
    extra: str

    def tokens(self) -> dict[str, str]:
        """The `key=value` pieces of `extra`. The first of a key wins, and other words are a brief's free text."""
        tokens: dict[str, str] = {}
        for piece in _PIECE.findall(self.extra):
            key, equals, value = piece.partition("=")
            if key and equals:
                tokens.setdefault(key, value)
        return tokens


class Line(Struct, frozen=True):
    number: int
    offset: int
    data: bytes
    """With its ending. Empty for a line past the size limit."""
    worker: Worker | None = None
    skipped: str | None = None
    """Why the app skips it. A blank line has neither a worker nor a reason."""

    @property
    def end(self) -> int:
        return self.offset + len(self.data)


class Table(Struct, frozen=True):
    lines: list[Line]
    encoding: Encoding

    def current(self) -> dict[str, Line]:
        """Each wid's last row, in the order of its first, which is how the app merges them when it writes."""
        return {line.worker.wid: line for line in self.lines if line.worker}


def read_table(source: Source) -> Table:
    """Raises OSError."""
    with open_text(source) as text:
        return Table([_line(*numbered) for numbered in numbered_lines(text)], text.encoding)


def leading_integer(text: str) -> int | None:
    """`12x` is 12, as for JavaScript's `parseInt`."""
    match = _INTEGER.match(text)
    return int(match[1] + match[2]) if match else None


def parse_stamp(stamp: str) -> float | None:
    """Unix seconds. Old stamps lack the `Z`, and are UTC all the same."""
    match = _STAMP.fullmatch(stamp)
    try:
        return datetime.fromisoformat(f"{match[1]}T{match[2]}").replace(tzinfo=UTC).timestamp() if match else None
    except ValueError:
        return None


def _line(number: int, offset: int, data: bytes | None) -> Line:
    if data is None:
        return Line(number, offset, b"", skipped=f"the line is {TOO_LARGE}")
    cells = split_row(data, _COLUMNS)
    if not cells:
        return Line(number, offset, data)
    reason = _why_skipped(cells)
    return Line(number, offset, data, None if reason else Worker(*cells), reason)


def _why_skipped(cells: list[str]) -> str | None:
    if len(cells) < _COLUMNS:
        return f"expected {_COLUMNS} tab-separated columns, got {len(cells)}"
    if not cells[0] or not cells[1]:
        return "empty wid or started_at"
    return None if cells[2] in STATUSES else f"unknown status {quoted(cells[2])}"
