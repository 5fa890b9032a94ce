"""Check whether Reasonix has a session open. Its lock files stay behind, so only a held one says anything."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from celestea_cli.apps.reasonix.formats.conversation import Flaw
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.findings import Finding, Fix, Rule, Severity
from celestea_cli.store.locks import is_flocked

SESSION_OPEN = Rule(
    id="state/session-open",
    severity=Severity.NOTE,
    summary="A Reasonix session is open",
    what="A running process holds the session's lock. If its log ends in an unfinished record, that may be a write "
    "in progress, and is not judged. A lock file that nobody holds means nothing, and is not reported.",
    effect="No other process can open the session. celestea neither repairs nor migrates it.",
    remedy="Close the session in Reasonix. If no window shows it, end the leftover Reasonix process. Deleting the "
    "lock file would let two processes write to one log.",
    hint="to repair or migrate it, close it in Reasonix first",
)


def held_lock(locks: Iterable[Path]) -> Path | None:
    for lock in filter(os.path.isfile, locks):
        with suppress(OSError):
            if is_flocked(lock):
                return lock
    return None


def check_open(locks: Iterable[Path]) -> Iterator[Finding]:
    if lock := held_lock(locks):
        yield SESSION_OPEN.at(lock, "this lock is held, so the session is open in Reasonix")


def open_tail(flaw: Flaw, fix: Fix | None) -> Finding:
    """Report the unfinished record of an open session. It keeps its fix, so that `--fix` is refused as busy."""
    message = "it ends in an unfinished record, which is passed over because Reasonix may still be writing it"
    hint = "close the session in Reasonix, then run " + DOCTOR
    return SESSION_OPEN.at(flaw.path, message, line=flaw.line, offset=flaw.offset, fix=fix, hint=hint)
