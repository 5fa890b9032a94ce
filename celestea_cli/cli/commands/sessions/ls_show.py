"""Run `celestea sessions ls` and `celestea sessions show`."""

import shutil
import sys
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from typing import Annotated

from msgspec import structs

from celestea_cli.cli.commands.sessions import session_options
from celestea_cli.cli.options import option
from celestea_cli.cli.run import Run
from celestea_cli.common.times import zone_named
from celestea_cli.common.words import counted, sized
from celestea_cli.model.sessions import Item, Message, Session, Skipped, Status, View
from celestea_cli.render.details import detail_words
from celestea_cli.render.json_output import print_json
from celestea_cli.render.pager import page
from celestea_cli.render.tables import Cell, Column, Format, print_home_table
from celestea_cli.render.terminal import Page, say, say_skipped
from celestea_cli.render.text import aimed, concerning
from celestea_cli.render.transcript import TranscriptPrinter, json_chunks
from celestea_cli.sessions.catalog import SessionHandle, read_catalog
from celestea_cli.sessions.listing import KNOWN_UNREAD, SHOWN_BY_DEFAULT, Order, ordered, select, select_first

_Sort = Annotated[
    Order,
    option(
        "--sort KEY",
        "updated (newest first), size (largest first), id, title, workspace or model.",
        case_sensitive=False,
    ),
]
_View = Annotated[
    View,
    option(
        "--view VIEW", "studio for what the app shows, or model for what it sends to the model.", case_sensitive=False
    ),
]


def ls(
    run: Run,
    everything: Annotated[bool, option("--all -a", "Add archived, trashed and hidden sessions.")] = False,
    sort: _Sort = Order.UPDATED,
    reverse: Annotated[bool, option("--reverse -r", "Turn the order round.")] = False,
    limit: Annotated[int | None, option("--limit -n N", "List only the first N.", min=0)] = None,
    verify: Annotated[bool, option("--verify", "Read every log again, even an unchanged one.")] = False,
    long: Annotated[bool, option("--long -l", "Add the mode, the prompt and which session is active.")] = False,
) -> None:
    """Sessions are found on disk, not in the apps' indexes, so --all also lists those that an app has lost sight of,
    each with the reason. Where one session has several copies, the one that the app uses has the plain id.

    Each log is read in full for damage. One that was sound is not read again until it changes, or with --verify.
    """
    filters = session_options.filters_of(run)
    homes = run.open_homes()
    catalog = read_catalog(homes)

    def is_wanted(handle: SessionHandle) -> bool:
        return everything or handle.session.status in SHOWN_BY_DEFAULT

    if limit and sort in KNOWN_UNREAD:
        in_order = ordered(catalog.sessions, sort, reverse=reverse)
        matching, unread = select_first(in_order, filters, limit, is_wanted, verify=verify)
    else:
        matching, unread = ordered(select(catalog.sessions, filters, verify=verify), sort, reverse=reverse), 0
    wanted = list(filter(is_wanted, matching))
    left_out = Counter(it.session.status for it in matching if not is_wanted(it))
    shown = wanted[:limit]
    sessions = [handle.listed for handle in shown]
    say_skipped(catalog.skipped)
    if run.format is Format.JSON:
        print_json({"sessions": sessions, "left_out": dict(left_out), "unread": unread, "skipped": catalog.skipped})
    elif run.quiet and not any(session.status in (Status.DAMAGED, Status.HIDDEN) for session in sessions):
        return
    elif sessions or run.format is not Format.TABLE:
        print_sessions(sessions, run.format, zone_named(run.tz), several=run.has_several_homes, long=long)
    if run.quiet:
        return
    sys.stdout.flush()
    if not catalog.sessions:
        say(f"No sessions in {', '.join(str(it.path) for it in homes)}.")
    elif not matching:
        say(f"No session matches, of {len(catalog.sessions):,} on disk.")
    elif unread:
        say(f"The first {len(shown):,}; --limit left {counted(unread, 'more session')} unread.")
    elif len(shown) < len(wanted):
        say(f"The first {len(shown):,} of {counted(len(wanted), 'session')}.")
    if left_out:
        kinds = ", ".join(f"{left_out[status]:,} {status}" for status in Status if left_out[status])
        say(f"{counted(left_out.total(), 'session')} left out ({kinds}); --all lists every one.")


