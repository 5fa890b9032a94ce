"""Carry out plans. One Writer is one command, and at most one operation in the journal."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.model.advice import Command
from celestea_cli.model.errors import BusyError, CommandError, ExitStatus
from celestea_cli.model.guards import Guard
from celestea_cli.model.plan import Change, Plan, StepError, change_of
from celestea_cli.store import atomic, locks
from celestea_cli.store.atomic import TEMP_PREFIX, uninterrupted
from celestea_cli.store.effects import EFFECTS
from celestea_cli.store.guards import GuardHolder
from celestea_cli.store.journal import Operation, Status, new_operation, read_operations
from celestea_cli.store.paths import containment, locator, touched_paths
from celestea_cli.store.rehearsal import Preview, Rehearsal
from celestea_cli.store.scratch import Scratch, sweep
from celestea_cli.store.steps import Staged, Stager, confirm_unchanged
from celestea_cli.store.undo import rehearse, revert

_UNSETTLED = "Some changes were already made; nothing is lost, and the next writing command settles it"


class WriteError(CommandError):
    code = "write-failed"


class UnfinishedError(CommandError):
    """A write failed with some of its changes made, which statuses 3 and 4 would deny."""

    status = ExitStatus.FINDINGS
    code = "unfinished"


class Request(Struct, frozen=True, kw_only=True):
    command: str
    homes: Sequence[Path]
    confined: bool = False
    """Nothing outside `homes` may change."""
    dry_run: bool = False
    force: bool = False

    def require_within_reach(self, paths: Iterable[Path]) -> None:
        if not self.confined:
            return
        home_of, locate = containment({home.resolve() for home in self.homes}), locator()
        for path in map(locate, paths):
            if not home_of(path):
                raise CommandError(f"{path} lies outside the home that was named, so nothing was changed")

    def guard_holder(self) -> GuardHolder:
        return GuardHolder(force=self.force, within=self.homes if self.confined else None)


class Outcome(Struct):
    dry_run: bool
    operation: str | None = None
    changes: list[Change] = []
    notes: list[str] = []
    failures: list[str] = []
    previews: list[Preview] = []
    """In a dry run, the steps that were not taken."""


class Writer:
    def __init__(self, request: Request) -> None:
        self.outcome = Outcome(request.dry_run)
        self.operation = new_operation(request.command, request.homes)
        self.guard_holder = request.guard_holder()
        self.rehearsal = Rehearsal()
        self._request = request

    def holding(self, guards: Iterable[Guard]) -> AbstractContextManager[None]:
        """Hold the app's own lock while reading and planning. A dry run takes none."""
        return nullcontext() if self._request.dry_run else self.guard_holder.holding(guards)

    def apply(self, plan: Plan) -> dict[Path, str]:
        """Carry out a plan, and return why each folder that could not be published failed. Any other failure raises."""
        self.outcome.notes += plan.notes
        self.outcome.failures += plan.failures
        places = touched_paths(plan.steps)
        paths = [path for place in places for path in place]
        self._request.require_within_reach(paths)
        if self._request.dry_run or not plan.steps:
            self.outcome.previews += self.rehearsal.take(plan, places)
            self.outcome.changes += map(change_of, plan.steps)
            return {}
        with self.guard_holder.holding(plan.guards, paths):
            self.guard_holder.confirm(paths)
            staged, failed = self._stage(plan, places)
            self.guard_holder.confirm(paths)
            self._install(staged)
        return failed

    def _stage(self, plan: Plan, places: list[list[Path]]) -> tuple[list[Staged], dict[Path, str]]:
        for step in plan.steps:
            confirm_unchanged(step)
        self.operation.guards = list(dict.fromkeys([*self.operation.guards, *self.guard_holder.guards]))
        scratch = Scratch(self.operation, (path for place in places for path in place))
        self.operation.save()
        unflushed: list[Path] = []
        stager = Stager(self.operation, scratch, plan.folder_mode, unflushed if len(places) >= atomic.MANY else None)
        staged: list[Staged] = []
        failed: dict[Path, str] = {}
        for step, place in zip(plan.steps, places, strict=True):
            try:
                staged += stager.stage(step, place)
            except StepError as error:
                failed[step.path] = str(error)
        atomic.sync_all(unflushed)
        return staged, failed

    def _install(self, staged: list[Staged]) -> None:
        operation, count = self.operation, len(self.operation.entries)
        number = operation.entries[-1].round + 1 if count else 0
        entries = [replace(entry, round=number) for item in staged for entry in item.entries]
        changes = [change_of(item.step) for item in staged if item.step]
        operation.entries += entries
        operation.changes += changes
        try:
            operation.save()  # Also flushes the journal's folder, and with it the names of the originals.
            self.guard_holder.confirm(())
            for item in staged:
                if item.step:
                    confirm_unchanged(item.step)
                count += len(item.entries)
                try:
                    item.install()
                except BusyError:  # It refused, and touched nothing.
                    count -= len(item.entries)
                    raise
        finally:
            del operation.entries[count:]  # What was never touched has no say in taking the rest back.
        atomic.sync_all({entry.path.parent for entry in entries})
        sweep(operation)
        self.outcome.changes += changes


