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


def liveness_of(worker: Worker, now: float) -> Liveness | None:
    """None for a row that has ended."""
    return owner_liveness(worker, now) if worker.status == RUNNING else None


def owner_liveness(worker: Worker, now: float) -> Liveness:
    """Whatever the row's status. A process that started after the row last named its pid is another one."""
    owner = owner_of(worker)
    alive = is_alive(owner.pid, owner.renewed_at or parse_stamp(worker.started_at)) if owner else None
    if owner is None or alive is None:
        return Liveness.UNKNOWN
    if alive:
        return Liveness.LIVE
    # Something still renews a fresh lease, perhaps from a container whose pids are not visible here.
    is_fresh = owner.renewed_at is not None and now - owner.renewed_at <= LEASE_SECONDS
    return Liveness.UNKNOWN if is_fresh else Liveness.STALE
