"""CodeLark's bridge sessions, for the commands that list, show, search and export them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from celestea_cli.apps.codelark.layout import HISTORY_SUFFIXES, is_history
from celestea_cli.apps.codelark.sessions.discovery import NO_MESSAGES, find_sessions, stored_session
from celestea_cli.apps.session_source import SessionSource
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import Encoding, open_text
from celestea_cli.formats.jsonl import read_records
from celestea_cli.formats.loose import text_in
from celestea_cli.formats.readable import readable
from celestea_cli.formats.schema import Schema
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Item, Message, Part, Session, Skipped, View, Voice, Workspace

_VOICES = {"user": Voice.USER, "assistant": Voice.ASSISTANT, "system": Voice.SYSTEM}
_NO_MESSAGE = "is not a message with a role and content"


def files_beside(path: Path) -> list[Path]:
    """Return both files of the history that this one is part of, as far as they exist."""
    return [file for file in map(path.with_suffix, HISTORY_SUFFIXES) if os.path.lexists(file)]


def _array(path: Path) -> Iterator[Message | Skipped]:
    document = read_document(path)
    if document.fault:
        yield Skipped(path, document.fault.reason, line=document.fault.line)
    elif not isinstance(document.value, list):
        yield Skipped(path, "it holds no array of messages")
    else:
        for number, value in enumerate(document.value, 1):
            yield _message(value) or Skipped(path, f"item {number} {_NO_MESSAGE}")


def _lines(path: Path) -> Iterator[Message | Skipped]:
    gaps: list[Skipped] = []
    for number, value in read_records(path, _row_shape(), gaps.append):
        yield from gaps
        gaps.clear()
        yield _message(value) or Skipped(path, f"the line {_NO_MESSAGE}", line=number)
    yield from gaps


def has_unread_lines(log: Path) -> bool:
    return any(isinstance(item, Skipped) for item in _lines(log))


@cache
def _row_shape() -> Schema:
    return Schema({"type": "object", "required": ["role", "content"]})


def _message(value: Any) -> Message | None:
    if not isinstance(value, dict) or "content" not in value or not (role := text_in(value, "role")):
        return None
    text = readable(value["content"])
    return Message(value, [Part(_VOICES[role], text) if role in _VOICES else Part(Voice.SYSTEM, text, role)])


class CodeLarkSessions(SessionSource):
    def find(self, home: Home) -> list[Session | Skipped]:
        sessions, skipped = home.once(find_sessions)
        return [*sessions, *skipped]

    def at(self, home: Home, path: Path) -> list[Session]:
        if is_history(path) and os.path.isfile(path):
            return [stored_session(path.stem, files_beside(path), path.parent.parent.parent)]
        return []

    def is_damaged(self, home: Home, session: Session) -> bool:
        has_gap = any(isinstance(item, Skipped) for item in self.read(home, session, View.STUDIO))
        return has_gap or not all(map(_is_plain_utf8, self.plain_files(home, session)))

    def headings(self, home: Home, session: Session) -> dict[str, str | None]:
        return {"title": session.title, "error": session.details.get("error")}

    def aliases(self, session: Session) -> set[str]:
        chats = (address["chat"] for address in session.details.get("chats", ()))
        return set(filter(None, (session.details.get("thread_id"), *chats)))

    def effort(self, session: Session) -> int:
        return 0

    def read(self, home: Home, session: Session, view: View) -> Iterator[Item]:
        for file in self.plain_files(home, session):
            yield from _array(file) if file.suffix == ".json" else _lines(file)

    def plain_files(self, home: Home, session: Session) -> list[Path]:
        return [] if session.format == NO_MESSAGES else files_beside(session.path)

    def workspaces(self, home: Home) -> list[Workspace]:
        names = dict.fromkeys(session.workspace for session in home.once(find_sessions)[0])
        return [Workspace(app=home.app.id, name=name, path=_folder(name), registered=True) for name in names if name]


def _is_plain_utf8(path: Path) -> bool:
    with suppress(OSError), open_text(path) as text:
        return text.encoding is Encoding.UTF8
    return False


def _folder(name: str) -> Path | None:
    path = Path(os.path.expanduser(name) if Path(name).parts[:1] == ("~",) else name)
    return path if path.is_absolute() else None


SESSION_SOURCE = CodeLarkSessions()
