"""Working with past operations: undoing, abandoning, pruning, and reading what they set aside."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from celestea_cli.common.words import counted
from celestea_cli.formats.encoding import CHUNK, open_text
from celestea_cli.model.errors import CommandError, UsageError
from celestea_cli.model.plan import Change
from celestea_cli.store import locks
from celestea_cli.store.atomic import uninterrupted
from celestea_cli.store.effects import EFFECTS
from celestea_cli.store.journal import Entry, Operation, Status, find_operation, read_operations
from celestea_cli.store.paths import containment
from celestea_cli.store.scratch import sweep
from celestea_cli.store.states import ABSENT, state_of
from celestea_cli.store.undo import rehearse, revert
from celestea_cli.store.writer import Outcome, Request, UnfinishedError, exclusive_access, rehearse_access, write_error


class SetAside(Struct, frozen=True):
    path: Path
    offset: int
    size: int
    data: bytes


def newest_undoable(homes: Sequence[Path]) -> Operation | None:
    operations, problems = read_operations()
    if problems:  # It may be the newest, and undoing an older one instead would be a guess.
        raise problems[0]
    candidates = (it for it in operations if it.status not in (Status.UNDONE, Status.ABANDONED))
    here = [operation for operation in candidates if not homes or _touches(operation, homes)]
    return next((operation for operation in here if operation.is_unfinished), here[0] if here else None)


def _touches(operation: Operation, homes: Sequence[Path]) -> bool:
    """Whether an operation concerns these homes. Its entries count too, as a record's homes may be damaged."""
    if operation.concerns(homes):
        return True
    home_of = containment({home.resolve() for home in homes})
    return any(home_of(entry.path) for entry in operation.entries)


def undo(operation: Operation, request: Request) -> Outcome:
    if operation.status is Status.UNDONE:
        return Outcome(request.dry_run, notes=[f"{operation.id} was already undone"])
    request.require_within_reach(entry.path for entry in operation.entries)
    outcome = Outcome(request.dry_run, changes=_reversal(operation))
    with uninterrupted():
        try:
            if request.dry_run:
                _rehearse_undo(operation, request)
                return outcome
            with exclusive_access(request, operation.homes) as settled:
                if all(operation.id != other.id for other in settled):
                    current = find_operation(operation.id)  # Another celestea may have got there first.
                    if current.status is not Status.UNDONE:
                        revert(current, request.guard_holder())
        except OSError as error:
            left = next((other for other in read_operations()[0] if other.id == operation.id), None)
            if left and left.status is not Status.UNDONE:  # Else only the tidying up has failed.
                raise write_error(error, is_restored=request.dry_run or not left.is_unfinished) from None
        except CommandError as error:
            if not operation.is_unfinished and find_operation(operation.id).is_unfinished:
                raise UnfinishedError(str(error) + ". The undo is unfinished; run it again to finish it") from None
            raise
        EFFECTS.complete(f"{operation.id} was undone")
    outcome.operation = operation.id
    return outcome


def _rehearse_undo(operation: Operation, request: Request) -> None:
    """Raise what the undo would raise. A path that settling would change first cannot be judged as it is now."""
    unsettled = {entry.path for other in rehearse_access(request, operation.homes) for entry in other.entries}
    if unsettled.isdisjoint(entry.path for entry in operation.entries):
        rehearse(operation, force=request.force)


def abandon(operation: Operation) -> None:
    """Stop trying to settle an interrupted operation. Its originals stay in the journal."""
    if not operation.is_unfinished:
        raise UsageError(f"{operation.id} was not interrupted, so there is nothing to abandon")
    with locks.hold_homes(operation.homes):
        if find_operation(operation.id) != operation:
            raise locks.another_writer(operation.homes[0])
        sweep(operation)
        operation.status = Status.ABANDONED
        with uninterrupted():
            operation.save()
            EFFECTS.complete(f"{operation.id} was abandoned")


def older_than(operations: Sequence[Operation], seconds: float) -> list[Operation]:
    """Return the finished operations old enough to prune. An interrupted one's originals may be the only copy."""
    cutoff = time.time_ns() - seconds * 1e9
    return [operation for operation in operations if operation.started_ns <= cutoff and not operation.is_unfinished]


def prune(operations: Sequence[Operation], *, dry_run: bool) -> Outcome:
    doomed = () if dry_run else operations
    with locks.hold_homes(home for operation in doomed for home in operation.homes):  # Not while one is being undone.
        count = 0
        with uninterrupted():
            try:
                for operation in doomed:
                    operation.discard()
                    count += 1
            finally:
                if count:
                    EFFECTS.complete(f"it pruned {counted(count, 'operation')}")
    return Outcome(dry_run, changes=[Change("remove", it.folder, f"forget `{it.command}`") for it in operations])


def kept_bytes(operation: Operation) -> int:
    return sum(entry.before.size for entry in operation.entries if entry.original)


def set_aside(operation: Operation, entry: Entry) -> Iterator[SetAside]:
    """Yield the ranges that an edit removed. Of a long range, only its start is read."""
    original = operation.folder / (entry.original or "")
    if not entry.set_aside or state_of(original).digest != entry.before.digest:
        return
    with open_text(original) as text:
        if text.start:
            text.stream.seek(0)
        position = 0
        for offset, size in entry.set_aside:
            while position < offset:
                position += len(text.stream.read(min(offset - position, CHUNK))) or offset
            data = text.stream.read(min(size, CHUNK))
            position += len(data)
            yield SetAside(entry.path, offset, size, data)


def _reversal(operation: Operation) -> list[Change]:
    moved = {entry.moved_to for entry in operation.entries}
    first = {entry.path: entry for entry in reversed(operation.entries) if entry.path not in moved}
    return [_reversed_change(entry) for entry in first.values()]


def _reversed_change(entry: Entry) -> Change:
    if entry.moved_to:
        return Change("move", entry.path, "move it back", entry.moved_to)
    if entry.before == ABSENT:
        return Change("remove", entry.path, "remove what was created")
    return Change("restore", entry.path, "restore it as it was")
