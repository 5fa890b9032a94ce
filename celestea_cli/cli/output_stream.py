"""Wrap standard output and standard error, whose failure must not make finished work look failed."""

from collections.abc import Callable, Iterable
from typing import Any, TextIO

from celestea_cli.store.effects import EFFECTS


class OutputStream:
    """Passes text on to a stream. Once the change is complete, a failure to write is remembered, not raised."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self._attempt(self._stream.writelines, lines)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, call: Callable[..., object], *args: object) -> None:
        try:
            if not self.failure:
                call(*args)
        except OSError as error:
            self.failure = error
            if not EFFECTS.is_complete:
                raise
