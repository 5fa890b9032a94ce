"""Spread work over processes, once there is enough of it to pay for starting them."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from celestea_cli.common.overlay import is_overlaid
from celestea_cli.model.errors import CommandError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Told the work done and the work in all."""

_WORTH_A_PROCESS = 8 << 20
_BATCH_WEIGHT = 16 << 20
_MOST_BY_DEFAULT = 8


def spread(
    work: Callable[[Item], Result], items: Sequence[Item], weights: Sequence[int], jobs: int | None = None
) -> Iterator[tuple[int, Result]]:
    """Yield (index, work(items[index])) in any order. A weight is about the bytes that its item takes to read."""
    processes = min(jobs or min(_cores(), _MOST_BY_DEFAULT), len(items), sum(weights) // _WORTH_A_PROCESS)
    # Only a fork inherits the overlay of a dry run.
    if processes < 2 or (sys.platform != "linux" and is_overlaid()):
        yield from enumerate(map(work, items))
        return
    # Plain processes, since the imports and threads of a pool would add a tenth to a short command.
    import multiprocessing

    # A fork inherits the items and all that is imported; elsewhere forking is unsafe, and they are pickled.
    context = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")
    workers = {}
    gc.freeze()  # Or each fork's collector would touch, and so copy, all that it inherits.
    try:
        for _ in range(processes):
            ours, theirs = context.Pipe()
            workers[ours] = context.Process(target=_serve, args=(work, items, theirs), daemon=True)
            workers[ours].start()
            theirs.close()
        yield from _share_out(_batches(weights, processes), list(workers))
    finally:
        gc.unfreeze()
        for pipe, worker in workers.items():
            pipe.close()
            if worker.pid:
                worker.kill()
        for worker in workers.values():
            if worker.pid:
                worker.join()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _batches(weights: Sequence[int], processes: int) -> Iterator[list[int]]:
    """Group the items, with the biggest first and the smallest batches last, so that no process works on alone."""
    batch: list[int] = []
    weight, left = 0, sum(weights)
    for index in sorted(range(len(weights)), key=weights.__getitem__, reverse=True):
        batch.append(index)
        weight += weights[index]
        if weight >= min(_BATCH_WEIGHT, left / (2 * processes)):
            yield batch
            batch, weight, left = [], 0, left - weight
    if batch:
        yield batch


def _share_out(batches: Iterator[list[int]], pipes: list["Connection"]) -> Iterator[tuple[int, Any]]:
    """Give each worker a batch, and another whenever it answers."""
    from multiprocessing.connection import wait

    def assign(pipe: "Connection") -> bool:
        if batch := next(batches, None):
            pipe.send(batch)
        return bool(batch)

    try:
        busy = [pipe for pipe in pipes if assign(pipe)]
        while busy:
            ready = wait(busy)
            for pipe in [pipe for pipe in busy if pipe in ready]:
                answer = pipe.recv()
                if isinstance(answer, Exception):
                    raise answer
                if not assign(pipe):
                    busy.remove(pipe)
                yield from answer
    except (EOFError, ConnectionError):
        raise CommandError("a worker process was killed, perhaps for lack of memory") from None


def _serve(work: Callable[[Any], Any], items: Sequence[Any], pipe: "Connection") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C too, and ends its workers.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while batch := pipe.recv():
            pipe.send(_answer(work, items, batch))


def _end_with_parent() -> None:
    """End this worker when its parent ends. One that is killed outright would leave it waiting for ever."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _answer(work: Callable[[Any], Any], items: Sequence[Any], batch: list[int]) -> list[tuple[int, Any]] | Exception:
    try:
        return [(index, work(items[index])) for index in batch]
    except Exception as error:
        import traceback

        error.add_note(traceback.format_exc())  # A traceback does not survive the pipe.
        return error
