"""Spares: the very files that an operation replaced or removed, kept under another name until it ends.

Renaming one back takes no room, so an operation can be taken back on a full disk. Where none can be kept, as on a file
system without hard links, the journal's copy serves.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from celestea_cli.store.folders import PRIVATE
from celestea_cli.store.journal import Entry, Operation
from celestea_cli.store.states import state_of


def keep_spare(operation: Operation, entry: Entry, put: Callable[[Path, Path], None]) -> bool:
    """Keep an entry's file as a spare, and return whether that worked. `put` is `os.link` or `os.rename`."""
    if not entry.original:
        return False
    for folder in operation.spare_folders:
        if folder.parent == operation.folder or entry.path.is_relative_to(folder.parent):
            with suppress(OSError):
                folder.mkdir(PRIVATE, exist_ok=True)
                put(entry.path, folder / str(entry.original))
                return True
    return False


def sound_spare(operation: Operation, entry: Entry) -> Path | None:
    spares = (folder / str(entry.original) for folder in operation.spare_folders)
    return next((spare for spare in spares if os.path.lexists(spare) and state_of(spare).matches(entry.before)), None)
