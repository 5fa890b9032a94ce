"""Every bridge session of a home. Files are found by listing folders, so an id is never made into a path to read."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.codelark.formats.fields import AGENTS, DEFAULT_AGENT, THREAD_FIELDS, address_of
from celestea_cli.apps.codelark.sessions.history import SUFFIXES
from celestea_cli.common.times import iso_moment
from celestea_cli.formats.documents import Document, fault_of, read_document
from celestea_cli.formats.encoding import Encoding
from celestea_cli.formats.loose import objects_by_key, text_in, value_under
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Session, Skipped, Status

Fields = Mapping[str, Any]


class Links(Struct):
    """The chat records that name one session."""

    bound: list[Fields] = []
    remembering: list[Fields] = []
    """Those that use another session now, and return to this one with its agent."""


class Facts(Struct, frozen=True):
    title: str | None
    workspace: str | None
    model: str | None
    details: dict[str, Any]


def links_by_session(chats: Fields, bindings: Fields) -> defaultdict[str, Links]:
    """An old binding counts while it is active and no chat record has taken its place."""
    current = objects_by_key(chats).values()
    taken = {address_of(chat) for chat in current}
    old = [it for it in objects_by_key(bindings).values() if it.get("active") is True and address_of(it) not in taken]
    links: defaultdict[str, Links] = defaultdict(Links)
    for chat in [*current, *old]:
        bound, slots = text_in(chat, "bridgeSessionId"), _table(chat, "runtimeBridgeSessionIds")
        links[bound].bound.append(chat)
        for remembered in {text_in(slots, agent) for agent in slots} - {bound}:
            links[remembered].remembering.append(chat)
    return links


def facts_of(record: Fields, settings: Fields, links: Links) -> Facts:
    agent = _agent(record, settings)
    own, chat = _table(record, "runtime", agent), next(iter(links.bound), {})
    threads = [(own, "sessionId")]
    if agent == "codex":
        threads = [(own, "threadId"), *((holder, key) for holder in (record, chat) for key in THREAD_FIELDS)]
    return Facts(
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
            "thread_id": _first(*threads),
            "chats": _addresses(links.bound),
            "remembered_by": _addresses(links.remembering),
        },
    )


def updated_at(record: Fields) -> datetime | None:
    for key in ("updated_at", "created_at"):
        moment = iso_moment(record.get(key))
        if moment and 1970 <= moment.year < 9999:  # Beyond these, a change of time zone can overflow.
            return moment.astimezone(UTC)
    return None


def _agent(record: Fields, settings: Fields) -> str:
    """The app's own migration drops `activeRuntime`, which leaves only the agent's table and the settings file."""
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


NO_MESSAGES = "none"
"""The format of a session that has no message file."""


def survey(home: Home) -> tuple[list[Session], list[Skipped]]:
    skipped: list[Skipped] = []
    data = home.path / "data"
    store = read_document(data / "sessions.json")
    if trouble := _trouble(store):
        skipped.append(Skipped(data / "sessions.json", trouble))
    links = links_by_session(_fields(data / "channel-chats.json", skipped), _fields(data / "bindings.json", skipped))
    histories = _files_by_id(data / "messages", SUFFIXES, skipped)
    settings_files = _files_by_id(home.path / "config" / "sessions", (".toml",), skipped)
    sessions = []
    for name in {**store.fields, **histories}:
        record = found if isinstance(found := store.fields.get(name), dict) else {}
        settings = _fields(settings_files[name][0], skipped) if name in settings_files else {}
        facts = facts_of(record, settings, links[name])
        stored = stored_session(name, histories.get(name, []), data)
        status, reason = _standing(name, store)
        session = replace(
            stored,
            title=facts.title,
            workspace=facts.workspace,
            model=facts.model,
            updated=updated_at(record) or stored.updated,
            status=status,
            hidden_reason=reason,
            details=facts.details,
        )
        sessions.append(session)
    return sessions, skipped


def stored_session(name: str, files: list[Path], data: Path) -> Session:
    """What the message files alone tell."""
    stamps = [stamp for stamp in map(stamp_if_reachable, files) if stamp]
    return Session(
        app="codelark",
        id=name,
        format="+".join(file.suffix[1:] for file in files) or NO_MESSAGES,
        path=files[-1] if files else data / "sessions.json",
        bytes=sum(stamp.size for stamp in stamps),
        updated=datetime.fromtimestamp(max(stamp.mtime for stamp in stamps), UTC) if stamps else None,
    )


def _standing(name: str, store: Document) -> tuple[Status, str | None]:
    if trouble := _trouble(store):
        return Status.DAMAGED, f"CodeLark cannot read sessions.json ({trouble})"
    if store.fields and store.encoding is not Encoding.UTF8:
        return Status.DAMAGED, "CodeLark cannot read sessions.json (it is not plain UTF-8 without a BOM)"
    if name not in store.fields:
        return Status.HIDDEN, "sessions.json does not exist" if store.is_missing else "sessions.json does not list it"
    if not isinstance(record := store.fields[name], dict):
        return Status.DAMAGED, "its entry in sessions.json is not an object"
    if record.get("hidden") is True:
        kind = "a draft that is " * (record.get("session_type") == "draft")
        return Status.HIDDEN, f"it is {kind}marked hidden in sessions.json"
    return Status.ACTIVE, None


def _trouble(document: Document) -> str | None:
    if document.fault:
        return None if document.is_missing else str(document.fault)
    return None if isinstance(document.value, dict) else "it holds no object"


def _fields(path: Path, skipped: list[Skipped]) -> dict[str, Any]:
    document = read_document(path, path.suffix[1:])
    if trouble := _trouble(document):
        skipped.append(Skipped(path, trouble))
    return document.fields


def _files_by_id(folder: Path, suffixes: tuple[str, ...], skipped: list[Skipped]) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = defaultdict(list)
    try:
        for path in (folder / name for name in sorted(os.listdir(folder))):
            if path.suffix in suffixes and not path.name.startswith("."):
                files[path.stem].append(path)
    except FileNotFoundError:
        pass
    except OSError as error:
        skipped.append(Skipped(folder, "it is not a folder" if folder.is_file() else fault_of(error).reason))
    return files
