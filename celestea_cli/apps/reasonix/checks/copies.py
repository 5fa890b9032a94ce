"""Report conflict copies that hold turns of their own, and damaged sessions whose place another has taken."""

from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.reasonix.formats.folders import bases_by_path, read_layout
from celestea_cli.apps.reasonix.layout import OWN_FILES, RESCUED, transcript_of
from celestea_cli.apps.reasonix.sessions.conflict_copies import conflict_copies
from celestea_cli.apps.reasonix.sessions.keepers import keeper_of
from celestea_cli.apps.reasonix.sessions.restore import SESSION_RESTORER
from celestea_cli.apps.session_restorer import Standing
from celestea_cli.common.words import counted
from celestea_cli.manifest.home import Home
from celestea_cli.model import generic_rules
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Rule, Severity
from celestea_cli.model.turns import History, holds_all, lost_from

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
    originals = context.home.once(conflict_copies)
    copies = list(SESSION_RESTORER.copies(context.home)) if originals else []
    sessions = {it.session.path: it for it in reversed(copies) if it.standing is not Standing.CONFLICT}
    for copy in (it for it in copies if it.standing is Standing.CONFLICT and it.session.path in originals):
        original, turns = sessions.get(originals[copy.session.path]), SESSION_RESTORER.read(copy).turns
        history = SESSION_RESTORER.read(original) if original else History([])
        # A fork that holds the turns does not give them to a session that is merely behind its copy.
        is_behind = holds_all(turns, history.turns)
        holders = (it for it in sessions.values() if it.name.startswith(RESCUED) or not is_behind)
        own = lost_from(history, turns)
        if own and not any(holds_all(SESSION_RESTORER.read(it).turns, turns) for it in holders):
            message = f"this conflict copy holds {counted(len(own), 'turn')} that the session lacks"
            hint = "quit the app, then run " + Command("sessions restore", (original or copy).session.id)
            yield generic_rules.CONFLICT_COPY.at(copy.session.path, message, hint=hint)


def superseded_note(home: Home, file: Path) -> Finding | None:
    """Return the note that stands in for the faults of a file, if another session has taken the place of its own."""
    layout, session = home.once(read_layout), file.parent if file.name in OWN_FILES else transcript_of(file)
    is_session = session in layout.v5 or session in home.once(bases_by_path)
    if is_session and (keeper := keeper_of(home, session)):
        return SUPERSEDED.at(session, f"it is damaged, but {keeper.name} holds all that is readable of it")
    return None


CONFLICT_COPIES = Check(check_conflict_copies, per="home")
