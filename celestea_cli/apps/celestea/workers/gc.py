"""Plan `registry gc`: end the rows whose process is provably gone, and remove those that ended long ago."""

import os
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from celestea_cli.apps.celestea.formats.worker_table import (
    DONE,
    FAILED,
    RUNNING,
    Line,
    Worker,
    ended_row,
    format_stamp,
    locks_of,
    parse_stamp,
)
from celestea_cli.apps.celestea.workers.location import Location
from celestea_cli.apps.celestea.workers.reports import Reports
from celestea_cli.apps.celestea.workers.status import Liveness, ProcessView, judge_owner, owner_of
from celestea_cli.common.words import counted, quoted
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import CommandError, InputError
from celestea_cli.model.guards import LockFile
from celestea_cli.model.plan import Edit, Plan, Splice

_FAILURE = "recovered:-stale_lease"  # What the app's own recovery writes.


class Action(StrEnum):
    END = "end"
    REMOVE = "remove"
    KEEP = "keep"


_NOUNS = {Action.END: "stale worker", Action.REMOVE: "old row"}


class Decision(Struct, frozen=True):
    wid: str
    line: int
    action: Action
    status: str
    """The new one, for a row that is ended."""
    reason: str


def table_locks(location: Location) -> list[LockFile]:
    """Return the locks under which the table is changed. Raises if it lies outside the home that was named."""
    path, home = location.path, location.home
    if path is None or not os.path.isfile(path):
        return []
    if not (home.may_change(path) and home.may_change(path.parent)):
        raise CommandError(f"{path} lies outside the home that was named, so nothing was changed")
    return locks_of(path, home.app.name)


def plan_collection(location: Location, older_than: float, now: float, *, force: bool) -> tuple[Plan, list[Decision]]:
    """Decide which rows to end or remove, and plan that.

    The plan holds only while the table is unchanged. Rows that are plainly live, or ended lately, get no decision.
    """
    table, stamp = location.read()
    if location.path is None or stamp is None:
        return Plan(), []
    if table.encoding.is_wide:
        raise InputError(f"{location.path} is {table.encoding.family}, which Celestea cannot read; save it as UTF-8")
    collector = _Collector(Reports(location.reports), older_than, now, None if force else ProcessView(location.path))
    decisions = [decision for rows in table.rows_by_wid().values() for decision in collector.decide(rows)]
    decisions.sort(key=lambda decision: decision.line)
    lines = {line.number: line for line in table.lines}
    changes = [decision for decision in decisions if decision.action is not Action.KEEP]
    splices = tuple(_splice(lines[change.line], change, now) for change in changes)
    unparsed = sum(1 for line in table.lines if line.skipped)
    note = f"kept {counted(unparsed, 'line')} that Celestea skips; see " + Command("registry ls", file=location.path)
    counts = Counter(change.action for change in changes)
    why = " and ".join(f"{action} {counted(counts[action], noun)}" for action, noun in _NOUNS.items() if counts[action])
    steps = (Edit(location.path, stamp, splices, why=why),) if splices else ()
    return Plan(steps, tuple(table_locks(location)), (note,) if unparsed else (), tuple(collector.failures)), decisions


class _Collector(Struct):
    reports: Reports
    older_than: float
    now: float
    view: ProcessView | None
    failures: list[str] = []

    def decide(self, rows: list[tuple[Line, Worker]]) -> Iterator[Decision]:
        """Decide on the rows of one wid. The last hides the others, so it goes only if they all do."""
        *earlier, (line, worker) = rows
        decision = self._running(line, worker) if worker.status == RUNNING else self._ended(line, worker)
        if decision and decision.action is Action.REMOVE:
            if all(self._is_spent(*row) for row in earlier):
                for row in earlier:
                    yield _decision(*row, Action.REMOVE, f"an earlier row for the worker of line {line.number}")
            else:
                decision = _decision(line, worker, Action.KEEP, "an earlier row with this wid would take its place")
        if decision:
            yield decision

    def _is_spent(self, line: Line, worker: Worker) -> bool:
        if worker.status == RUNNING:
            return judge_owner(worker, self.now, self.view).liveness is Liveness.STALE
        decision = self._ended(line, worker)
        return decision is not None and decision.action is Action.REMOVE

    def _running(self, line: Line, worker: Worker) -> Decision | None:
        verdict = judge_owner(worker, self.now, self.view)
        if verdict.liveness is not Liveness.STALE:
            return None if verdict.liveness is Liveness.LIVE else _decision(line, worker, Action.KEEP, verdict.reason)
        try:
            report = self.reports.of(worker)
        except OSError as error:
            self.failures.append(f"cannot read {error.filename}, so {quoted(worker.wid)} stays: {error.strerror}")
            return _decision(line, worker, Action.KEEP, f"{verdict.reason}, but its report cannot be read")
        name, is_ok = report or (None, False)
        says = "says" if is_ok else "does not say"
        evidence = f"its report {name} {says} OK" if name else "this attempt left no report"
        status = DONE if is_ok else FAILED
        return Decision(worker.wid, line.number, Action.END, status, f"{verdict.reason}, and {evidence}")

    def _ended(self, line: Line, worker: Worker) -> Decision | None:
        ended_at = parse_stamp(worker.tokens().get("ended_at", ""))
        if ended_at is None:
            return _decision(line, worker, Action.KEEP, "it has no readable ended_at, so its age is unknown")
        if self.now - ended_at <= self.older_than:
            return None
        ended = f"it ended {_rounded(self.now - ended_at)} ago"
        if owner_of(worker) and (verdict := judge_owner(worker, self.now, self.view)).liveness is not Liveness.STALE:
            # Its owner holds the row in memory, and would write it back.
            return _decision(line, worker, Action.KEEP, f"{ended}, but its owner may still use it: {verdict.reason}")
        return _decision(line, worker, Action.REMOVE, ended)


def _decision(line: Line, worker: Worker, action: Action, reason: str) -> Decision:
    return Decision(worker.wid, line.number, action, worker.status, reason)


def _splice(line: Line, decision: Decision, now: float) -> Splice:
    if decision.action is Action.REMOVE:
        return Splice(line.offset, line.end)
    tokens = {"ended_at": format_stamp(now), "state": "idle"}
    if decision.status == FAILED:
        tokens["fail"] = _FAILURE
    return Splice(line.offset, line.end, ended_row(line.data, decision.status, tokens))


def _rounded(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            return counted(int(seconds // size), unit)
    return counted(int(seconds), "second")
