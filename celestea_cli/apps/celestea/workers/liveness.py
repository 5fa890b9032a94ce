"""Whether the process that owns a worker's row still runs."""

from enum import StrEnum

from msgspec import Struct

from celestea_cli.apps.celestea.workers.sight import Sight
from celestea_cli.apps.celestea.workers.table import Worker, leading_integer, parse_stamp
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


def judge_owner(worker: Worker, now: float, sight: Sight | None) -> Verdict:
    """Whatever the row's status. A process that started after the row last named its pid is another one.

    Without a `sight`, the user vouches that the table's processes would be seen from here.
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
    if sight and (doubt := sight.doubt(owner.pid, seen_at)):
        return Verdict(Liveness.UNKNOWN, f"{unseen}, but {doubt}; `registry gc --force` takes it for gone")
    gone = f"pid {owner.pid} now belongs to a newer process" if is_alive(owner.pid) else f"process {owner.pid} is gone"
    return Verdict(Liveness.STALE, gone)
