"""An operation's temporary files. Their folders are journalled first, so that none is ever orphaned."""

import secrets
from collections.abc import Iterable
from pathlib import Path

from celestea_cli.store.atomic import TEMP_PREFIX
from celestea_cli.store.journal import Operation
from celestea_cli.store.states import delete


class Scratch:
    def __init__(self, operation: Operation, paths: Iterable[Path]) -> None:
        """Adds to `operation.scratch`, which must be saved before any name is used."""
        self._operation = operation
        # The nearest folder that exists is on the same file system, so a rename from it is atomic.
        self._folders = {path: next(parent for parent in path.parents if parent.is_dir()) for path in paths}
        operation.scratch = list(dict.fromkeys([*operation.scratch, *self._folders.values()]))

    def beside(self, path: Path) -> Path:
        """Hidden, so that no app takes it for its own."""
        return self._folders[path] / f"{TEMP_PREFIX}{self._operation.id}-{secrets.token_hex(6)}"


def sweep(operation: Operation) -> None:
    for folder in operation.scratch:
        for temp in list(folder.glob(f"{TEMP_PREFIX}{operation.id}-*")):
            delete(temp)
    operation.scratch = []
