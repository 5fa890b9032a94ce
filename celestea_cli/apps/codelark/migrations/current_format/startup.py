"""Tidy the stores as the app does at each start: a session's agent and old fields, chat slots and the UI's names."""

from typing import Any

from celestea_cli.apps.codelark.formats.fields import (
    AGENTS,
    DEFAULT_AGENT,
    ORIGIN_FIELDS,
    OTHER_AGENTS,
    OWN_AGENT,
    SESSION_MOVES,
    THREAD_FIELDS,
    Record,
    trimmed,
    value_at,
)
from celestea_cli.apps.codelark.migrations.current_format.state import HomeState
from celestea_cli.common.words import quoted
from celestea_cli.formats.loose import objects_by_key


def agent_of(session: Any) -> str | None:
    """Return a session's agent, or None for an agent of a newer app, whose sessions are left as they are."""
    named = trimmed(value_at(session, "runtime.activeRuntime")) or DEFAULT_AGENT
    return named if named in AGENTS else None


def restore_agents(state: HomeState) -> None:
    """Restore each `activeRuntime` that the app's own migration deleted, so that no session passes for Codex's."""
    for key, session in objects_by_key(state.sessions).items():
        runtime = session.get("runtime")
        if not isinstance(runtime, dict) or trimmed(runtime.get("activeRuntime")):
            continue
        others = [agent for agent in OTHER_AGENTS if runtime.get(agent) and isinstance(runtime[agent], dict)]
        if not others:
            continue
        agent = value_at(state.settings_of(key), "runtime.agent")
        may_be_codex = runtime.get("codex") or any(trimmed(session.get(name)) for name in THREAD_FIELDS)
        if agent is None and len(others) == 1 and not may_be_codex:
            agent = others[0]
        if agent in others:
            runtime["activeRuntime"] = agent
            state.notes.append(f"session {quoted(key)}: restored activeRuntime {quoted(agent)}")


def runtime_part(state: HomeState, key: str, part: str) -> Record:
    """Return an object under a session's `runtime`, made if need be."""
    record: Record = state.sessions[key]
    for name in ("runtime", part):
        if not isinstance(record.setdefault(name, {}), dict):
            state.drop(f"session {quoted(key)}", name, record[name], "not an object")
            record[name] = {}
        record = record[name]
    return record


def prune_runtime(session: Record, *parts: str) -> None:
    runtime = session.get("runtime", {})
    for part in parts:
        if runtime.get(part) == {}:
            del runtime[part]
    if not runtime:
        session.pop("runtime", None)


def fold_sessions(state: HomeState) -> None:
    for key, session in objects_by_key(state.sessions).items():
        if agent := agent_of(session):
            _fold(state, key, session, agent)
        else:
            state.notes.append(f"session {quoted(key)} belongs to an unknown agent, and is left as it is")


def _fold(state: HomeState, key: str, session: Record, agent: str) -> None:
    old = {name: session.pop(name) for name in (*SESSION_MOVES, *ORIGIN_FIELDS) if name in session}
    if not isinstance(session.get("runtime", {}), dict):
        old["runtime"] = session.pop("runtime")
    runtime = session.get("runtime", {})
    old |= {f"runtime.{other}": runtime.pop(other) for other in AGENTS if other != agent and other in runtime}
    if dropped := {name: value for name, value in old.items() if not _move(state, key, agent, name, value)}:
        state.drop(f"session {quoted(key)}", "", dropped)
    if old:
        prune_runtime(session, agent, "general")
    if not trimmed(session.get("id")) and trimmed(key):
        session["id"] = key


def _move(state: HomeState, key: str, agent: str, field: str, value: Any) -> bool:
    """Move an old field under `runtime`, and tell whether the session has its value afterwards."""
    if field not in SESSION_MOVES:
        return False
    part, name, accept = SESSION_MOVES[field]
    usable = accept(value)
    if usable is None or (part == "codex" and agent != "codex"):
        return False
    return bool(runtime_part(state, key, agent if part == OWN_AGENT else part).setdefault(name, usable) == usable)


def adopt_threads(state: HomeState) -> None:
    """Give a Codex session with no thread the one that its chat knew. A chat that survived is asked first."""
    for chat, key, thread in sorted(state.offers, key=lambda offer: offer[0] not in state.chats):
        session = state.sessions.get(key)
        if isinstance(session, dict) and agent_of(session) == "codex":
            codex = runtime_part(state, key, "codex")
            if not trimmed(codex.get("threadId")):
                codex["threadId"] = thread
            if codex["threadId"] == thread:
                continue
        state.drop(f"chat {quoted(chat)}", "the thread id", thread, "its session has no use for it")


def fill_slots(state: HomeState) -> None:
    for key, chat in objects_by_key(state.chats).items():
        session = trimmed(chat.get("bridgeSessionId"))
        agent = session and agent_of(state.sessions.get(session))
        old = chat.get("runtimeBridgeSessionIds", {})
        if not agent or trimmed(value_at(old, agent)):
            continue
        kept = {name: old[name] for name in AGENTS if trimmed(value_at(old, name))}
        chat["runtimeBridgeSessionIds"] = kept | {agent: session}
        dropped = {name: old[name] for name in old if name not in kept} if isinstance(old, dict) else old
        if dropped:
            state.drop(f"chat {quoted(key)}", "runtimeBridgeSessionIds", dropped)


def apply_ui_names(state: HomeState) -> None:
    for selector, entry in (state.ui_names or {}).items():
        kind, _, key = selector.partition(":")
        session, name = state.sessions.get(key), trimmed(value_at(entry, "name"))
        owner = f"UI entry {quoted(selector)}"
        if kind != "session" or not isinstance(session, dict) or not name:
            state.drop(owner, "", entry, "it gives no session a name")
            continue
        if rest := {field: value for field, value in entry.items() if field != "name"}:
            state.drop(owner, "", rest)
        if session.get("name") != name:
            if session.get("name"):
                state.drop(f"session {quoted(key)}", "name", session["name"], f"the UI calls it {quoted(name)}")
            session["name"] = name
            session["updated_at"] = session.get("updated_at") or state.now
    state.ui_names = None
