"""Report conflict copies that hold turns of their own, and damaged sessions whose place another has taken."""

from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.reasonix.formats.folders import bases_by_path, read_layout
from celestea_cli.apps.reasonix.layout import OWN_FILES, transcript_of
from celestea_cli.apps.reasonix.sessions.conflict_copies import conflict_copies
from celestea_cli.apps.reasonix.sessions.discovery import ids_by_path
from celestea_cli.apps.reasonix.sessions.keepers import keeper_of
from celestea_cli.apps.reasonix.sessions.recovery_copies import unique_turns
from celestea_cli.common.words import counted
from celestea_cli.manifest.home import Home
from celestea_cli.model import generic_rules
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Rule, Severity

SUPERSEDED = Rule(
    id="state/superseded-session",
    severity=Severity.NOTE,
    summary="A damaged Reasonix session has been rescued or restored",
    what="A sound session holds every message that can be read of this one. This note stands in for its faults.",
    effect="Reasonix may still list the damaged one and refuse to open it. The migration leaves it out.",
    remedy="Go on in the sound session. The damaged one can stay, or be deleted in the app.",
    hint="it can stay",
)


def check_conflict_copies(context: CheckContext) -> Iterator[Finding]:
    copies = context.home.once(conflict_copies)
    for path, turns in unique_turns(context.home, list(copies)).items():
        if turns:
            message = f"this conflict copy of {copies[path].name} holds {counted(turns, 'turn')} that no session has"
            ids = context.home.once(ids_by_path)
            hint = "quit the app, then run " + Command("sessions restore", ids.get(copies[path]) or ids[path])
            yield generic_rules.CONFLICT_COPY.at(path, message, hint=hint)


def superseded_note(home: Home, file: Path) -> Finding | None:
    """Return the note that stands in for the faults of a file, if another session has taken the place of its own."""
    layout, session = home.once(read_layout), file.parent if file.name in OWN_FILES else transcript_of(file)
    is_session = session in layout.v5 or session in home.once(bases_by_path)
    if is_session and (keeper := keeper_of(home, session)):
        return SUPERSEDED.at(session, f"it is damaged, but {keeper.name} holds all that is readable of it")
    return None


CONFLICT_COPIES = Check(check_conflict_copies, per="home")
