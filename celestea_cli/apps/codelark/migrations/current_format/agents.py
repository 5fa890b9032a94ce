"""Which agent a session belongs to, and the objects under its `runtime`."""

from typing import Any

from celestea_cli.apps.codelark.formats.fields import AGENTS, DEFAULT_AGENT, OTHER_AGENTS, THREAD_FIELDS
from celestea_cli.apps.codelark.formats.values import Record, trimmed, value_at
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
