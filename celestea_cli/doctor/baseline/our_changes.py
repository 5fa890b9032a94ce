"""What our own operations, and undoing them, have done to sessions since a baseline was taken."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.session_source import SessionTracker
from celestea_cli.store.journal import Entry, Operation, Status, read_operations


class RoundChanges(Struct, frozen=True):
    """What one round of one operation moved, removed and cut."""

    moved: dict[Path, Path]
    removed: set[Path]
    cut: Counter[Path]
    """Bytes, by the session's path."""


class Fate(Struct, frozen=True):
    path: Path | None
    """Where we left the session. None if we removed it."""
    cut: int


class OurChanges:
    def __init__(self, tracker: SessionTracker, since_ns: int) -> None:
        self._rounds = [_changes_of(entries, tracker, undone=undone) for entries, undone in _rounds_since(since_ns)]

    def fate_of(self, session: str) -> Fate:
        if not self._rounds:
            return Fate(Path(session), 0)
        path, cut = Path(os.path.realpath(session)), 0
        for changes in self._rounds:
            cut += changes.cut[path]
            around = (path, *path.parents)
            if source := next((folder for folder in around if folder in changes.moved), None):
                path = changes.moved[source] / path.relative_to(source)
            elif not changes.removed.isdisjoint(around):
                return Fate(None, cut)
        return Fate(path, cut)


def _rounds_since(since_ns: int) -> Iterator[tuple[list[Entry], bool]]:
    try:
        timed = [(_took_effect(operation, since_ns), operation) for operation in read_operations()[0]]
    except OSError:  # A journal that cannot be read explains nothing.
        return
    for when, operation in sorted(timed, key=lambda pair: pair[0]):
        if when >= since_ns:
            undone = operation.status in (Status.UNDOING, Status.UNDONE)
            for number in sorted({entry.round for entry in operation.entries}, reverse=undone):
                yield [entry for entry in operation.entries if entry.round == number], undone


def _took_effect(operation: Operation, since_ns: int) -> int:
    """Return when an operation or its undo took effect, or -1 if it was both made and undone since then."""
    if operation.status not in (Status.UNDOING, Status.UNDONE):
        return operation.started_ns
    return operation.folder.stat().st_mtime_ns if operation.started_ns < since_ns else -1


def _changes_of(entries: list[Entry], tracker: SessionTracker, *, undone: bool) -> RoundChanges:
    changes = RoundChanges({}, set(), Counter())
    for entry in entries:
        before, after = (entry.after, entry.before) if undone else (entry.before, entry.after)
        if entry.moved_to:
            source, target = (entry.moved_to, entry.path) if undone else (entry.path, entry.moved_to)
            changes.moved[source] = target
            continue
        if after.kind == "absent":
            changes.removed.add(entry.path)
        if owner := tracker.owner(entry.path):
            changes.cut[owner] += max(before.size - after.size, 0)
    return changes
