"""Take an operation back: for `undo`, and to settle one that was interrupted."""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

from celestea_cli.model.stamp import Stamp
from celestea_cli.store import atomic, steps
from celestea_cli.store.atomic import uninterrupted
from celestea_cli.store.conflicts import conflict, entries_to_revert, stale_locks
from celestea_cli.store.guards import GuardHolder
from celestea_cli.store.journal import Entry, Operation, Status
from celestea_cli.store.proofs import damaged, prove
from celestea_cli.store.scratch import Scratch, sound_spare, sweep
from celestea_cli.store.states import ABSENT, FOLDER, chunks_of, copy_whole, create_file
from celestea_cli.store.steps import has_other_links

_Action = Callable[[], None]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def revert(operation: Operation, guard_holder: GuardHolder) -> None:
    """Take an operation back whole. Every path is checked and every original is ready before the first one changes."""
    paths = [entry.path for entry in operation.entries_in_force]
    sweep(operation)  # First, since a full disk may be what interrupted it, and a lock's file needs room.
    with uninterrupted(), guard_holder.holding(operation.guards if paths else (), paths):
        if paths:
            guard_holder.confirm(paths)
        stamps = _stamps(operation)
        if entries := _proven_entries(operation):
            _carry_out(operation, _prepare_all(operation, entries, guard_holder, stamps))
        if operation.status is Status.APPLYING:
            operation.discard()  # It is as if it had never run.
        else:
            operation.status = Status.UNDONE
            operation.save()


def rehearse(operation: Operation, *, force: bool) -> None:
    """Raise what `revert` would raise, and change nothing."""
    guard_holder = GuardHolder(force=force, within=())  # It creates no lock's file.
    if paths := [entry.path for entry in operation.entries_in_force]:
        with guard_holder.holding(operation.guards, paths):
            guard_holder.confirm(paths)
    _proven_entries(operation)


def _proven_entries(operation: Operation) -> list[Entry]:
    entries = entries_to_revert(operation)
    prove(operation, entries)
    renamed = (it for it in entries if it.original or ABSENT in (it.before, it.after) or has_other_links(it.path))
    for folder in {entry.path.parent for entry in renamed}:
        if folder.is_dir() and not os.access(folder, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))
    returning = {entry.path for entry in entries}
    for path in (entry.path for entry in entries if entry.after == ABSENT):
        if not path.parent.is_dir() and returning.isdisjoint(path.parents):
            raise conflict(operation, path.parent, "was removed")
    return entries


def _save_progress(operation: Operation) -> None:
    """Save the record. A failed operation is taken back even with no room for that: its last record covers all."""
    try:
        operation.save()
    except OSError as error:
        if operation.status is not Status.APPLYING or error.errno not in _NO_ROOM:
            raise


def _prepare_all(
    operation: Operation, entries: list[Entry], guard_holder: GuardHolder, stamps: dict[Path, Stamp | None]
) -> list[tuple[Entry, _Action]]:
    was_finished, status = not operation.is_unfinished, operation.status
    scratch = Scratch(operation, [entry.path for entry in entries])
    operation.status = Status.UNDOING if was_finished else status
    operation.pid = os.getpid()
    try:
        _save_progress(operation)
        actions = [(entry, _prepare(operation, entry, scratch)) for entry in entries]
        guard_holder.confirm(entry.path for entry in entries)
        if changed := [path for path, stamp in _stamps(operation).items() if stamp != stamps.get(path)]:
            operation.status = status
            raise conflict(operation, changed[0], "has changed")
    except BaseException:
        with suppress(OSError):
            sweep(operation)
            if was_finished:
                operation.forget_attempt()
        raise
    return actions


def _carry_out(operation: Operation, actions: list[tuple[Entry, _Action]]) -> None:
    """Run the actions, saving progress between rounds, since the paths of two rounds may overlap."""
    for index, (number, group) in enumerate(groupby(actions, key=lambda pair: pair[0].round)):
        if index or number != operation.entries_in_force[-1].round:
            operation.rounds_left = number + 1
            _save_progress(operation)
        folders = set()
        for entry, action in group:
            action()
            folders.add(entry.path.parent)
        for folder in filter(Path.is_dir, folders):
            atomic.sync_folder(folder)
    sweep(operation)


def _prepare(operation: Operation, entry: Entry, scratch: Scratch) -> _Action:
    before, path = entry.before, entry.path
    if entry.after == FOLDER:
        return partial(_remove_folder, operation, path)
    if entry.moved_to:
        return partial(steps.move, entry.moved_to, path, before, scratch)
    if before == ABSENT:
        # If it came by a move, moving it back has taken it already.
        return lambda: steps.remove(path, scratch) if os.path.lexists(path) else None
    if entry.original is None and entry.after.size > before.size:
        return partial(steps.take_back_append, path, before, scratch)
    if entry.original is None:
        return partial(steps.change_mode, path, before.mode, scratch)
    if spare := sound_spare(operation, entry):
        return partial(os.replace, spare, path)
    original, temp = operation.folder / entry.original, scratch.beside(path)
    if os.path.lexists(original):
        is_file = before.kind == "file"
        copied = create_file(temp, chunks_of(original), before.metadata) if is_file else copy_whole(original, temp)
        if copied.digest == before.digest:
            return partial(os.replace, temp, path)
    raise damaged(entry)


def _remove_folder(operation: Operation, folder: Path) -> None:
    if leftovers := set(folder.iterdir()):
        for lock in leftovers & stale_locks(operation):
            lock.unlink()
    folder.rmdir()


def _stamps(operation: Operation) -> dict[Path, Stamp | None]:
    """Return the stamps of an operation's files, and of the empty places that originals will go back to."""
    entries = (entry for entry in operation.entries_in_force if entry.after.kind in ("file", "absent"))
    return {entry.path: Stamp.of(entry.path) for entry in entries if not entry.path.is_dir()}
