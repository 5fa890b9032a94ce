"""Put a bridge session's messages back, with its record and settings if those are gone."""

import os
import uuid
from collections.abc import Iterator, Sequence
from itertools import count, filterfalse
from pathlib import Path
from typing import Any

from celestea_cli.apps.codelark import layout
from celestea_cli.apps.codelark.sessions.discovery import chats_in_use, conflict_copies, find_sessions
from celestea_cli.apps.codelark.sessions.source import SESSION_SOURCE, has_unread_lines
from celestea_cli.apps.session_restorer import Copy, Restoration, SessionRestorer, Standing
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.json_edits import JsonEditor, encode
from celestea_cli.formats.loose import objects_by_key
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.plan import Edit, Plan, Remove, Step, StepError, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.model.turns import History, Turn, line_up, merged
from celestea_cli.store.backups import backups_of


class CodeLarkRestorer(SessionRestorer):
    def copies(self, home: Home) -> Iterator[Copy]:
        originals, store = conflict_copies(home), home.once(_store)
        for session in home.once(find_sessions)[0]:
            standing = Standing.LIVE if session.id in store.fields or store.is_broken else Standing.REMNANT
            files = tuple(SESSION_SOURCE.plain_files(home, session))
            name = originals.get(session.id, session.id)
            yield Copy(home, session, name, standing if name == session.id else Standing.CONFLICT, files)

    def read(self, copy: Copy) -> History:
        return SESSION_SOURCE.history(copy.home, copy.session)

    def was_discarded(self, home: Home, copy: Copy) -> bool:
        """Tell a deletion by its thoroughness: CodeLark removes the record, the messages and the chats together."""
        chats = chats_in_use(*(read_document(home.path / name).fields for name in (layout.CHATS, layout.BINDINGS)))
        if any(chat.get("bridgeSessionId") == copy.name for chat in chats):
            return False
        is_left = any(session.id == copy.name for session in home.once(find_sessions)[0])
        record = _saved_record(home, [copy])
        return not record or record.get("hidden") is True or not (is_left or home.once(_store).fault)

    def plan_merge(self, home: Home, target: Copy, turns: Sequence[Turn], sources: Sequence[Copy]) -> Restoration:
        return _restoration(home, target.name, turns, sources)

    def plan_new(self, home: Home, turns: Sequence[Turn], sources: Sequence[Copy], *, is_gone: bool) -> Restoration:
        if is_gone:
            for left in (it for it in home.once(find_sessions)[0] if it.id == sources[0].name):
                turns = merged(line_up(SESSION_SOURCE.history(home, left).turns, turns))  # Only its record is gone.
            return _restoration(home, sources[0].name, turns, sources)
        name = str(uuid.uuid5(uuid.NAMESPACE_OID, ascii((sources[0].name, [turn.digest for turn in turns]))))
        return Restoration(name, ()) if name in home.once(_store).fields else _restoration(home, name, turns, sources)


def _store(home: Home) -> Document:
    return read_document(home.path / layout.SESSIONS)


def _roots(home: Home, sources: Sequence[Copy]) -> list[Path]:
    """Return the homes that may have a session's record. A backup may, though it had no message to give."""
    return [*(source.home.path for source in sources), *(backup.path for backup in backups_of(home))]


def _saved_record(home: Home, sources: Sequence[Copy]) -> dict[str, Any]:
    stores = (objects_by_key(read_document(root / layout.SESSIONS).fields) for root in _roots(home, sources))
    return next((store[sources[0].name] for store in stores if sources[0].name in store), {})


def _restoration(home: Home, name: str, turns: Sequence[Turn], sources: Sequence[Copy]) -> Restoration:
    if not name or name.startswith(".") or set(name) & set("/\\:\0"):
        raise StepError(f"its id {quoted(name)} cannot be a file's name")
    rows = [row for turn in turns for row in turn.rows]
    steps = (*_messages(home.path / layout.MESSAGES, name, rows), *_record(home, name, sources))
    return Restoration(name, (Plan(steps),))


def _messages(folder: Path, name: str, rows: list[Any]) -> Iterator[Step]:
    """Yield the steps that make these the history. The app reads the older array first, so it stays only as a start."""
    array, log = (folder / f"{name}{suffix}" for suffix in layout.HISTORY_SUFFIXES)
    array_stamp, stamp, older = Stamp.of(array), Stamp.of(log), read_document(array).value
    if stamp and not os.access(log, os.R_OK):
        raise StepError(f"{log} cannot be read")
    if isinstance(older, list) and rows[: len(older)] == older:
        rows = rows[len(older) :]
    elif isinstance(older, list):
        yield Remove(array, array_stamp, why="move its messages to the log")
    if rows and stamp and has_unread_lines(log):
        names = (log.with_name(f"{log.name}.before-restore-{number}") for number in count(1))
        kept = next(filterfalse(os.path.lexists, names))
        yield Write(kept, None, log, 0o600, shown=False, why="keep the old log, which has lines that cannot be read")
    if rows:
        text = b"".join(encode(row) + b"\n" for row in rows)
        yield Write(log, stamp, text, None if stamp else 0o600, why=f"write {counted(len(rows), 'message')}")


def _record(home: Home, name: str, sources: Sequence[Copy]) -> Iterator[Step]:
    """Yield the steps that bring back a session's settings and its record, where they are gone."""
    settings = home.path / layout.settings_file(name)
    saved = (root / layout.settings_file(sources[0].name) for root in _roots(home, sources))
    if not os.path.lexists(settings) and (found := next(filter(os.path.isfile, saved), None)):
        yield Write(settings, None, found, 0o600, shown=False, why="bring back its settings")
    path = home.path / layout.SESSIONS
    stamp, store = Stamp.of(path), read_document(path)
    if name in store.fields:
        return
    if stamp and not isinstance(store.value, dict):
        raise StepError(f"{path} cannot be read, so it cannot list the session; first run " + DOCTOR)
    record, why = _saved_record(home, sources) | {"id": name}, "list the session"
    if stamp:
        yield Edit(path, stamp, (JsonEditor(store).add("", record, name),), why=why)
    else:
        yield Write(path, None, encode({name: record}, indent=2), 0o600, why=why)


SESSION_RESTORER = CodeLarkRestorer()
