"""An operation's temporary files and spares. Their folders are journalled first, so that none is ever orphaned.

Spares are the very files that it replaced or removed, kept under another name until it ends. Renaming one back takes no
room, so an operation can be taken back on a full disk. Where none can be kept, as on a file system without hard links,
the journal's copy serves.
"""

import os
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from celestea_cli.store.atomic import TEMP_PREFIX
from celestea_cli.store.folders import PRIVATE
from celestea_cli.store.journal import Entry, Operation
from celestea_cli.store.paths import containment
from celestea_cli.store.states import delete, state_of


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


def keep_spare(spare_folders: list[Path], entry: Entry, put: Callable[[Path, Path], None]) -> bool:
    """Keep an entry's file as a spare, and return whether that worked. `put` is `os.link` or `os.rename`."""
    if not entry.original:
        return False
    for folder in spare_folders:
        if folder is spare_folders[0] or entry.path.is_relative_to(folder.parent):  # The first is the journal's.
            with suppress(OSError):
                folder.mkdir(PRIVATE, exist_ok=True)
                put(entry.path, folder / str(entry.original))
                return True
    return False


def sound_spare(operation: Operation, entry: Entry) -> Path | None:
    spares = (folder / str(entry.original) for folder in operation.spare_folders)
    return next((spare for spare in spares if os.path.lexists(spare) and state_of(spare).matches(entry.before)), None)
