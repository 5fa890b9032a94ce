"""The workers of a table, each with what is known of its process."""

from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum

from msgspec import Struct

from celestea_cli.apps.celestea.formats.worker_table import (
    RUNNING,
    STATUSES,
    Line,
    Table,
    Worker,
    leading_integer,
    parse_stamp,
)
from celestea_cli.apps.celestea.workers.process_view import ProcessView
from celestea_cli.common.words import quoted, suggestion
from celestea_cli.model.errors import UsageError
from celestea_cli.store.processes import is_alive

LEASE_SECONDS = 600


class Liveness(StrEnum):
    LIVE = "live"
    STALE = "stale"
    """Provably gone."""
    UNKNOWN = "unknown"


_FILTERS = [name.lower() for name in (*STATUSES, *Liveness)]


class Owner(Struct, frozen=True):
    pid: int
    renewed_at: int | None = None
    """The time of its lease, if it has one."""


def owner_of(worker: Worker) -> Owner | None:
    tokens = worker.tokens()
    holder, _, renewal = tokens.get("lease", "").partition("@")
    pid, renewed_at = leading_integer(holder), leading_integer(renewal)
    if pid is not None and renewed_at is not None:
        return Owner(pid, renewed_at if renewed_at > 0 else None)
    pid = leading_integer(tokens.get("proc", ""))
    return None if pid is None else Owner(pid)


class Verdict(Struct, frozen=True):
    liveness: Liveness
    reason: str


def judge_owner(worker: Worker, now: float, view: ProcessView | None) -> Verdict:
    """Judge whether the process that owns a row is alive, whatever the row's status.

    A process that started after the row last named its pid is another one. Without a `view`, the user vouches that the
    table's processes would be seen from here.
    """
    owner = owner_of(worker)
    if owner is None:
        return Verdict(Liveness.UNKNOWN, "the row names no process")
    seen_at = owner.renewed_at or parse_stamp(worker.started_at)
    alive = is_alive(owner.pid, seen_at)
    if alive is None:
        return Verdict(Liveness.UNKNOWN, f"pid {owner.pid} cannot be looked up")
    if alive:
        return Verdict(Liveness.LIVE, f"process {owner.pid} is running")
    unseen = f"process {owner.pid} is not found here"
    # Something may still be at work on so fresh a row, perhaps on another machine.
    if seen_at is not None and now - seen_at <= LEASE_SECONDS:
        sign = "lease" if owner.renewed_at else "row"
        return Verdict(Liveness.UNKNOWN, f"{unseen}, but the {sign} is under {LEASE_SECONDS // 60} minutes old")
    if view and (doubt := view.doubt(owner.pid, seen_at)):
        return Verdict(Liveness.UNKNOWN, f"{unseen}, but {doubt}; `registry gc --force` takes it for gone")
    gone = f"pid {owner.pid} now belongs to a newer process" if is_alive(owner.pid) else f"process {owner.pid} is gone"
    return Verdict(Liveness.STALE, gone)


class ListedWorker(Struct, frozen=True):
    wid: str
    started_at: datetime | None
    started_at_raw: str
    """As the table spells it, which need not be a time at all."""
    status: str
    extra: str
    tokens: dict[str, str]
    liveness: Liveness | None
    liveness_reason: str | None
    line: int
    ended_at: datetime | None

    def matches(self, filters: set[str]) -> bool:
        return not filters or self.status.lower() in filters or self.liveness in filters


class SkippedLine(Struct, frozen=True, order=True):
    line: int
    reason: str


def parse_filters(typed: Iterable[str]) -> set[str]:
    names = [name.strip().lower() for text in typed for name in text.split(",")]
    for name in names:
        if name not in _FILTERS:
            raise UsageError(f"unknown status '{name}' (known: {', '.join(_FILTERS)}){suggestion(name, _FILTERS)}")
    return set(names)


def list_workers(table: Table, now: float, view: ProcessView) -> list[ListedWorker]:
    return [_listed(*rows[-1], now, view) for rows in table.rows_by_wid().values()]


def skipped_lines(table: Table) -> list[SkippedLine]:
    skipped = [SkippedLine(line.number, line.skipped) for line in table.lines if line.skipped]
    for wid, (*earlier, (last, _)) in table.rows_by_wid().items():
        reason = f"line {last.number} also has the wid {quoted(wid)}, and the last row counts"
        skipped += [SkippedLine(line.number, reason) for line, _ in earlier]
    return sorted(skipped)


def _listed(line: Line, worker: Worker, now: float, view: ProcessView) -> ListedWorker:
    verdict = judge_owner(worker, now, view) if worker.status == RUNNING else None
    tokens = worker.tokens()
    return ListedWorker(
        wid=worker.wid,
        started_at=_time(worker.started_at),
        started_at_raw=worker.started_at,
        status=worker.status,
        extra=worker.extra,
        tokens=tokens,
        liveness=verdict.liveness if verdict else None,
        liveness_reason=verdict.reason if verdict else None,
        line=line.number,
        ended_at=None if verdict else _time(tokens.get("ended_at", "")),
    )


def _time(stamp: str) -> datetime | None:
    seconds = parse_stamp(stamp)
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