@contextmanager
def exclusive_access(request: Request, homes: Sequence[Path]) -> Iterator[list[Operation]]:
    """Keep other celesteas out of the homes, and settle what was interrupted there. Gives what it settled."""
    held = {*homes, *(home for operation in _unfinished_in(homes) for home in operation.homes)}
    with locks.hold_homes(held):
        interrupted = _unfinished_in(homes)
        for operation in interrupted:
            if not held.issuperset(operation.homes):  # It began while we were taking the locks.
                raise locks.another_writer(operation.homes[0])
            request.require_within_reach(entry.path for entry in operation.entries)
            with uninterrupted():
                revert(operation, request.guard_holder())
                EFFECTS.facts.append(f"it {_settled_note(operation)}")
        yield interrupted


def rehearse_access(request: Request, homes: Sequence[Path]) -> list[Operation]:
    """Raise what `exclusive_access` would raise, and change nothing. Gives what it would settle."""
    with locks.hold_homes(homes):
        interrupted = _unfinished_in(homes)
    for operation in interrupted[:1]:  # An older one may be in conflict only until the newest is settled.
        request.require_within_reach(entry.path for entry in operation.entries)
        rehearse(operation, force=request.force)
    return interrupted


@contextmanager
def writing(request: Request, writer: Writer | None = None) -> Iterator[Writer]:
    """Give a Writer to read, plan and write with. If the block raises, all that was applied is taken back."""
    writer = writer or Writer(request)
    if request.dry_run:
        with writer.rehearsal:
            interrupted = rehearse_access(request, request.homes) if _unfinished_in(request.homes) else []
            for operation in interrupted:
                writer.rehearsal.take_back(operation)
                what = "finish undoing" if operation.status is Status.UNDOING else "take back the interrupted"
                writer.outcome.notes.append(f"would first {what} `{operation.command}`")
            yield writer
        return
    EFFECTS.is_complete = False
    try:
        with exclusive_access(request, request.homes) as settled:
            writer.outcome.notes += map(_settled_note, settled)
            try:
                yield writer
                with uninterrupted():
                    _finish(writer)
            except BaseException as error:
                with uninterrupted():
                    if not writer.outcome.operation and not _take_back(writer):
                        if isinstance(error, OSError):
                            raise write_error(error, is_restored=False) from None
                        if isinstance(error, CommandError):
                            raise UnfinishedError(str(error) + f". {_UNSETTLED}") from None
                        EFFECTS.facts.append(_UNSETTLED.lower())
                raise
    except BrokenPipeError:
        raise
    except OSError as error:
        if not writer.outcome.operation:  # Else the work is done, and only a lock's file is left behind.
            raise write_error(error, is_restored=not any(it.entries for it in _unfinished_in(request.homes))) from None


def write_error(error: OSError, *, is_restored: bool) -> CommandError:
    where = f" ({_known_place(Path(error.filename))})" if error.filename else ""
    problem = f"cannot write: {error.strerror or error}{where}"
    return WriteError(f"{problem}; nothing was changed") if is_restored else UnfinishedError(f"{problem}. {_UNSETTLED}")


def _known_place(path: Path) -> Path:
    """Return the path to name in an error. Our temporary file is gone by now, so its folder needs the attention."""
    return path.parent if path.name.startswith(TEMP_PREFIX) else path


def _unfinished_in(homes: Sequence[Path]) -> list[Operation]:
    operations, problems = read_operations(only_unfinished=True)
    if problems:
        raise problems[0]
    return [operation for operation in operations if operation.concerns(homes)]


def _settled_note(operation: Operation) -> str:
    what = "finished undoing" if operation.status is Status.UNDONE else "took back the interrupted"
    return f"first {what} `{operation.command}`"


def _finish(writer: Writer) -> None:
    operation = writer.operation
    if operation.entries:
        operation.status = Status.DONE
        operation.save()
        writer.outcome.operation = operation.id
        EFFECTS.complete("the changes were made, and " + Command("undo", operation.id) + " takes them back")
    else:
        operation.discard()


def _take_back(writer: Writer) -> bool:
    operation = writer.operation
    operation.status = Status.APPLYING
    with suppress(OSError, CommandError):
        revert(operation, writer.guard_holder)
        return True
    return not operation.entries
