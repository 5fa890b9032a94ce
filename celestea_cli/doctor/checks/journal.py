"""The check of our own journal: an operation that was cut off, or that could not be undone."""

from collections.abc import Iterator

from celestea_cli.manifest.home import Home
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Finding
from celestea_cli.store.journal import Operation, Status, read_operations
from celestea_cli.store.proofs import has_sound_original


def check_journal(home: Home, *, with_records: bool) -> Iterator[Finding]:
    """Check the operations on a home. A damaged record names no home, so only one home of a run reports those."""
    if not home.is_whole:
        return
    try:
        operations, problems = read_operations()
    except OSError:  # Another user's state folder, as under `sudo -u`, says nothing of this home.
        return
    if with_records:
        for problem in problems:
            yield generic_rules.JOURNAL_DAMAGED.at(problem.record, f"the record {problem.problem}")
    for operation in operations:
        if not operation.concerns(home.folders) or operation.is_running:
            continue
        if operation.is_unfinished:
            message = f"`{operation.command}` was interrupted, so some files may be changed and others not"
            yield generic_rules.UNFINISHED.at(home.path, message, subject=operation.id)
        elif operation.status is not Status.UNDONE:
            yield from _check_originals(operation)


def _check_originals(operation: Operation) -> Iterator[Finding]:
    for entry in operation.entries:
        if not entry.original:
            continue
        try:
            problem = None if has_sound_original(operation, entry) else "is missing or damaged"
        except OSError as error:
            problem = f"cannot be read ({error.strerror})"
        if problem and operation.folder.exists():  # It may just have been pruned.
            message = f"the original of {entry.path} {problem}, so `{operation.command}` cannot be undone"
            yield generic_rules.JOURNAL_DAMAGED.at(operation.folder / entry.original, message)
