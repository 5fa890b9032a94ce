"""Every bridge session of a home. Files are found by listing folders, so an id is never made into a path to read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from celestea_cli.apps.codelark import layout
from celestea_cli.apps.codelark.formats.fields import AGENTS, DEFAULT_AGENT, THREAD_FIELDS, address_of, slots_of
from celestea_cli.common.conflict_copies import originals_among
from celestea_cli.common.folders import Unreadable, list_folder
from celestea_cli.common.times import iso_moment, moment_at
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.encoding import Encoding
from celestea_cli.formats.loose import objects_by_key, text_in, value_under
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Session, Skipped, Status

Fields = Mapping[str, Any]

NO_MESSAGES = "none"
"""The format of a session that has no message file."""


def find_sessions(home: Home) -> tuple[list[Session], list[Skipped]]:
    skipped: list[Skipped] = []
    root = home.path
    store = _read(root / layout.SESSIONS, skipped)
    bound, remembering = defaultdict(list), defaultdict(list)
    for chat in chats_in_use(*(_read(root / name, skipped).fields for name in (layout.CHATS, layout.BINDINGS))):
        current, slots = text_in(chat, "bridgeSessionId"), slots_of(chat)
        bound[current].append(chat)
        for past in {text_in(slots, agent) for agent in slots} - {current}:  # It returns to these with their agent.
            remembering[past].append(chat)
    histories = _files_by_id(root / layout.MESSAGES, layout.HISTORY_SUFFIXES, skipped)
    settings_files = _files_by_id(root / layout.SESSION_SETTINGS, (".toml",), skipped)
    sessions = []
    for name in {**store.fields, **histories}:
        record = _table(store.fields, name)
        settings = _read(settings_files[name][0], skipped).fields if name in settings_files else {}
        stored = stored_session(name, histories.get(name, []), root)
        status, reason = _visibility(name, store)
        described = _described(stored, record, settings, bound[name], remembering[name])
        sessions.append(replace(described, status=status, hidden_reason=reason))
    return sessions, skipped


def conflict_copies(home: Home) -> dict[str, str]:
    """Map the name of each conflict copy of a message file to its session's id."""
    sessions, listed = home.once(find_sessions)[0], read_document(home.path / layout.SESSIONS).fields
    originals = originals_among({session.id for session in sessions})
    return {copy: original for copy, original in originals.items() if copy not in listed}


def stored_session(name: str, files: list[Path], root: Path) -> Session:
    """Describe a session by its message files alone."""
    stamps = [stamp for stamp in map(stamp_if_reachable, files) if stamp]
    return Session(
        app="codelark",
        id=name,
        format="+".join(file.suffix[1:] for file in files) or NO_MESSAGES,
        path=files[-1] if files else root / layout.SESSIONS,
        bytes=sum(stamp.size for stamp in stamps),
        updated=moment_at(max(stamp.mtime for stamp in stamps)) if stamps else None,
    )


def chats_in_use(chats: Fields, bindings: Fields) -> list[Fields]:
    """Return the chat records that count. An old binding does while it is active and no chat has taken its place."""
    current = objects_by_key(chats).values()
    taken = {address_of(chat) for chat in current}
    active = [binding for binding in objects_by_key(bindings).values() if binding.get("active") is True]
    return [*current, *(binding for binding in active if address_of(binding) not in taken)]


def _described(
    stored: Session, record: Fields, settings: Fields, bound: list[Fields], remembering: list[Fields]
) -> Session:
    agent = _agent(record, settings)
    own, chat = _table(record, "runtime", agent), next(iter(bound), {})
    threads = [(own, "sessionId")]
    if agent == "codex":
        threads = [(own, "threadId"), *((holder, key) for holder in (record, chat) for key in THREAD_FIELDS)]
    return replace(
        stored,
        updated=_updated_at(record) or stored.updated,
        title=_first((record, "name"), (own, "title"), (record, "codex_title"), (chat, "chatDisplayName")),
        workspace=_first(
            (_table(settings, "session"), "workspace"),
            (_table(record, "runtime", "general"), "workingDirectory"),
            (record, "working_directory"),
            (own, "cwd"),
            (chat, "workingDirectory"),
        ),
        model=_first((_table(settings, "runtime", agent), "model"), (own, "model"), (record, "model"), (chat, "model")),
        details={
            "agent": agent if record or _table(settings, "runtime").get("agent") == agent else None,
            "mode": _first((_table(settings, "runtime", agent), "mode"), (own, "mode")),
            "thread_id": _first(*threads),
            "chats": _addresses(bound),
            "remembered_by": _addresses(remembering),
            "error": _first((record, "health_reason"))
            if record.get("health_status") in ("failed", "aborted")
            else None,
        },
    )


def _updated_at(record: Fields) -> datetime | None:
    for key in ("updated_at", "created_at"):
        moment = iso_moment(record.get(key))
        if moment and 1970 <= moment.year < 9999:  # Beyond these, a change of time zone can overflow.
            return moment.astimezone(UTC)
    return None


def _agent(record: Fields, settings: Fields) -> str:
    """Return a session's agent. Where the app dropped `activeRuntime`, its sole table or its settings tell."""
    runtime = _table(record, "runtime")
    present = [agent for agent in AGENTS if agent in runtime]
    sole = present[0] if len(present) == 1 else None
    return _first((runtime, "activeRuntime")) or sole or _first((_table(settings, "runtime"), "agent")) or DEFAULT_AGENT


def _addresses(chats: Iterable[Fields]) -> list[dict[str, str]]:
    return [{"channel": channel, "chat": chat} for channel, chat in dict.fromkeys(map(address_of, chats))]


def _table(fields: Fields, *keys: str) -> Fields:
    return table if isinstance(table := value_under(fields, *keys), dict) else {}


def _first(*sources: tuple[Fields, str]) -> str | None:
    return next(filter(None, (text_in(fields, key).strip() for fields, key in sources)), None)


def _visibility(name: str, store: Document) -> tuple[Status, str | None]:
    if trouble := _trouble(store):
        return Status.DAMAGED, f"CodeLark cannot read sessions.json ({trouble})"
    if store.fields and store.encoding is not Encoding.UTF8:
        return Status.DAMAGED, "CodeLark cannot read sessions.json (it is not plain UTF-8 without a BOM)"
    if name not in store.fields:
        return Status.HIDDEN, "sessions.json does not exist" if store.is_missing else "sessions.json does not list it"
    if not isinstance(record := store.fields[name], dict):
        return Status.DAMAGED, "its entry in sessions.json is not an object"
    if record.get("hidden") is True:
        kind = "a draft that is " if record.get("session_type") == "draft" else ""
        return Status.HIDDEN, f"it is {kind}marked hidden in sessions.json"
    return Status.ACTIVE, None


def _trouble(document: Document) -> str | None:
    if document.fault:
        return None if document.is_missing else str(document.fault)
    return None if isinstance(document.value, dict) else "it holds no object"


def _read(path: Path, skipped: list[Skipped]) -> Document:
    document = read_document(path, path.suffix[1:])
    if trouble := _trouble(document):
        skipped.append(Skipped(path, trouble))
    return document


def _files_by_id(folder: Path, suffixes: tuple[str, ...], skipped: list[Skipped]) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = defaultdict(list)
    unreadable: Unreadable = {}
    for path in map(Path, list_folder(folder, unreadable)):
        if path.suffix in suffixes and not path.name.startswith("."):
            files[path.stem].append(path)
    skipped += (Skipped(path, why) for path, why in unreadable.items())
    return files
