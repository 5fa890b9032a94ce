"""Point to the conversations that the app does not list and that nothing else holds."""

from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.reasonix.formats.folders import Place
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript, readable_schema
from celestea_cli.apps.reasonix.layout import BACKUP, EVENT_LOG, log_of
from celestea_cli.apps.reasonix.sessions.discovery import asides_in
from celestea_cli.apps.reasonix.sessions.keepers import keeper_of
from celestea_cli.apps.reasonix.sessions.visibility import ASIDE_REASONS
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Rule, Severity

UNLISTED = Rule(
    id="state/unlisted-conversation",
    severity=Severity.NOTE,
    summary="A Reasonix conversation is on disk in a form that the app does not list",
    what="It is the cache of a deleted session, a file of 0.x, or a backup whose transcript is gone. It is a warning "
    "if part of it, or of a conflict copy of an event log, cannot be read.",
    effect="Reasonix neither shows nor migrates it, and it may be the last copy.",
    remedy="`celestea sessions show PATH` prints it, and `celestea sessions rescue PATH` makes a session of it.",
    hint="keep it as an ordinary session with " + Command("sessions rescue", "SESSION"),
)

# A conflict copy with turns of its own has another rule.
_NOT_ASKED_FOR = (Place.TRASH, Place.SUBAGENT, Place.ARCHIVE, Place.CONFLICT_COPY)


def check_asides(context: CheckContext) -> Iterator[Finding]:
    for aside in asides_in(context.home):
        path, message = aside.path, ASIDE_REASONS[aside.place]
        hint = "to have it in the app, run " + Command("sessions rescue", path)
        flaws = read_transcript(path).flaws if _has_no_check(path) else []
        if keeper_of(context.home, path):
            continue
        if flaws:
            message += f"; part of it cannot be read: {flaws[0].reason}"
            yield UNLISTED.at(path, message, hint=hint, severity=Severity.WARNING, line=flaws[0].line)
        elif aside.place not in _NOT_ASKED_FOR:
            yield UNLISTED.at(path, message, hint=hint)


def _has_no_check(path: Path) -> bool:
    """Tell whether the checks of transcripts and their logs, which can also repair, pass over a file."""
    return path.name.endswith(BACKUP) or (
        log_of(path) == path and not (path.name.endswith(EVENT_LOG) and readable_schema(path))
    )


CHECK_ASIDES = Check(check_asides, per="home")
