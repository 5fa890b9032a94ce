"""What our own operations have done since a baseline was written, which is no loss."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.session_source import SessionTracker
from celestea_cli.common.folders import real_path
from celestea_cli.store.journal import Entry, Operation, Status, read_operations
from celestea_cli.store.states import State
from celestea_cli.store.steps import MOST_RANGES_NOTED


class Change(Struct, frozen=True):
    """One path as an operation, or its undo, changed it."""

    command: str
    before: State
    after: State
    original: Path | None
    """The journal's copy of what was there before."""
    reach: float
    """The most records that it can have removed or reworded."""

    @property
    def cut(self) -> int:
        return self.before.size - self.after.size


class _Round(Struct, frozen=True):
    moved: dict[Path, Path]
    removed: set[Path]
    changes: dict[Path, list[Change]]
    """By path, which for a file of a history is its session's."""


class OurChanges:
    def __init__(self, tracker: SessionTracker, since_ns: int) -> None:
        self._tracker, self._since_ns = tracker, since_ns

    def fate_of(self, place: str) -> tuple[Path | None, list[Change]]:
        """Return where we left a session or a file, which is None if we removed it, and how we changed it."""
        path = real_path(Path(place))
        changes: list[Change] = []
        for done in self._rounds:
            changes += done.changes.get(path, ())
            around = (path, *path.parents)
            if source := next((folder for folder in around if folder in done.moved), None):
                path = done.moved[source] / path.relative_to(source)
            elif not done.removed.isdisjoint(around):
                return None, changes
        return path, changes

    @cached_property
    def _rounds(self) -> list[_Round]:
        return [self._round_of(*it) for it in _rounds_since(self._since_ns)]

    def _round_of(self, operation: Operation, entries: list[Entry], undone: bool) -> _Round:
        done = _Round({}, set(), defaultdict(list))
        for entry in entries:
            before, after = (entry.after, entry.before) if undone else (entry.before, entry.after)
            if entry.moved_to:
                source, target = (entry.moved_to, entry.path) if undone else (entry.path, entry.moved_to)
                done.moved[source] = target
            elif before.digest != after.digest or before.kind != after.kind:
                if after.kind == "absent":
                    done.removed.add(entry.path)
                original = operation.folder / entry.original if entry.original and not undone else None
                is_noted = 0 < len(entry.set_aside) < MOST_RANGES_NOTED or after.size > before.size
                reach = len(entry.set_aside) if is_noted and not undone else math.inf
                change = Change(operation.command, before, after, original, reach)
                done.changes[self._tracker.owner(entry.path) or entry.path].append(change)
        return done


def _rounds_since(since_ns: int) -> Iterator[tuple[Operation, list[Entry], bool]]:
    try:
        timed = [(_took_effect(operation, since_ns), operation) for operation in read_operations()[0]]
    except OSError:  # A journal that cannot be read explains nothing.
        return
    for when, operation in sorted(timed, key=lambda pair: pair[0]):
        if when >= since_ns:
            undone = operation.status in (Status.UNDOING, Status.UNDONE)
            for number in sorted({entry.round for entry in operation.entries}, reverse=undone):
                yield operation, [entry for entry in operation.entries if entry.round == number], undone


def _took_effect(operation: Operation, since_ns: int) -> int:
    """Return when an operation or its undo took effect, or -1 if it was both made and undone since then."""
    if operation.status not in (Status.UNDOING, Status.UNDONE):
        return operation.started_ns
    return operation.folder.stat().st_mtime_ns if operation.started_ns < since_ns else -1
