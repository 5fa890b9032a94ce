"""Report the conflict copies of message files that hold messages of their own."""

from collections import Counter
from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.codelark.sessions.discovery import conflict_copies, find_sessions
from celestea_cli.apps.codelark.sessions.source import SESSION_SOURCE
from celestea_cli.common.words import counted
from celestea_cli.model import generic_rules
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding
from celestea_cli.model.sessions import Message, Session, Status, View


def check_conflict_copies(context: CheckContext) -> Iterator[Finding]:
    home = context.home
    sessions = {session.id: session for session in home.once(find_sessions)[0]}

    def said(session: Session) -> Counter[tuple[object, ...]]:
        messages = (it for it in SESSION_SOURCE.read(home, session, View.STUDIO) if isinstance(it, Message))
        return Counter((*message.parts, str(message.fields.get("timestamp"))) for message in messages)

    for copy, original in conflict_copies(home).items():
        held, listed = said(sessions[copy]), (it for it in sessions.values() if it.status is Status.ACTIVE)
        if (own := (held - said(sessions[original])).total()) and not any(held <= said(it) for it in listed):
            message = f"this conflict copy holds {counted(own, 'message')} that the session {original} lacks"
            hint = "stop the bridge, then bring them back with " + Command("sessions restore", original)
            yield generic_rules.CONFLICT_COPY.at(sessions[copy].path, message, hint=hint)


CONFLICT_COPIES = Check(check_conflict_copies, per="home")
