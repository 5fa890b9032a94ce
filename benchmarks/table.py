"""The results as one Markdown table."""

import os
import platform
from collections.abc import Iterable

import msgspec
import psutil

from benchmarks.measure import LONG_RUNS, Timing

MB = 1_000_000
HEADINGS = ("What", "Ours", "Peer", "Ratio", "Peak memory", "Target", "Met")


class Target(msgspec.Struct, frozen=True):
    speedup: float | None = None  # At least this many times as fast as the peer.
    slowdown: float | None = None  # At most this many times the peer's time.
    megabytes: int | None = None
    always_ahead: bool = False  # Faster than the peer in each round. The row must have `peer_rounds`.


class Row(msgspec.Struct, frozen=True):
    what: str
    ours: Timing
    peer: str = ""  # Empty when only memory matters.
    peer_seconds: float | None = None  # None when the peer is not installed.
    target: Target = Target()
    peer_rounds: tuple[float, ...] = ()


def render(rows: Iterable[Row], runs: int) -> str:
    lines = [HEADINGS, ("---",) * len(HEADINGS), *map(_cells, rows)]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    fewer = f" rounds, or of as few as {LONG_RUNS} for slow rows" if runs > LONG_RUNS else ""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (
        f"{table}\n\nBest of {runs}{fewer}.\n{platform.system()} {platform.machine()}, {cores} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB of memory, Python {platform.python_version()}.\n"
    )


def _cells(row: Row) -> tuple[str, ...]:
    peer, ratio = f"{row.peer}: not installed" if row.peer else "-", "-"
    if row.peer_seconds is not None:
        peer = f"{row.peer}: {row.peer_seconds:.2f} s"
        speedup = row.peer_seconds / row.ours.seconds
        as_speedup = row.target.speedup or row.target.always_ahead or (speedup >= 1 and not row.target.slowdown)
        ratio = f"{speedup:.2f}x as fast" if as_speedup else f"{1 / speedup:.2f}x the time"
        if row.target.always_ahead:
            ratio += f", ahead in {_rounds_won(row)} of {len(row.peer_rounds)}"
    goals = _goals(row)
    outcomes = set(goals.values())
    met = "**no**" if False in outcomes else "unknown" if None in outcomes else "yes" if outcomes else "-"
    memory = f"{row.ours.peak_bytes / MB:.0f} MB"
    return row.what, f"{row.ours.seconds:.2f} s", peer, ratio, memory, ", ".join(goals) or "-", met


def _rounds_won(row: Row) -> int:
    return sum(ours < peer for ours, peer in zip(row.ours.rounds, row.peer_rounds, strict=True))


def _goals(row: Row) -> dict[str, bool | None]:
    target, ours, peer = row.target, row.ours.seconds, row.peer_seconds
    goals: dict[str, bool | None] = {}
    if target.speedup:
        goals[f"at least {target.speedup:g}x as fast"] = None if peer is None else peer >= ours * target.speedup
    if target.slowdown:
        goals[f"at most {target.slowdown:g}x the time"] = None if peer is None else ours <= peer * target.slowdown
    if target.always_ahead:
        goals["ahead in every run"] = None if peer is None else _rounds_won(row) == len(row.ours.rounds)
    if target.megabytes:
        goals[f"under {target.megabytes} MB"] = row.ours.peak_bytes < target.megabytes * MB
    return goals
