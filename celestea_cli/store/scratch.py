"""An operation's temporary files. Their folders are journalled first, so that none is ever orphaned."""

import secrets
from collections.abc import Iterable
from pathlib import Path

from celestea_cli.store.atomic import TEMP_PREFIX
from celestea_cli.store.journal import Operation
from celestea_cli.store.paths import containment
from celestea_cli.store.states import delete


class Scratch:
    def __init__(self, operation: Operation, paths: Iterable[Path]) -> None:
        """Add the folders for these paths to `operation.scratch`, which must be saved before any name is used."""
        self._operation = operation
        # The nearest folder that exists is on the same file system, so a rename from it is atomic. It must not be one
        # that is itself about to move or go.
        distinct = dict.fromkeys(paths)
        root_of = containment(distinct)
        self._folders = {path: _nearest_folder((root_of(path) or path).parent) for path in distinct}
        operation.scratch = list(dict.fromkeys([*operation.scratch, *self._folders.values()]))

    def beside(self, path: Path) -> Path:
        """Return a new temporary name near a path. It is hidden, so that no app takes it for its own."""
        return self._folders[path] / f"{TEMP_PREFIX}{self._operation.id}-{secrets.token_hex(6)}"


def sweep(operation: Operation) -> None:
    for folder in operation.scratch:
        for temp in list(folder.glob(f"{TEMP_PREFIX}{operation.id}-*")):
            delete(temp)
    operation.scratch = []


def _nearest_folder(path: Path) -> Path:
    return path if path.is_dir() else _nearest_folder(path.parent)