def show(
    run: Run,
    session: session_options.SessionArgument,
    view: _View = View.STUDIO,
    last: Annotated[int | None, option("--last N", "Only the last N messages.", min=0)] = None,
    full: Annotated[bool, option("--full", "Unfold tool calls, results, reasoning and injected text.")] = False,
) -> None:
    """It reads past damage, marks each gap, and says from where on the app itself shows nothing. Secrets are masked.

    On a terminal the transcript goes through $PAGER, or less. Set PAGER to nothing to do without.
    """
    (handle,) = session_options.open_sessions(run, [session])
    items = handle.read(view) if last is None else _ending(handle.read(view), last)
    with concerning(handle.session.home):
        if run.json:
            sys.stdout.writelines(json_chunks(handle, items))
        elif run.quiet:
            say_skipped(item for item in items if isinstance(item, Skipped))
        else:
            page(TranscriptPrinter(full=full).chunks(handle.listed, items, handle.cost))


def _ending(items: Iterable[Item], count: int) -> Sequence[Item]:
    """Return the last messages with what lies between them, after every earlier gap."""
    gaps: list[Item] = []
    kept: deque[Item] = deque()
    messages = 0
    for item in items:
        kept.append(item)
        messages += isinstance(item, Message)
        while messages > count:
            dropped = kept.popleft()
            messages -= isinstance(dropped, Message)
            if isinstance(dropped, Skipped):
                gaps.append(dropped)
    return [*gaps, *kept]


_FIELDS = ("app", "id", "title", "workspace", "model", "format", "path", "bytes", "updated", "status", "hidden_reason")
_COLUMNS = (
    Column("id", style="cyan"),
    Column("title", shrinks=True),
    Column("app"),
    Column("workspace", shrinks=True),
    Column("model", style="dim"),
    Column("size", right=True),
    Column("updated", optional=True),
    Column("status", style="yellow"),
)
_DETAILS = ("mode", "prompt", "active")
_FIRST_TO_GO = ("workspace", "model", "size", "app")
_ROOM_FOR_WORDS = 20


def print_sessions(sessions: Sequence[Session], form: Format, zone: tzinfo, *, several: bool, long: bool) -> None:
    homes = [session.home for session in sessions]
    details = _DETAILS if long else ()
    if form is Format.CSV:
        records = ((it.home, [*_record(it, zone), *(_detail(it, name) for name in details)]) for it in sessions)
        print_home_table([Column(name) for name in (*_FIELDS, *details)], records, form, several=several)
        return
    cells = {column.title: [_cell(it, column.title, zone) for it in sessions] for column in _COLUMNS}
    cells |= {name: [_detail(it, name) for it in sessions] for name in details}
    if form is Format.TABLE:
        _drop_needless(cells, sessions)
        if sys.stdout.isatty():
            _fit(cells, shutil.get_terminal_size().columns - several * _ROOM_FOR_WORDS)
    columns = [column for column in _COLUMNS if column.title in cells]
    columns += [Column(name, shrinks=True) for name in details]
    reasons = [it.hidden_reason or "" for it in sessions]
    if form is Format.MARKDOWN and any(reasons):
        columns.append(Column("why hidden"))
        cells["why hidden"] = reasons
    print_home_table(columns, zip(homes, zip(*cells.values(), strict=True), strict=True), form, several=several)
    if form is Format.TABLE and any(reasons):
        print()
        page = Page()
        for session in (it for it in sessions if it.hidden_reason):
            page.line((session.id, "cyan"), f" is {session.status}: ", aimed(session.hidden_reason, session.home))


def _record(session: Session, zone: tzinfo) -> list[Cell]:
    updated = session.updated.astimezone(zone).isoformat(timespec="seconds") if session.updated else None
    fields = structs.asdict(session) | {"path": str(session.path), "updated": updated}
    return [fields[name] for name in _FIELDS]


def _cell(session: Session, title: str, zone: tzinfo) -> str:
    if title == "updated":
        return f"{session.updated.astimezone(zone):%Y-%m-%d %H:%M}" if session.updated else ""
    return sized(session.bytes) if title == "size" else getattr(session, title) or ""


def _detail(session: Session, name: str) -> str:
    return detail_words(session).get(name.capitalize(), "")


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
