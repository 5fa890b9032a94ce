"""What is known about one bridge session, from its record, its settings file and the chats. Old fields count too."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from celestea_cli.apps.codelark.fields import AGENTS, DEFAULT_AGENT, THREAD_FIELDS, address_of
from celestea_cli.formats.loose import objects_by_key, text_in, value_under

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
        try:
            moment = datetime.fromisoformat(text_in(record, key))
        except ValueError:
            continue
        if 1970 <= moment.year < 9999:  # Beyond these, a change of time zone can overflow.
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
