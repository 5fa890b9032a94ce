"""Whether the process that owns a worker's row still runs."""

from enum import StrEnum

from msgspec import Struct

from celestea_cli.apps.celestea.workers.table import RUNNING, Worker, leading_integer, parse_stamp
from celestea_cli.store.processes import is_alive

LEASE_SECONDS = 600


class Liveness(StrEnum):
    LIVE = "live"
    STALE = "stale"
    """Provably gone."""
    UNKNOWN = "unknown"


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


def liveness_of(worker: Worker, now: float) -> Liveness | None:
    """None for a row that has ended."""
    return judge_owner(worker, now).liveness if worker.status == RUNNING else None


def judge_owner(worker: Worker, now: float) -> Verdict:
    """Whatever the row's status. A process that started after the row last named its pid is another one."""
    owner = owner_of(worker)
    if owner is None:
        return Verdict(Liveness.UNKNOWN, "the row names no process")
    alive = is_alive(owner.pid, owner.renewed_at or parse_stamp(worker.started_at))
    if alive is None:
        return Verdict(Liveness.UNKNOWN, f"pid {owner.pid} cannot be looked up")
    if alive:
        return Verdict(Liveness.LIVE, f"process {owner.pid} is running")
    gone = f"pid {owner.pid} now belongs to a newer process" if is_alive(owner.pid) else f"process {owner.pid} is gone"
    # Something still renews a fresh lease, perhaps from a container whose pids are not visible here.
    if owner.renewed_at is not None and now - owner.renewed_at <= LEASE_SECONDS:
        return Verdict(Liveness.UNKNOWN, f"{gone}, but the lease is under {LEASE_SECONDS // 60} minutes old")
    return Verdict(Liveness.STALE, gone)
