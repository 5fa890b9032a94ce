"""One table, as aligned text, CSV or Markdown."""

import csv
import re
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from celestea_cli.render.terminal import console
from celestea_cli.render.text import aimed, safe_line

Cell = str | int | float | None

_GAP = "  "
_NARROWEST = 12
_FORMULA_STARTS = ("=", "+", "-", "@")
_MARKDOWN_ACTIVE = re.compile(r"[\\`*\[\]<>|~&$]|(?<!\w)_|_(?!\w)")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"


class Column(Struct, frozen=True):
    title: str
    right: bool = False
    shrinks: bool = False
    """May be cut short to fit a terminal. Ids and paths, which people copy, should not be."""
    style: str = ""


def print_table(
    columns: Sequence[Column], rows: Iterable[Sequence[Cell]], form: Format, footer: Sequence[Cell] | None = None
) -> None:
    """Print a table in the given format. CSV has no footer, which would be taken for one more row."""
    if form is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(column.title for column in columns)
        writer.writerows(map(_spreadsheet_cell, row) for row in rows)
        return
    cells = [[_text(cell) for cell in row] for row in (*rows, *([footer] if footer else ()))]
    if form is Format.MARKDOWN:
        print("| " + " | ".join(column.title for column in columns) + " |")
        print("|" + "|".join(" ---: " if column.right else " --- " for column in columns) + "|")
        for row in cells:
            print("| " + " | ".join(map(escape_markdown, row)) + " |")
    else:
        _print_aligned(columns, cells, has_footer=bool(footer))


def print_home_table(
    columns: Sequence[Column], rows: Iterable[tuple[Path | None, Sequence[Cell]]], form: Format, *, several: bool
) -> None:
    """Print rows that each come from a home. With several homes, a last column says which."""
    cells = ([*(_aimed_cell(it, home) for it in row), str(home or "")] if several else row for home, row in rows)
    print_table([*columns, Column("home", shrinks=True)] if several else columns, cells, form)


def _aimed_cell(cell: Cell, home: Path | None) -> Cell:
    return aimed(cell, home) if isinstance(cell, str) else cell


def escape_markdown(text: str) -> str:
    return _MARKDOWN_ACTIVE.sub(lambda match: "&lt;" if match[0] == "<" else "\\" + match[0], text)


def _text(cell: Cell) -> str:
    return "" if cell is None else f"{cell:,}" if isinstance(cell, int) else safe_line(cell)


def _spreadsheet_cell(cell: Cell) -> Cell:
    if isinstance(cell, float):
        return f"{cell:.6f}"
    if not isinstance(cell, str):
        return cell
    text = safe_line(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _print_aligned(columns: Sequence[Column], cells: list[list[str]], *, has_footer: bool) -> None:
    """Print aligned columns.

    Rich's own table measures every cell several times, which takes minutes for 50,000 rows.
    """
    from rich.cells import cell_len, set_cell_size
    from rich.segment import Segment, Segments
    from rich.style import Style

    out = console()
    rows = [[column.title.upper() for column in columns], *cells]
    widths = [max(cell_len(row[index]) for row in rows) for index in range(len(columns))]
    if out.is_terminal:
        _shrink(columns, widths, out.width)
    styles = [Style.parse(column.style or "none") for column in columns]
    bold = Style(bold=True)
    for number, row in enumerate(rows):
        stands_out = number == 0 or (has_footer and number == len(cells))
        last = max((index for index, text in enumerate(row) if text), default=0)
        segments = []
        for index, text in enumerate(row[: last + 1]):
            spare = widths[index] - cell_len(text)
            text = set_cell_size(text, widths[index] - 1) + "…" if spare < 0 else text
            text = " " * spare + text if columns[index].right else text if index == last else text + " " * spare
            segments.append(Segment(text + ("" if index == last else _GAP), bold if stands_out else styles[index]))
        if out.is_terminal:
            out.print(Segments([*segments, Segment.line()]), crop=False)
        else:
            print("".join(segment.text for segment in segments))


def _shrink(columns: Sequence[Column], widths: list[int], available: int) -> None:
    for _ in range(sum(widths) + len(_GAP) * (len(widths) - 1) - available):
        candidates = [index for index, column in enumerate(columns) if column.shrinks and widths[index] > _NARROWEST]
        if not candidates:
            return
        widths[max(candidates, key=widths.__getitem__)] -= 1
