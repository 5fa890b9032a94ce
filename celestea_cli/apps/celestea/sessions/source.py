"""Celestea's sessions, for the commands that list, show, search and export them."""

import os
from collections.abc import Iterable, Iterator
from glob import glob
from itertools import count, islice
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.celestea.layout import (
    COMPRESSION_NAME,
    LOG_NAME,
    META_NAME,
    PRECOMPACT_NAME,
    history_files,
    is_history_name,
    read_layout,
)
from celestea_cli.apps.celestea.sessions.discovery import APP, loose_session, sessions_in, title_from
from celestea_cli.apps.celestea.sessions.rows import Row, has_damage, read_rows, refused_rows
from celestea_cli.apps.session_source import SessionSource
from celestea_cli.formats.documents import fault_of, read_document
from celestea_cli.formats.jsontext import parse
from celestea_cli.formats.loose import objects_in, text_in
from celestea_cli.formats.readable import readable
from celestea_cli.formats.schema import Schema
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Item, Marker, Message, Part, Session, Skipped, Status, View, Voice, Workspace
from celestea_cli.model.turns import History

_LINES_TO_RECOGNISE = 5
_SMALL_FILE = 4096
_COMPACTED = f"a compaction removed it; it is kept in {PRECOMPACT_NAME}"
_COMPRESSED = "compression.json has Celestea send summaries in place of some of these turns"


class CelesteaSessions(SessionSource):
    labels = b"- image budget_ms"

    def find(self, home: Home) -> Iterator[Session | Skipped]:
        layout = home.once(read_layout)
        yield from sessions_in(layout)
        yield from (Skipped(path, f"the folder cannot be listed: {why}") for path, why in layout.unreadable.items())
        if not layout.knows_workspaces and (registry := home.locate("celestea.workspaces")):
            fault = layout.registry.fault or "it holds no list of workspaces"
            yield Skipped(registry, f"{fault}, so sessions inside project folders cannot be found")

    def at(self, home: Home, path: Path) -> list[Session]:
        if path.is_dir():
            return [loose_session(path)] if glob(f"{LOG_NAME}*", root_dir=path) else []
        if is_history_name(path.name):
            return [loose_session(path.parent)]
        first = islice(read_rows([path], _schema(home)), _LINES_TO_RECOGNISE)
        return [loose_session(path)] if path.is_file() and any(isinstance(row, Row) for row in first) else []

    def describe(self, home: Home, session: Session) -> Session:
        meta = read_document(session.path / META_NAME).fields
        title = text_in(meta, "title") or title_from(session.path.name)
        mode = "execution" if meta.get("mode") == "execution" else "standard"  # The app ignores any other.
        details = session.details | {"mode": mode, "prompt": text_in(meta, "prompt") or None}
        return replace(session, title=title, model=text_in(meta, "model") or None, details=details)

    def is_damaged(self, home: Home, session: Session) -> bool:
        try:
            files = _files(session)
            return not files or has_damage(files, _schema(home))
        except OSError:
            return True

    def effort(self, session: Session) -> int:
        return _SMALL_FILE

    def read(self, home: Home, session: Session, view: View) -> Iterator[Item]:
        from celestea_cli.apps.celestea.sessions.engine import model_view
        from celestea_cli.apps.celestea.sessions.studio import studio_view

        rows: Iterable[Row | Skipped]
        try:
            rows = read_rows(_files(session), _schema(home))
        except OSError as error:
            rows = [Skipped(session.path, fault_of(error).reason)]
        if view is View.STUDIO:
            yield from studio_view(rows)
            return
        if objects_in(read_document(session.path / COMPRESSION_NAME).fields, "blocks"):
            yield Marker(_COMPRESSED)
        yield from model_view(rows, _schema(home))

    def history(self, home: Home, session: Session) -> History:
        from celestea_cli.apps.celestea.sessions.turns import read_history

        try:
            return read_history(_files(session), _schema(home))
        except OSError as error:
            return History([], [Skipped(session.path, fault_of(error).reason)])

    def read_with_compacted(self, home: Home, session: Session) -> Iterator[Item]:
        from celestea_cli.apps.celestea.sessions.studio import studio_view
        from celestea_cli.apps.celestea.sessions.turns import removed_rows

        removed: dict[int, list[bytes]] = {}
        if os.path.lexists(backup := session.path / PRECOMPACT_NAME):
            earlier = self.history(home, loose_session(backup))
            removed = removed_rows(self.history(home, session).turns, earlier.turns)
            yield from earlier.skipped

        def removed_at(position: int) -> Iterator[Message]:
            items = studio_view(Row(parse(text), _COMPACTED) for text in removed.pop(position, ()))
            return (item for item in items if isinstance(item, Message))

        positions = count()
        for item in self.read(home, session, View.STUDIO):
            if removed and isinstance(item, Message):
                yield from removed_at(next(positions))
            yield item
        for position in sorted(removed):
            yield from removed_at(position)

    def earlier(self, home: Home, session: Session) -> Iterator[Message | Skipped]:
        from celestea_cli.apps.celestea.sessions.studio import studio_view

        backup = session.path / PRECOMPACT_NAME
        if not os.path.lexists(backup):
            return
        kept = {hash(tuple(item.parts)) for item in self.read(home, session, View.STUDIO) if isinstance(item, Message)}
        for item in studio_view(read_rows([backup], _schema(home))):
            if isinstance(item, Skipped):
                yield item
            elif isinstance(item, Message) and hash(tuple(item.parts)) not in kept:
                yield replace(item, unseen=_COMPACTED)

    def refused(self, home: Home, session: Session) -> Iterator[Message]:
        for row, reason in refused_rows(self.plain_files(home, session) or (), _schema(home)):
            yield Message({}, [Part(Voice.SYSTEM, readable(row), "refused row")], reason)

    def plain_files(self, home: Home, session: Session) -> list[Path] | None:
        try:
            files = _files(session)
        except OSError:
            return None  # Reading it will say what is wrong.
        backup = os.path.join(session.path, PRECOMPACT_NAME)  # Far cheaper than a `Path`.
        return [*files, Path(backup)] if os.path.lexists(backup) else files

    def cost(self, home: Home, session: Session) -> str | None:
        if session.workspace is None:
            return None
        from celestea_cli.apps.celestea.ledger.source import session_cost

        name = session.path.name
        if session.status is Status.TRASHED:  # Deleting adds a time to the name that the ledger knows.
            name = title_from(name)
        return session_cost(home, f"{session.workspace}/{name}")

    def workspaces(self, home: Home) -> list[Workspace]:
        known = dict.fromkeys((workspace.name, workspace.project) for workspace in home.once(read_layout).workspaces)
        return [Workspace(app=APP, name=name, path=path, registered=path is not None) for name, path in known]


def _schema(home: Home) -> Schema:
    return schema_of(home.app.file("celestea.session-log"))


def _files(session: Session) -> list[Path]:
    return [session.path] if os.path.isfile(session.path) else history_files(session.path)


SESSION_SOURCE = CelesteaSessions()
