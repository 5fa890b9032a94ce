"""Look for keys in text that a check reads anyway."""

from collections.abc import Callable

from celestea_cli.formats.lines import BATCH


class Sieve:
    """Takes the text of a file that is being read anyway, and tells whether the search can leave that file out."""

    def __init__(self, may_hold: Callable[[bytes], bool] | None) -> None:
        self.is_clear = False
        self._may_hold = may_hold
        """None once there is no more to learn."""
        self._texts: list[bytes] = []
        self._size = 0

    def add(self, text: bytes) -> None:
        if self._may_hold:
            self._texts.append(text)
            self._size += len(text)
            if self._size >= BATCH:
                self._sift()

    def close(self) -> None:
        """Say that all of the file's text has been added."""
        self._sift()
        self.is_clear = self._may_hold is not None

    def _sift(self) -> None:
        if self._may_hold and self._may_hold(b"\n".join(self._texts)):
            self._may_hold = None
        self._texts, self._size = [], 0
