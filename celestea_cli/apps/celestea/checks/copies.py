"""Report the conflict copies of a session's log that hold turns of their own."""

from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.celestea.layout import Lifecycle, read_layout
from celestea_cli.apps.celestea.sessions.discovery import is_conflict_copy, loose_session, sessions_in
from celestea_cli.apps.celestea.sessions.source import SESSION_SOURCE
from celestea_cli.common.folders import list_folder
from celestea_cli.common.words import counted
from celestea_cli.model import generic_rules
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding
from celestea_cli.model.turns import holds_all, lost_from


def check_conflict_copies(context: CheckContext) -> Iterator[Finding]:
    home = context.home
    layout = home.once(read_layout)
    for folder in (it for it in layout.sessions.values() if it.lifecycle is not Lifecycle.TRASH):
        for file in (folder.path / it.name for it in list_folder(folder.path, {}) if is_conflict_copy(it.name)):
            sessions = {it.path: it for it in sessions_in(layout) if it.workspace == folder.workspace.name}
            session, turns = sessions.pop(folder.path), SESSION_SOURCE.history(home, loose_session(file)).turns
            own = lost_from(SESSION_SOURCE.history(home, session), turns)
            # Where the two had parted, a restore put the turns into a new session.
            if own and not any(holds_all(SESSION_SOURCE.history(home, it).turns, turns) for it in sessions.values()):
                message = f"this conflict copy holds {counted(len(own), 'turn')} that the session lacks"
                hint = "quit the app, then bring them back with " + Command("sessions restore", session.id)
                yield generic_rules.CONFLICT_COPY.at(file, message, subject=session.id, hint=hint)


CONFLICT_COPIES = Check(check_conflict_copies, per="home")
