"""One table, as aligned text, CSV or Markdown."""

import csv
import io
import os
import re
import stat
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from celestea_cli.render.terminal import Page, console
from celestea_cli.render.text import aimed, safe_line

Cell = str | int | float | None

_NARROWEST = 12
_LAST_RESORT = 8
_ROOM_FOR_A_TIME = 17
_SHORTEST_BAR = 8
_LONGEST_BAR = 30
_FORMULA_STARTS = ("=", "+", "-", "@")
_MARKDOWN_ACTIVE = re.compile(r"[\\`*\[\]<>|~&$]|(?<!\w)_|_(?!\w)")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    PROMETHEUS = "prometheus"


class Column(Struct, frozen=True):
    title: str
    right: bool = False
    shrinks: bool = False
    """Is cut first to fit a terminal. Ids and paths, which people copy, should not be."""
    optional: bool = False
    """Is left out, from the right, if that is not enough."""
    explains: bool = False
    """If it is cut, its texts follow the table in full."""
    bar: bool = False
    """Its cells are sizes, drawn to scale in the room that is left. It must be last, and Markdown leaves it out."""
    style: str = ""


def print_table(
    columns: Sequence[Column], rows: Iterable[Sequence[Cell]], form: Format, footer: Sequence[Cell] | None = None
) -> None:
    """Print a table in the given format. CSV has no footer, which would be taken for one more row."""
    if form is Format.CSV:
        _print_csv(columns, rows)
        return
    cells = [*rows, *([footer] if footer else ())]
    if form is Format.MARKDOWN:
        columns = [column for column in columns if not column.bar]
        print("| " + " | ".join(column.title for column in columns) + " |")
        print("|" + "|".join(" ---: " if column.right else " --- " for column in columns) + "|")
        for row in cells:
            print("| " + " | ".join(escape_markdown(_text(cell)) for cell in row[: len(columns)]) + " |")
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


def _print_csv(columns: Sequence[Column], rows: Iterable[Sequence[Cell]]) -> None:
    """Print CSV. A spreadsheet needs a BOM to read a file as UTF-8, but in a pipe that would spoil the first title."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(column.title for column in columns)
    writer.writerows(map(_spreadsheet_cell, row) for row in rows)
    body = text.getvalue()
    sys.stdout.write("\ufeff" + body if not body.isascii() and _starts_a_file() else body)


def _starts_a_file() -> bool:
    try:
        sys.stdout.flush()
        status = os.fstat(sys.stdout.fileno())
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size == 0


def _print_aligned(columns: Sequence[Column], cells: Sequence[Sequence[Cell]], *, has_footer: bool) -> None:
    """Print aligned columns. Only a terminal gets them cut to its width.

    Rich's own table measures every cell several times, which takes minutes for 50,000 rows.
    """
    from rich.cells import cell_len

    from celestea_cli.render import table_fit

    out = console()
    texts = [
        [column.title.upper(), *("" if column.bar else _text(row[index]) for row in cells)]
        for index, column in enumerate(columns)
    ]
    natural = {index: max(map(cell_len, texts[index])) for index, it in enumerate(columns) if not it.bar}
    widths = _fitted(columns, natural, out.width) if out.is_terminal else natural
    if out.is_terminal and len(table_fit.blocks(widths, out.width)) > 1 and len(set(texts[0][1:])) < len(cells):
        numbered = [[number, *row] for number, row in enumerate(cells, 1)]  # To tie the parts of each row together.
        _print_aligned([Column("#", right=True), *columns], numbered, has_footer=has_footer)
        return
    notes: list[str] = []
    for index in (index for index in widths if widths[index] < natural[index]):
        labels = table_fit.shortened(texts[index], widths[index])
        if columns[index].explains:
            pairs = zip(texts[0], texts[index], strict=True)
            notes += [f"{name}: {text}" for name, text in pairs if labels[text] != text]
        texts[index] = [labels[text] for text in texts[index]]
    room = min(out.width - table_fit.span([*natural.values(), 0]), _LONGEST_BAR)
    for index, column in enumerate(columns):
        if column.bar and (room >= _SHORTEST_BAR or not out.is_terminal):
            widths[index] = width = max(room, _SHORTEST_BAR)
            sizes = [float(row[index] or 0) for row in cells]
            largest = max(sizes, default=0) or 1
            texts[index][1:] = [_bar(size / largest, width) for size in sizes]
    for number, block in enumerate(table_fit.blocks(widths, out.width) if out.is_terminal else [list(widths)]):
        if number:
            print()
        _print_rows([(columns[it], widths[it]) for it in block], [texts[it] for it in block], has_footer=has_footer)
    for note in dict.fromkeys(notes):
        Page().paragraph(note, lead="- ")


def _fitted(columns: Sequence[Column], natural: dict[int, int], available: int) -> dict[int, int]:
    """Return the widths of the columns that stay. Figures are never cut, and what people copy is cut last."""
    from celestea_cli.render.table_fit import narrow, span

    widths = dict(natural)
    while True:
        narrow(widths, [index for index in widths if columns[index].shrinks], _NARROWEST, available)
        optional = [index for index in widths if columns[index].optional]
        if span(widths.values()) <= available or not optional:
            break
        widths = {index: natural[index] for index in widths if index != optional[-1]}
    narrow(widths, [index for index in widths if not columns[index].right], _ROOM_FOR_A_TIME, available)
    narrow(widths, [index for index in widths if columns[index].shrinks], _LAST_RESORT, available)
    if span(widths.values()) > available:  # It is split all the same, so its texts get back up to half the width.
        roomy = {index: natural[index] for index in widths if not columns[index].right}
        narrow(roomy, list(roomy), _LAST_RESORT, available // 2)
        widths |= {index: max(widths[index], width) for index, width in roomy.items()}
    return widths


def _print_rows(columns: Sequence[tuple[Column, int]], texts: Sequence[list[str]], *, has_footer: bool) -> None:
    from rich.cells import cell_len
    from rich.segment import Segment, Segments
    from rich.style import Style

    from celestea_cli.render.table_fit import GAP

    out, bold = console(), Style(bold=True)
    styles = [Style.parse(column.style or "none") for column, _ in columns]
    for number, row in enumerate(zip(*texts, strict=True)):
        stands_out = number == 0 or (has_footer and number == len(texts[0]) - 1)
        last = max((index for index, text in enumerate(row) if text), default=0)
        segments = []
        for index, text in enumerate(row[: last + 1]):
            column, width = columns[index]
            spare = " " * (width - cell_len(text))
            text = spare + text if column.right else text if index == last else text + spare
            segments.append(Segment(text + ("" if index == last else GAP), bold if stands_out else styles[index]))
        if out.is_terminal:
            out.print(Segments([*segments, Segment.line()]), crop=False)
        else:
            print("".join(segment.text for segment in segments))


def _bar(share: float, width: int) -> str:
    whole, eighths = divmod(max(round(share * width * 8), share > 0), 8)
    return ("█" * whole + " ▏▎▍▌▋▊▉"[eighths]).rstrip()
