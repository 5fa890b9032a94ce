"""The workers of a table, each with what is known of its process."""

import os
import re
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path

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
from celestea_cli.common.times import moment_at
from celestea_cli.common.words import quoted, suggestion
from celestea_cli.manifest.roots import Scope, has_marker, resolve_homes
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.errors import UsageError
from celestea_cli.store.processes import is_alive

_MACHINE_NAMESPACE = "pid:[4026531836]"  # The kernel gives its first pid namespace this fixed number.
_COPY_SECONDS = 7 * 86_400
_RENAME_SECONDS = 60


class ProcessView:
    """How much this process can see of the owners of one table. A table with no path came through a pipe."""

    def __init__(self, table: Path | None) -> None:
        self._table = table

    def doubt(self, pid: int, seen_at: float | None) -> str | None:
        """Say why a process that was known to live at `seen_at` may still run unseen. None if it cannot."""
        import psutil

        if any(is_alive(outer, seen_at) is not False for outer in self._contained.get(pid, ())):
            return "a process in a container has that pid"
        if not sees_all_processes() and (seen_at is None or seen_at >= psutil.boot_time()):
            return "not all of this machine's processes can be seen from here"
        if (seen_at is None or time.time() - seen_at <= _COPY_SECONDS) and self._is_copy:
            return "the table may be a copy from another machine"
        return None

    @cached_property
    def _contained(self) -> dict[int, list[int]]:
        """Map each pid that is in use inside a container to the pids that those processes have here."""
        outer: dict[int, list[int]] = {}
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if match := re.search(rb"^NSpid:(.*)", status.read_bytes(), re.MULTILINE):
                    here, *inner = map(int, match[1].split())
                    for pid in inner:
                        outer.setdefault(pid, []).append(here)
        return outer

    @cached_property
    def _is_copy(self) -> bool:
        """Tell whether the table lies where the app would not keep it, or arrived well after it was written."""
        if self._table is None:
            return True
        (home,) = resolve_homes([app for app in load_manifest().apps if app.id == "celestea"], Scope())
        in_use = (home.locate("celestea.worker-registry"), home.locate("celestea.legacy-worker-registry"))
        if self._table not in in_use and not has_marker(home.app, self._table.parent):
            return True
        try:
            status = self._table.stat()
        except OSError:
            return True
        return status.st_ctime - status.st_mtime > _RENAME_SECONDS


def sees_all_processes() -> bool:
    """Tell whether every process is visible. It is not in a container, or where /proc hides other users'."""
    if sys.platform != "linux":
        return True
    try:
        return os.readlink("/proc/self/ns/pid") == _MACHINE_NAMESPACE and os.path.exists("/proc/1")
    except OSError:
        return False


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
    return None if seconds is None else moment_at(seconds)
