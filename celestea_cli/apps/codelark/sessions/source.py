"""CodeLark's bridge sessions, for the commands that list, show, search and export them."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.codelark.layout import is_history
from celestea_cli.apps.codelark.sessions.discovery import NO_MESSAGES, find_sessions, stored_session
from celestea_cli.apps.codelark.sessions.history import _array, _lines, files_beside
from celestea_cli.apps.session_source import SessionSource
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Item, Session, Skipped, Status, View, Workspace


class CodeLarkSessions(SessionSource):
    def find(self, home: Home) -> list[Session | Skipped]:
        sessions, skipped = home.once(find_sessions)
        return [*sessions, *skipped]

    def at(self, home: Home, path: Path) -> list[Session]:
        if is_history(path) and path.is_file():
            return [stored_session(path.stem, files_beside(path), path.parent.parent.parent)]
        return []

    def describe(self, home: Home, session: Session) -> Session:
        items = self.read(home, session, View.STUDIO)
        if session.status is Status.ACTIVE and any(isinstance(item, Skipped) for item in items):
            return replace(session, status=Status.DAMAGED)
        return session

    def read(self, home: Home, session: Session, view: View) -> Iterator[Item]:
        for file in self.plain_files(home, session):
            yield from _array(file) if file.suffix == ".json" else _lines(file)

    def plain_files(self, home: Home, session: Session) -> list[Path]:
        return [] if session.format == NO_MESSAGES else files_beside(session.path)

    def places(self, home: Home, session: Session) -> list[Path]:
        return self.plain_files(home, session)

    def workspaces(self, home: Home) -> list[Workspace]:
        names = dict.fromkeys(session.workspace for session in home.once(find_sessions)[0])
        return [Workspace(app=home.app.id, name=name, path=_folder(name), registered=True) for name in names if name]


def _folder(name: str) -> Path | None:
    path = Path(os.path.expanduser(name) if name.partition("/")[0] == "~" else name)
    return path if path.is_absolute() else None


SESSION_SOURCE = CodeLarkSessions()
