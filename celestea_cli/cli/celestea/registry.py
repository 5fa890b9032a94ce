"""Run `celestea registry ls` and `celestea registry gc`."""

import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

from msgspec.structs import asdict

from celestea_cli.apps.celestea.formats.worker_table import STATUSES
from celestea_cli.apps.celestea.workers.gc import plan_collection, table_locks
from celestea_cli.apps.celestea.workers.location import Location, legacy_notice, locate_table
from celestea_cli.apps.celestea.workers.status import (
    ListedWorker,
    Liveness,
    ProcessView,
    list_workers,
    parse_filters,
    skipped_lines,
)
from celestea_cli.cli.options import option, user_path
from celestea_cli.cli.run import Run
from celestea_cli.common.times import parse_age
from celestea_cli.common.words import counted
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import Scope
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus, UsageError
from celestea_cli.model.sessions import Skipped
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Cell, Column, Format, print_home_table, print_table
from celestea_cli.render.terminal import Page, say_skipped, warn
from celestea_cli.render.text import aimed

_Legacy = Annotated[bool, option("--legacy", "Use the table that older releases kept in the temp folder.")]
_File = Annotated[Path | None, option("--file PATH", "Use this table.", parser=user_path)]
_WORKER_COLUMNS = (
    Column("wid", style="cyan"),
    Column("status"),
    Column("liveness"),
    Column("started"),
    Column("ended", optional=True),
    Column("title", shrinks=True),
    Column("detail", shrinks=True),
)
_DECISION_COLUMNS = (
    Column("line", right=True),
    Column("wid", style="cyan"),
    Column("action"),
    Column("status"),
    Column("why", shrinks=True, explains=True),
)


def ls(
    run: Run,
    status: Annotated[
        list[str] | None,
        option(
            "--status STATUS",
            "Only running, done, failed or stopped workers, or live, stale or unknown ones. May be repeated.",
        ),
    ] = None,
    legacy: _Legacy = False,
    file: _File = None,
) -> None:
    """A RUNNING worker is live if its process runs. It is stale if that process is gone, or its pid now belongs to a
    newer one, and it shows no sign of life from the last 10 minutes. Otherwise its liveness is unknown, as it is where
    the process could run unseen: across the wall of a container, or on the machine that the table was copied from.
    """
    filters = parse_filters(status or ())
    several = run.has_several_homes
    if several and file:
        raise UsageError("--file names one table, so it goes with only one --home")
    locations = [_open(run, scope, legacy=legacy, file=file) for scope in run.scopes("celestea")]
    rows: list[tuple[Path, ListedWorker]] = []
    skipped = []
    for location in locations:
        table, _ = location.read()
        home, workers = location.home.path, list_workers(table, time.time(), ProcessView(location.path))
        rows += [(home, worker) for worker in workers if worker.matches(filters)]
        skipped += [asdict(it) | ({"path": location.path} if several else {}) for it in skipped_lines(table)]
        if table.encoding.is_wide:
            family = table.encoding.family
            warn(f"{location.path} is {family}, so Celestea sees none of these workers; save it as UTF-8")
        if location.path and not run.json:
            say_skipped(Skipped(location.path, it.reason, it.line) for it in skipped_lines(table))
    if run.json:
        listed = [asdict(worker) | ({"home": home} if several else {}) for home, worker in rows]
        print_json({"path": None if several else locations[0].path, "workers": listed, "skipped": skipped})
    elif run.quiet and not any(worker.liveness is Liveness.STALE for _, worker in rows):
        return
    elif rows or run.format is not Format.TABLE:
        print_workers(rows, run.format, Command("registry gc", legacy=legacy, file=file), several=several)
    else:
        for location in locations:
            Page().line(f"No workers{' of that status' if filters else ''}{_place(location)}.")


def gc(
    run: Run,
    older_than: Annotated[
        str, option("--older-than AGE", "Remove rows that ended longer ago than this, such as 12h or 2w.")
    ] = "30d",
    legacy: _Legacy = False,
    file: _File = None,
) -> ExitStatus:
    """Ends each stale worker: as DONE if that attempt's own report says OK, else as FAILED. Removes rows that ended
    longer ago than --older-than, unless their process still runs. When unsure it keeps the row, and says why.
    With --force, a process that could run unseen, in a container or on another machine, is taken for gone.

    Other lines stay byte for byte, and reports are never removed. It takes Celestea's own lock on the table, so it may
    run while the app does. Releases from before that lock do not honour it: stop those first.
    """
    age = parse_age(older_than)
    location = _open(run, run.scope, legacy=legacy, file=file)
    locks = table_locks(location)
    # It holds the app's own lock on the table, so the app may be running.
    changing = run.changing([_owner(location)], Command("registry gc"), guarded=False)
    with changing as writer:
        # The lock lapses in seconds, so a long table is judged before it is taken, and again only if it has changed.
        stamp = location.path and stamp_if_reachable(location.path)
        plan, decisions = plan_collection(location, age, time.time(), force=run.force)
        with writer.holding(locks):
            if location.path and stamp_if_reachable(location.path) != stamp:
                plan, decisions = plan_collection(location, age, time.time(), force=run.force)
            writer.apply(plan)
    if decisions and not (run.json or run.quiet):
        rows = ((it.line, it.wid, it.action.value, it.status, it.reason) for it in decisions)
        print_table(_DECISION_COLUMNS, rows, Format.TABLE)
        print()
    nothing = f"Nothing to end or remove{_place(location)}."
    extra = {"path": location.path, "rows": decisions}
    return run.conclude(writer.outcome, nothing=nothing, extra=extra)


def _open(run: Run, scope: Scope, *, legacy: bool, file: Path | None) -> Location:
    location = locate_table(scope, legacy=legacy, file=file)
    run.secrets.add(homes=[location.home])
    if location.passed_over and not run.quiet:
        warn(legacy_notice(location.passed_over))
    return location


def _owner(location: Location) -> Home:
    """Return the home that the change is journalled under. For a table in no home, that is its own folder."""
    home, path = location.home, location.path
    if home.confined or path is None or any(path.is_relative_to(folder) for folder in home.folders):
        return home
    return Home(home.app, named_folders=(path.parent,))


def _place(location: Location) -> str:
    return f" in {location.path}" if location.path else ": CELESTEA_WORKER_REGISTRY is blank, so there is no table"


def print_workers(
    rows: Sequence[tuple[Path, ListedWorker]], form: Format, gc_command: Command, *, several: bool
) -> None:
    print_home_table(_WORKER_COLUMNS, ((home, _cells(worker, form)) for home, worker in rows), form, several=several)
    if form is Format.TABLE:
        counts = Counter(worker.status for _, worker in rows)
        parts = ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])
        stale = Counter(home for home, worker in rows if worker.liveness is Liveness.STALE)
        advice = (aimed(" " + gc_command, home) + f" would end {counted(n, 'stale row')}." for home, n in stale.items())
        Page().paragraph(f"{counted(len(rows), 'worker')}: {parts}." + "".join(advice))


def _cells(worker: ListedWorker, form: Format) -> list[Cell]:
    tokens = worker.tokens
    return [
        worker.wid,
        worker.status,
        worker.liveness,
        _time(worker.started_at, form) or worker.started_at_raw,
        _time(worker.ended_at, form),
        tokens.get("title"),
        worker.liveness_reason or tokens.get("fail") or tokens.get("stop"),
    ]


def _time(moment: datetime | None, form: Format) -> str | None:
    """Format a time in UTC, as the table has it."""
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ" if form is Format.CSV else "%Y-%m-%d %H:%MZ") if moment else None
