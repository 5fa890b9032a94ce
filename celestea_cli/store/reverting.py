"""Take an operation back: for `undo`, and to settle one that was interrupted."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from celestea_cli.model.errors import CommandError, InputError
from celestea_cli.store import atomic, installing
from celestea_cli.store.guarding import Sentry
from celestea_cli.store.journal import Entry, Operation, Status
from celestea_cli.store.scratch import Scratch, sweep
from celestea_cli.store.states import ABSENT, FOLDER, State, copy_whole, set_metadata, state_of


class ConflictError(CommandError):
    """Going back would overwrite something newer."""

    code = "conflict"


def entries_to_revert(operation: Operation, own_files: Collection[Path] = ()) -> list[Entry]:
    """In the order to revert them. Raises ConflictError, before anything is touched, if any path has moved on.

    A finished operation must have left every path as it is now. An interrupted one may have left it old or new.
    """
    earlier: dict[Path, list[State]] = defaultdict(list)
    for entry in operation.entries:
        earlier[entry.path].append(entry.before)
    reverted: dict[Path, State] = {}
    entries = []
    for entry in reversed(operation.entries):
        # Inside a tree that is itself coming back, the tree's digest has already vouched for it.
        is_covered = any(reverted.get(parent, ABSENT).kind == "tree" for parent in entry.path.parents)
        current = entry.after if is_covered else reverted.get(entry.path) or _current_state(entry)
        if current.matches(entry.after):
            reverted[entry.path] = entry.before
            entries.append(entry)
        elif not (operation.is_unfinished and any(map(current.matches, earlier[entry.path]))):
            raise _conflict(operation, entry.path, "was removed" if current is ABSENT else "has changed")
    for entry in entries:
        for inside in entry.path.iterdir() if entry.after == FOLDER else ():
            if inside not in reverted and inside not in own_files and not inside.name.startswith(atomic.TEMP_PREFIX):
                raise _conflict(operation, inside, "has appeared")
    return entries


def revert(operation: Operation, sentry: Sentry) -> None:
    """All or nothing: every path is checked and every original is ready before the first one changes."""
    with sentry.holding(operation.guards):
        if operation.entries:
            sentry.confirm(entry.path for entry in operation.entries)
        if operation.is_unfinished:
            sweep(operation)  # First, since a full disk may be what interrupted it.
        entries = entries_to_revert(operation, sentry.own_files)
        if entries:
            _restore(operation, entries, sentry)
    # Only now, because the lock files that we held may have been in them.
    for folder in (entry.path for entry in entries if entry.after == FOLDER):
        folder.rmdir()
        atomic.sync_folder(folder.parent)
    if operation.status is Status.APPLYING:
        operation.discard()  # It is as if it had never run.
    else:
        operation.status = Status.UNDONE
        operation.save()


def _restore(operation: Operation, entries: list[Entry], sentry: Sentry) -> None:
    was_finished = not operation.is_unfinished
    scratch = Scratch(operation, [entry.path for entry in entries])
    stamps = _stamps(entries)
    operation.status = Status.UNDOING if was_finished else operation.status
    operation.pid = os.getpid()
    try:
        operation.save()
        actions = [_prepare(operation, entry, scratch) for entry in entries if entry.after != FOLDER]
        sentry.confirm(entry.path for entry in entries)
        for path, stamp in _stamps(entries).items():
            if stamp != stamps[path]:
                raise _conflict(operation, path, "has changed")
    except BaseException:
        with suppress(OSError):
            sweep(operation)
            if was_finished:
                operation.forget_attempt()
        raise
    for action in actions:
        action()
    for folder in {entry.path.parent for entry in entries}:
        if folder.is_dir():
            atomic.sync_folder(folder)
    sweep(operation)


def _prepare(operation: Operation, entry: Entry, scratch: Scratch) -> Callable[[], None]:
    before = entry.before
    if entry.moved_to:
        return partial(installing.move, entry.moved_to, entry.path, before, scratch)
    if before == ABSENT:
        # If it came by a move, moving it back has taken it already.
        return lambda: installing.remove(entry.path, scratch) if os.path.lexists(entry.path) else None
    if entry.original is None:
        return partial(installing.restore_in_place, entry.path, before)
    original, temp = operation.folder / entry.original, scratch.beside(entry.path)
    if state_of(original).digest != before.digest:
        raise InputError(f"the journal's copy of {entry.path} is missing or damaged, so nothing was restored")
    copy_whole(original, temp)
    if before.kind == "file":
        set_metadata(temp, before.uid, before.gid, before.mode, before.mtime_ns)
    return partial(os.replace, temp, entry.path)


def _stamps(entries: list[Entry]) -> dict[Path, tuple[int, int] | None]:
    stamps: dict[Path, tuple[int, int] | None] = {}
    for entry in entries:
        if entry.after.kind == "file":
            status = entry.path.stat() if entry.path.exists() else None
            stamps[entry.path] = (status.st_size, status.st_mtime_ns) if status else None
    return stamps


def _current_state(entry: Entry) -> State:
    return FOLDER if entry.after == FOLDER and entry.path.is_dir() else state_of(entry.path)


def _conflict(operation: Operation, path: Path, what: str) -> ConflictError:
    if operation.is_unfinished:
        return ConflictError(
            f"`{operation.command}` was interrupted, and {path} {what} since, so it cannot be taken back. "
            f"`celestea history {operation.id}` shows it; add --abandon to leave its files as they are"
        )
    return ConflictError(
        f"cannot undo `{operation.command}`: {path} {what} since, and that would be lost. Nothing was changed; "
        f"`celestea history {operation.id}` shows where the originals are kept"
    )
