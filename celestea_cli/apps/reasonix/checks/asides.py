"""Point to the conversations that the app does not list and that nothing else holds."""

from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.reasonix.formats.folders import Place
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript, readable_schema
from celestea_cli.apps.reasonix.layout import BACKUP, EVENT_LOG, log_of
from celestea_cli.apps.reasonix.sessions.asides import REASONS, asides_in
from celestea_cli.apps.reasonix.sessions.recovery_copies import unique_turns
from celestea_cli.common.words import counted
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Rule, Severity

UNLISTED = Rule(
    id="state/unlisted-conversation",
    severity=Severity.NOTE,
    summary="A Reasonix conversation is on disk in a form that the app does not list",
    what="It is the cache of a deleted session, a file of 0.x, a backup whose transcript is gone, or a sync tool's "
    "conflict copy of an event log. It is a warning if part of it cannot be read, or if a conflict copy holds turns "
    "that no session has.",
    effect="Reasonix neither shows nor migrates it, and it may be the last copy.",
    remedy="`celestea sessions show PATH` prints it, and `celestea sessions rescue PATH` makes a session of it.",
    hint="keep it as an ordinary session with " + Command("sessions rescue", "SESSION"),
)

_ON_PURPOSE = (Place.TRASH, Place.SUBAGENT, Place.ARCHIVE)


def check_asides(context: CheckContext) -> Iterator[Finding]:
    asides = asides_in(context.home)
    unique = unique_turns(context.home, [it.path for it in asides if it.place is Place.CONFLICT_COPY])
    for aside in asides:
        path, message = aside.path, REASONS[aside.place]
        hint = "to have it in the app, run " + Command("sessions rescue", path)
        if turns := unique.get(path):
            message += f"; it holds {counted(turns, 'turn')} that no session has"
        flaws = read_transcript(path).flaws if _has_no_check(path) else []
        if flaws:
            message += f"; part of it cannot be read: {flaws[0].reason}"
        if turns or flaws:
            yield UNLISTED.at(
                path, message, hint=hint, severity=Severity.WARNING, line=flaws[0].line if flaws else None
            )
        elif aside.place not in _ON_PURPOSE:
            yield UNLISTED.at(path, message, hint=hint)


def _has_no_check(path: Path) -> bool:
    """Tell whether the checks of transcripts and their logs, which can also repair, pass over a file."""
    return path.name.endswith(BACKUP) or (
        log_of(path) == path and not (path.name.endswith(EVENT_LOG) and readable_schema(path))
    )


CHECK_ASIDES = Check(check_asides, per="home")
