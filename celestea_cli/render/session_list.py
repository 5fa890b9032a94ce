"""Sessions as a table, and as JSON values."""

import shutil
import sys
from collections.abc import Sequence
from datetime import tzinfo

from msgspec import structs

from celestea_cli.common.words import sized
from celestea_cli.model.sessions import Session, Status
from celestea_cli.render.tables import Cell, Column, Format, print_table
from celestea_cli.render.terminal import Page

_FIELDS = ("app", "id", "title", "workspace", "model", "format", "path", "bytes", "updated", "status", "hidden_reason")
_COLUMNS = (
    Column("id", style="cyan"),
    Column("title", shrinks=True),
    Column("app"),
    Column("workspace", shrinks=True),
    Column("model", style="dim"),
    Column("size", right=True),
    Column("updated"),
    Column("status", style="yellow"),
)
_FIRST_TO_GO = ("workspace", "model", "size", "app")
_ROOM_FOR_WORDS = 20


def print_sessions(sessions: Sequence[Session], form: Format, zone: tzinfo) -> None:
    if form is Format.CSV:
        print_table([Column(name) for name in _FIELDS], (_record(session, zone) for session in sessions), form)
        return
    cells = {column.title: [_cell(it, column.title, zone) for it in sessions] for column in _COLUMNS}
    if form is Format.TABLE:
        _drop_needless(cells, sessions)
        if sys.stdout.isatty():
            _fit(cells, shutil.get_terminal_size().columns)
    columns = [column for column in _COLUMNS if column.title in cells]
    reasons = [it.hidden_reason or "" for it in sessions]
    if form is Format.MARKDOWN and any(reasons):
        columns.append(Column("why hidden"))
        cells["why hidden"] = reasons
    print_table(columns, zip(*cells.values(), strict=True), form)
    if form is Format.TABLE and any(reasons):
        print()
        page = Page()
        for session in (it for it in sessions if it.hidden_reason):
            state = Status.DAMAGED if session.status is Status.DAMAGED else Status.HIDDEN
            page.line((session.id, "cyan"), f" is {state}: ", session.hidden_reason or "")


def _record(session: Session, zone: tzinfo) -> list[Cell]:
    updated = session.updated.astimezone(zone).isoformat(timespec="seconds") if session.updated else None
    fields = structs.asdict(session) | {"path": str(session.path), "updated": updated}
    return [fields[name] for name in _FIELDS]


def _cell(session: Session, title: str, zone: tzinfo) -> str:
    if title == "updated":
        return f"{session.updated.astimezone(zone):%Y-%m-%d %H:%M}" if session.updated else ""
    return sized(session.bytes) if title == "size" else getattr(session, title) or ""


def _drop_needless(cells: dict[str, list[str]], sessions: Sequence[Session]) -> None:
    needed = {
        "app": len(set(cells["app"])) > 1,
        "workspace": any(it.workspace and not it.id.startswith(f"{it.workspace}/") for it in sessions),
        "model": any(cells["model"]),
        "status": any(it.status is not Status.ACTIVE for it in sessions),
    }
    for title in (title for title, is_needed in needed.items() if not is_needed):
        del cells[title]


def _fit(cells: dict[str, list[str]], available: int) -> None:
    """Give up the least useful columns, then the time of day, before a title becomes unreadable."""
    from rich.cells import cell_len

    widths = {title: max(map(cell_len, [title, *column])) + 2 for title, column in cells.items()}
    widths |= {it.title: min(widths[it.title], _ROOM_FOR_WORDS) for it in _COLUMNS if it.shrinks and it.title in cells}
    for title in _FIRST_TO_GO:
        if title in cells and sum(widths.values()) - 2 > available:
            del cells[title], widths[title]
    if sum(widths.values()) - 2 > available:
        cells["updated"] = [moment.partition(" ")[0] for moment in cells["updated"]]
