"""Whether an operation can be taken back without overwriting anything newer."""

from collections import defaultdict
from pathlib import Path

from celestea_cli.common.folders import real_path
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import CommandError
from celestea_cli.model.guards import Flock
from celestea_cli.store import atomic
from celestea_cli.store.journal import Entry, Operation
from celestea_cli.store.states import ABSENT, FOLDER, State, state_of


class ConflictError(CommandError):
    """An operation cannot be taken back, because that would overwrite something newer."""

    code = "conflict"


def entries_to_revert(operation: Operation) -> list[Entry]:
    """Return the entries in the order to revert them, or raise ConflictError if any path has moved on.

    A finished operation must have left every path as it is now. An interrupted one may have left it old or new.
    """
    disk, entries = _RevertedDisk(), []
    for entry in reversed(operation.entries_in_force):
        current = disk.state_at(entry)
        if current.matches(entry.after):
            if entry.original and operation.knows_attributes and current.acl != entry.after.acl:
                raise conflict(operation, entry.path, "has been given another ACL")
            if entry.moved_to and not disk.holds(entry.moved_to):
                raise conflict(operation, entry.moved_to, "was removed")
            if entry.after == FOLDER and (strangers := disk.left_in(entry.path) - stale_locks(operation)):
                raise conflict(operation, min(strangers), "has appeared")
            disk.revert(entry)
            entries.append(entry)
        elif not (operation.is_unfinished and current.matches(entry.before)):
            what = "was removed" if current == ABSENT else "has appeared" if entry.after == ABSENT else "has changed"
            raise conflict(operation, entry.path, what)
    return entries


def stale_locks(operation: Operation) -> set[Path]:
    """Return the empty files of the locks that an operation may have been holding when it was killed."""
    guards = operation.guards if operation.is_unfinished else ()
    paths = (real_path(guard.path) for guard in guards if isinstance(guard, Flock) and not guard.shared)
    return {path for path in paths if path.is_file() and not path.stat().st_size}


def conflict(operation: Operation, path: Path, what: str) -> ConflictError:
    if operation.is_unfinished:
        return ConflictError(
            f"`{operation.command}` was interrupted, and {path} {what} since, so it cannot be taken back. "
            + Command("history", operation.id)
            + " shows it; add --abandon to leave its files as they are"
        )
    return ConflictError(
        f"cannot undo `{operation.command}`: {path} {what} since, and that would be lost. Nothing was changed; "
        + Command("history", operation.id)
        + " shows where the originals are kept"
    )


class _RevertedDisk:
    """The disk as it will be once the entries seen so far are reverted."""

    def __init__(self) -> None:
        self._reverted: dict[Path, dict[str, State]] = defaultdict(dict)
        self._returning_trees: set[Path] = set()

    def revert(self, entry: Entry) -> None:
        self._reverted[entry.path.parent][entry.path.name] = entry.before
        if entry.before.kind == "tree":
            self._returning_trees.add(entry.path)
        else:
            self._returning_trees.discard(entry.path)

    def state_at(self, entry: Entry) -> State:
        path = entry.path
        if self._is_vouched_for(path):
            return entry.after
        if known := self._reverted[path.parent].get(path.name):
            return known
        return FOLDER if entry.after == FOLDER and path.is_dir() else state_of(path, self._reverted)

    def holds(self, path: Path) -> bool:
        known = self._reverted[path.parent].get(path.name)
        return self._is_vouched_for(path) or (known != ABSENT if known else path.is_symlink() or path.exists())

    def left_in(self, folder: Path) -> set[Path]:
        paths = () if self._is_vouched_for(folder) else folder.iterdir()
        return {path for path in paths if self.holds(path) and not path.name.startswith(atomic.TEMP_PREFIX)}

    def _is_vouched_for(self, path: Path) -> bool:
        """Whether the path lies in a tree that is coming back, whose digest covers all that it holds."""
        return bool(self._returning_trees) and not self._returning_trees.isdisjoint((path, *path.parents))
