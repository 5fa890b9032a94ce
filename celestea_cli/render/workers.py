"""Workers, and what `registry gc` decides about them."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from celestea_cli.apps.celestea.workers.collecting import Decision
from celestea_cli.apps.celestea.workers.listing import ListedWorker
from celestea_cli.apps.celestea.workers.liveness import Liveness
from celestea_cli.apps.celestea.workers.table import STATUSES
from celestea_cli.model.words import counted
from celestea_cli.render.tables import Cell, Column, Format, print_table
from celestea_cli.render.terminal import Page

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
