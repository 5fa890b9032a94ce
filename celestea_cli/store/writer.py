"""Carry out plans. One Writer is one command, and at most one operation in the journal."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from msgspec import Struct

from celestea_cli.model.errors import CommandError
from celestea_cli.model.guards import Guard
from celestea_cli.model.plan import Change, Plan, Step, StepError, change_of
from celestea_cli.store import atomic, locks
from celestea_cli.store.guarding import Sentry
from celestea_cli.store.journal import Operation, Status, new_operation, read_operations
from celestea_cli.store.reverting import revert
from celestea_cli.store.scratch import Scratch, sweep
from celestea_cli.store.staging import Staged, Stager, confirm_unchanged, touched_paths


class WriteError(CommandError):
    code = "write-failed"


class Request(Struct, frozen=True, kw_only=True):
    command: str
    homes: Sequence[Path]
    confined: bool = False
    """Nothing outside `homes` may change."""
    dry_run: bool = False
    force: bool = False

    def require_within_reach(self, paths: Iterable[Path]) -> None:
        homes = [home.resolve() for home in self.homes]
        for path in paths if self.confined else ():
            if not any(path.is_relative_to(home) for home in homes):
                raise CommandError(f"{path} lies outside the home that was named, so nothing was changed")


class Outcome(Struct):
    dry_run: bool
    operation: str | None = None
    changes: list[Change] = []
    notes: list[str] = []
    failures: list[str] = []
    previews: list[Step] = []
    """In a dry run, the steps that were not taken."""


class Writer:
    def __init__(self, request: Request) -> None:
        self.outcome = Outcome(request.dry_run)
        self.operation = new_operation(request.command, request.homes)
        self.sentry = Sentry(force=request.force)
        self._request = request

    def holding(self, guards: Iterable[Guard]) -> AbstractContextManager[None]:
        """To read and plan inside the app's own lock. A dry run takes none."""
        return nullcontext() if self._request.dry_run else self.sentry.holding(guards)

    def apply(self, plan: Plan) -> dict[Path, str]:
        """Returns why each folder that could not be published failed. Any other failure raises."""
        self.outcome.notes += plan.notes
        self.outcome.failures += plan.failures
        paths = [path for step in plan.steps for path in touched_paths(step)]
        self._request.require_within_reach(paths)
        if self._request.dry_run or not plan.steps:
            self.outcome.previews += plan.steps
            self.outcome.changes += map(change_of, plan.steps)
            return {}
        with self.sentry.holding(plan.guards):
            self.sentry.confirm(paths)
            staged, failed = self._stage(plan, paths)
            self.sentry.confirm(paths)
            self._install(staged)
        return failed

    def _stage(self, plan: Plan, paths: list[Path]) -> tuple[list[Staged], dict[Path, str]]:
        for step in plan.steps:
            confirm_unchanged(step)
        self.operation.guards = list(dict.fromkeys([*self.operation.guards, *self.sentry.guards]))
        scratch = Scratch(self.operation, paths)
        self.operation.save()
        stager = Stager(self.operation, scratch, plan.folder_mode)
        staged: list[Staged] = []
        failed: dict[Path, str] = {}
        for step in plan.steps:
            try:
                staged += stager.stage(step)
            except StepError as error:
                failed[step.path] = str(error)
        return staged, failed

    def _install(self, staged: list[Staged]) -> None:
        operation, count = self.operation, len(self.operation.entries)
        entries = [entry for item in staged for entry in item.entries]
        changes = [change_of(item.step) for item in staged if item.step]
        operation.entries += entries
        operation.changes += changes
        try:
            operation.save()  # Also flushes the journal's folder, and with it the names of the originals.
            self.sentry.confirm(())
            for item in staged:
                if item.step:
                    confirm_unchanged(item.step)
                count += len(item.entries)
                item.install()
        finally:
            del operation.entries[count:]  # What was never touched has no say in taking the rest back.
        for folder in {entry.path.parent for entry in entries}:
            atomic.sync_folder(folder)
        sweep(operation)
        self.outcome.changes += changes


@contextmanager
def exclusive_access(request: Request) -> Iterator[list[Operation]]:
    """Keep other celesteas out of the homes, and settle what was interrupted there. Gives what it settled."""
    with ExitStack() as stack:
        for home in sorted({home.resolve() for home in request.homes}):
            stack.enter_context(locks.hold_home(home))
        operations, problems = read_operations(only_unfinished=True)
        if problems:
            raise problems[0]
        interrupted = [operation for operation in operations if operation.concerns(request.homes)]
        for operation in interrupted:
            request.require_within_reach(entry.path for entry in operation.entries)
            with ExitStack() as others:
                for home in {it.resolve() for it in operation.homes} - {it.resolve() for it in request.homes}:
                    others.enter_context(locks.hold_home(home))
                revert(operation, Sentry(force=request.force))
        yield interrupted


@contextmanager
def writing(request: Request) -> Iterator[Writer]:
    """Read and plan inside this block. If it is left by an exception, all that was applied is taken back."""
    writer = Writer(request)
    if request.dry_run:
        yield writer
        return
    with exclusive_access(request) as settled:
        writer.outcome.notes += (f"first took back the interrupted `{operation.command}`" for operation in settled)
        try:
            yield writer
            _finish(writer)
        except BaseException as error:
            is_restored = _take_back(writer)
            if isinstance(error, OSError):
                raise write_error(error, is_restored=is_restored) from None
            raise


def write_error(error: OSError, *, is_restored: bool) -> WriteError:
    where = f" ({error.filename})" if error.filename else ""
    result = "nothing was changed" if is_restored else "nothing is lost, and the next writing command settles it"
    return WriteError(f"cannot write: {error.strerror or error}{where}; {result}")


def _finish(writer: Writer) -> None:
    operation = writer.operation
    if operation.entries:
        operation.status = Status.DONE
        operation.save()
        writer.outcome.operation = operation.id
    else:
        operation.discard()


def _take_back(writer: Writer) -> bool:
    operation = writer.operation
    operation.status = Status.APPLYING
    with suppress(OSError, CommandError):
        if not operation.entries:
            operation.guards = []  # Nothing was touched, so nothing needs guarding.
        revert(operation, writer.sentry)
        return True
    return False
