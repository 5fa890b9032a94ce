"""Putting off Ctrl-C, SIGTERM and a hang-up."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that arrives inside this block takes effect after it."""
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()  # No other thread is ever interrupted.
    try:
        with ExitStack() as stack:
            for number in STOPS if is_main else ():
                previous = signal.signal(number, lambda arrived, _: received.append(arrived))
                stack.callback(signal.signal, number, previous)
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
