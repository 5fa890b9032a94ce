"""What a baseline remembers of a bridge session."""

import os
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.codelark.layout import MESSAGES, SESSIONS, is_history
from celestea_cli.apps.codelark.sessions.discovery import find_sessions
from celestea_cli.apps.codelark.sessions.source import files_beside
from celestea_cli.apps.session_source import SessionMark, SessionTracker
from celestea_cli.formats.documents import read_document
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Status


class CodeLarkTracker(SessionTracker):
    def marks(self, home: Home) -> Iterator[SessionMark]:
        """Yield a mark for each session that the app knows.

        Messages that `sessions.json` does not list are lost to the app. It deletes hidden sessions by itself.
        """
        listed = read_document(home.path / SESSIONS).fields
        for session in home.once(find_sessions)[0]:
            is_hidden = session.status is Status.HIDDEN
            if session.id in listed or not is_hidden:
                name = f"{session.id}.jsonl".replace("/", "_").replace("\0", "_")  # Only ever shown and compared.
                path = os.path.join(home.path / MESSAGES, name)
                yield SessionMark(path, session.id, session.bytes, disposable=is_hidden)

    def owner(self, file: Path) -> Path | None:
        return file.with_suffix(".jsonl") if is_history(file) else None

    def files(self, path: Path) -> list[Path]:
        return files_beside(path)


SESSION_TRACKER = CodeLarkTracker()
