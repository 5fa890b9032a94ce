"""`celestea registry ls` and `celestea registry gc`."""

import shlex
import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

from msgspec import structs
from typer import Option

from celestea_cli.apps.celestea.formats.worker_table import STATUSES
from celestea_cli.apps.celestea.workers.gc import Decision, plan_collection, table_locks
from celestea_cli.apps.celestea.workers.location import Location, legacy_notice, locate_table
from celestea_cli.apps.celestea.workers.process_view import ProcessView
from celestea_cli.apps.celestea.workers.status import ListedWorker, Liveness, list_workers, parse_filters, skipped_lines
from celestea_cli.cli import options
from celestea_cli.cli.writing import DryRunFlag, ForceFlag, conclude, request_for
from celestea_cli.common.times import parse_age
from celestea_cli.common.words import counted
from celestea_cli.manifest.roots import Scope
from celestea_cli.model.errors import ExitStatus
from celestea_cli.model.sessions import Skipped
from celestea_cli.render.json_output import print_json
from celestea_cli.render.masking import known_secrets
from celestea_cli.render.tables import Cell, Column, Format, print_table
from celestea_cli.render.terminal import Page, say, say_skipped
from celestea_cli.store.writer import Request, writing

_Legacy = Annotated[bool, Option("--legacy", help="Use the table that older releases kept in the temp folder.")]
_File = Annotated[Path | None, Option("--file", metavar="PATH", parser=options.user_path, help="Use this table.")]


def ls(
    status: Annotated[
        list[str] | None,
        Option(
            "--status",
            metavar="STATUS",
            help="Only running, done, failed or stopped workers, or live, stale or unknown ones. May be repeated.",
        ),
    ] = None,
    legacy: _Legacy = False,
    file: _File = None,
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    form: options.FormatOption = Format.TABLE,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> None:
    """A RUNNING worker is live if its process runs. It is stale if that process is gone, or its pid now belongs to a
    newer one, and it shows no sign of life from the last 10 minutes. Otherwise its liveness is unknown, as it is where
    the process could run unseen: across the wall of a container, or on the machine that the table was copied from.
    """
    form, filters = options.chosen_format(form, as_json), parse_filters(status or ())
    scope = Scope(home, data_dir, app)
    location = _open(scope, legacy=legacy, file=file, quiet=quiet)
    table, _ = location.read()
    workers = [
        worker for worker in list_workers(table, time.time(), ProcessView(location.path)) if worker.matches(filters)
    ]
    skipped = skipped_lines(table)
    if table.encoding.is_wide:
        family = table.encoding.family
        say(f"celestea: {location.path} is {family}, so Celestea sees none of these workers; save it as UTF-8")
    if form is Format.JSON:
        print_json({"path": location.path, "workers": workers, "skipped": skipped})
        return
    if location.path:
        say_skipped(Skipped(location.path, it.reason, it.line) for it in skipped)
    if quiet and not any(worker.liveness is Liveness.STALE for worker in workers):
        return
    if workers or form is not Format.TABLE:
        choice = ["--legacy"] if legacy else ["--file", str(file)] if file else []
        print_workers(workers, form, shlex.join(["celestea", "registry", "gc", *choice, *options.scope_words(scope)]))
    else:
        Page().line(f"No workers{' of that status' if filters else ''}{_place(location)}.")


def gc(
    older_than: Annotated[
        str, Option(metavar="AGE", help="Remove rows that ended longer ago than this, such as 12h or 2w.")
    ] = "30d",
    legacy: _Legacy = False,
    file: _File = None,
    dry_run: DryRunFlag = False,
    force: ForceFlag = False,
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> ExitStatus:
    """Ends each stale worker: as DONE if that attempt's own report says OK, else as FAILED. Removes rows that ended
    longer ago than --older-than, unless their process still runs. When unsure it keeps the row, and says why.
    With --force, a process that could run unseen, in a container or on another machine, is taken for gone.

    Other lines stay byte for byte, and reports are never removed. It takes Celestea's own lock on the table, so it may
    run while the app does. Releases from before that lock do not honour it: stop those first.
    """
    age = parse_age(older_than)
    location = _open(Scope(home, data_dir, app), legacy=legacy, file=file, quiet=quiet)
    locks = table_locks(location)
    with writing(_request(location, dry_run=dry_run, force=force)) as writer, writer.holding(locks):
        plan, decisions = plan_collection(location, age, time.time(), force=force)
        writer.apply(plan)
    if decisions and not (as_json or quiet):
        print_decisions(decisions)
    nothing = f"Nothing to end or remove{_place(location)}."
    extra = {"path": location.path, "rows": decisions}
    return conclude(writer.outcome, as_json=as_json, quiet=quiet, nothing=nothing, extra=extra)


def _open(scope: Scope, *, legacy: bool, file: Path | None, quiet: bool) -> Location:
    location = locate_table(scope, legacy=legacy, file=file)
    known_secrets().add(homes=[location.home])
    if location.passed_over and not quiet:
        say(f"celestea: {legacy_notice(location.passed_over)}")
    return location


def _request(location: Location, *, dry_run: bool, force: bool) -> Request:
    """A table that lies in no home is journalled under its own folder."""
    request = request_for("registry gc", [location.home], dry_run=dry_run, force=force)
    path = location.path
    if request.confined or path is None or any(path.is_relative_to(folder) for folder in request.homes):
        return request
    return structs.replace(request, homes=[path.parent])


def _place(location: Location) -> str:
    return f" in {location.path}" if location.path else ": CELESTEA_WORKER_REGISTRY is blank, so there is no table"


_WORKER_COLUMNS = (
    Column("wid", style="cyan"),
    Column("status"),
    Column("liveness"),
    Column("started"),
    Column("ended"),
    Column("title", shrinks=True),
    Column("detail", shrinks=True),
)
_DECISION_COLUMNS = (
    Column("line", right=True),
    Column("wid", style="cyan"),
    Column("action"),
    Column("status"),
    Column("why"),
)


def print_workers(workers: Sequence[ListedWorker], form: Format, gc_command: str) -> None:
    print_table(_WORKER_COLUMNS, (_cells(worker, form) for worker in workers), form)
    if form is Format.TABLE:
        counts = Counter(worker.status for worker in workers)
        parts = ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])
        stale = sum(worker.liveness is Liveness.STALE for worker in workers)
        advice = f" `{gc_command}` would end {counted(stale, 'stale row')}." if stale else ""
        Page().paragraph(f"{counted(len(workers), 'worker')}: {parts}.{advice}")


def print_decisions(decisions: Sequence[Decision]) -> None:
    rows = ((it.line, it.wid, it.action.value, it.status, it.reason) for it in decisions)
    print_table(_DECISION_COLUMNS, rows, Format.TABLE)
    print()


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
    """In UTC, as the table has it."""
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ" if form is Format.CSV else "%Y-%m-%d %H:%MZ") if moment else None
