"""Spread work over processes, once there is enough of it to pay for starting them."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from celestea_cli.model.errors import CommandError

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_A_PROCESS = 8 << 20
_BATCH_WEIGHT = 4 << 20
_MOST_BY_DEFAULT = 8

_assignment: tuple[Callable[[Any], Any], Sequence[Any]]


def spread(
    work: Callable[[Item], Result], items: Sequence[Item], weights: Sequence[int], jobs: int | None = None
) -> Iterator[tuple[int, Result]]:
    """Yield (index, work(items[index])) in any order. A weight is about the bytes that its item takes to read."""
    processes = min(jobs or min(_cores(), _MOST_BY_DEFAULT), len(items), sum(weights) // _WORTH_A_PROCESS)
    if processes < 2:
        yield from enumerate(map(work, items))
        return
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

    # A fork inherits the items and all that is imported; elsewhere forking is unsafe, and they are pickled.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(processes, context, _start_worker, (work, items))
    try:
        for future in as_completed(pool.submit(_run_batch, batch) for batch in _batches(weights)):
            yield from future.result()
    except BaseException as error:
        for child in multiprocessing.active_children():
            child.kill()
        if isinstance(error, BrokenExecutor):
            raise CommandError("a worker process was killed, perhaps for lack of memory") from None
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _batches(weights: Sequence[int]) -> Iterator[list[int]]:
    """The biggest first, so that no process is left alone with it at the end."""
    batch: list[int] = []
    weight = 0
    for index in sorted(range(len(weights)), key=weights.__getitem__, reverse=True):
        batch.append(index)
        weight += weights[index]
        if weight >= _BATCH_WEIGHT:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _start_worker(work: Callable[[Any], Any], items: Sequence[Any]) -> None:
    global _assignment
    _assignment = (work, items)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C too, and ends its workers.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _run_batch(batch: list[int]) -> list[tuple[int, Any]]:
    work, items = _assignment
    return [(index, work(items[index])) for index in batch]
