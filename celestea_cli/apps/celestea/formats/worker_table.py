"""Read a worker table as Celestea does, keeping every line's bytes so that one row can change by itself."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.celestea.layout import both_ends
from celestea_cli.common.times import iso_seconds, moment_at
from celestea_cli.common.words import quoted
from celestea_cli.formats.encoding import Encoding, Source, open_text
from celestea_cli.formats.jsontext import JS_WHITESPACE
from celestea_cli.formats.limits import TOO_LARGE
from celestea_cli.formats.lines import CR_ENDINGS, numbered_lines, without_ending
from celestea_cli.formats.tsv import hides_rows, split_row
from celestea_cli.model.guards import LockFile

RUNNING = "RUNNING"
DONE = "DONE"
FAILED = "FAILED"
STATUSES = (RUNNING, DONE, FAILED, "STOPPED")

_COLUMNS = 4
_LOCK_SECONDS = 10
_PIECE = re.compile(f"[^{JS_WHITESPACE}]+")
_SPACED_PIECE = re.compile(f"([{JS_WHITESPACE}]*)([^{JS_WHITESPACE}]+)")
_INTEGER = re.compile(r"([+-]?)0*([0-9]{1,18})")
_STAMP = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})_([0-9]{2}:[0-9]{2}:[0-9]{2})Z?")


class Worker(Struct, frozen=True):
    wid: str
    started_at: str
    status: str
    extra: str

    def tokens(self) -> dict[str, str]:
        """Return the `key=value` pieces of `extra`. The first of a key wins, and other words are a brief's text."""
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

    def rows_by_wid(self) -> dict[str, list[tuple[Line, Worker]]]:
        """Group the rows by wid. Of the rows that share a wid, the app goes by the last."""
        rows: dict[str, list[tuple[Line, Worker]]] = {}
        for line in self.lines:
            if line.worker:
                rows.setdefault(line.worker.wid, []).append((line, line.worker))
        return rows


def read_table(source: Source) -> Table:
    """Read every line of a worker table. Raises OSError."""
    with open_text(source) as text:
        return Table([_line(*numbered) for numbered in numbered_lines(text)], text.encoding)


def locks_of(table: Path, app: str, *, take: bool = True) -> list[LockFile]:
    return [LockFile(Path(f"{path}.lock"), _LOCK_SECONDS, take=take, app=app) for path in both_ends(table)]


def leading_integer(text: str) -> int | None:
    """Read the integer that starts the text: `12x` is 12, as for JavaScript's `parseInt`."""
    match = _INTEGER.match(text)
    return int(match[1] + match[2]) if match else None


def parse_stamp(stamp: str) -> float | None:
    """Read a table's time as Unix seconds. Old stamps lack the `Z`, and are UTC all the same."""
    match = _STAMP.fullmatch(stamp)
    return iso_seconds(f"{match[1]}T{match[2]}Z") if match else None


def format_stamp(seconds: float) -> str:
    return moment_at(seconds).strftime("%Y-%m-%d_%H:%M:%SZ")


def ended_row(row: bytes, status: str, tokens: Mapping[str, str]) -> bytes:
    """Return a RUNNING row with a new status and these tokens at its end, in place of any that have their keys.

    Every other byte stays, even one that is not UTF-8.
    """
    body = without_ending(row)
    wid, started_at, old_status, extra = body.decode(errors="surrogateescape").split("\t", _COLUMNS - 1)
    replaced = tuple(f"{key}=" for key in tokens)
    pieces = _SPACED_PIECE.findall(extra.rstrip(JS_WHITESPACE))
    kept = "".join(space + piece for space, piece in pieces if not piece.startswith(replaced))
    extra = " ".join([kept, *(f"{key}={value}" for key, value in tokens.items())]).lstrip(JS_WHITESPACE)
    cells = (wid, started_at, old_status.replace(RUNNING, status), extra)
    return "\t".join(cells).encode(errors="surrogateescape") + row[len(body) :]


def _line(number: int, offset: int, data: bytes | None) -> Line:
    if data is None:
        return Line(number, offset, b"", skipped=f"the line is {TOO_LARGE}")
    cells = split_row(data, _COLUMNS)
    if not cells:
        return Line(number, offset, data)
    reason = CR_ENDINGS if hides_rows(data) else _why_skipped(cells)
    return Line(number, offset, data, None if reason else Worker(*cells), reason)


def _why_skipped(cells: list[str]) -> str | None:
    if len(cells) < _COLUMNS:
        return f"expected {_COLUMNS} tab-separated columns, got {len(cells)}"
    if not cells[0] or not cells[1]:
        return "empty wid or started_at"
    return None if cells[2] in STATUSES else f"unknown status {quoted(cells[2])}"
