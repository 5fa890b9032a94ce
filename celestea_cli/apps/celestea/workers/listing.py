"""The workers of a table, each with what is known of its process."""

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Struct

from celestea_cli.apps.celestea.workers.liveness import Liveness, judge_owner
from celestea_cli.apps.celestea.workers.sight import Sight
from celestea_cli.apps.celestea.workers.table import RUNNING, STATUSES, Line, Table, Worker, parse_stamp
from celestea_cli.model.errors import UsageError
from celestea_cli.model.words import quoted, suggestion

_FILTERS = [name.lower() for name in (*STATUSES, *Liveness)]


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


def list_workers(table: Table, now: float, sight: Sight) -> list[ListedWorker]:
    return [_listed(*rows[-1], now, sight) for rows in table.rows_by_wid().values()]


def skipped_lines(table: Table) -> list[SkippedLine]:
    skipped = [SkippedLine(line.number, line.skipped) for line in table.lines if line.skipped]
    for wid, (*earlier, (last, _)) in table.rows_by_wid().items():
        reason = f"line {last.number} also has the wid {quoted(wid)}, and the last row counts"
        skipped += [SkippedLine(line.number, reason) for line, _ in earlier]
    return sorted(skipped)


def _listed(line: Line, worker: Worker, now: float, sight: Sight) -> ListedWorker:
    verdict = judge_owner(worker, now, sight) if worker.status == RUNNING else None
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
