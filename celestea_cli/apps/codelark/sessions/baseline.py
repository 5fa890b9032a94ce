"""What a baseline remembers of a bridge session."""

import os
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.codelark.sessions.discovery import survey
from celestea_cli.apps.codelark.sessions.history import SUFFIXES
from celestea_cli.apps.session_source import SessionMark, SessionTracker
from celestea_cli.formats.documents import read_document
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Status


class CodeLarkTracker(SessionTracker):
    def marks(self, home: Home) -> Iterator[SessionMark]:
        """Messages that `sessions.json` does not list are lost to the app. It deletes hidden sessions by itself."""
        data = home.path / "data"
        listed = read_document(data / "sessions.json").fields
        for session in home.once(survey)[0]:
            is_hidden = session.status is Status.HIDDEN
            if session.id in listed or not is_hidden:
                path = os.path.join(data, "messages", _file_name(session.id))
                yield SessionMark(path, session.id, session.bytes, disposable=is_hidden)

    def owner(self, file: Path) -> Path | None:
        is_history = file.parent.name == "messages" and file.suffix in SUFFIXES
        return file.with_suffix(".jsonl") if is_history else None


def _file_name(session_id: str) -> str:
    """For a path that is only ever shown and compared."""
    return f"{session_id}.jsonl".replace("/", "_").replace("\0", "_")


SESSION_TRACKER = CodeLarkTracker()
