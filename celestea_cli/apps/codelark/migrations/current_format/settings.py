"""Move each session's settings from sessions.json to its TOML file, the only place where the app reads them."""

from typing import Any

from celestea_cli.apps.codelark.migrations.current_format import state
from celestea_cli.apps.codelark.migrations.current_format.agents import agent_of, prune_runtime
from celestea_cli.apps.codelark.migrations.current_format.state import (
    CHATS,
    CONFIG,
    SESSIONS,
    Accept,
    HomeState,
    Record,
    flag,
    names_a_file,
    one_of,
    put,
    records,
    settings_file,
    trimmed,
    value_at,
    whole,
)
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.loose import objects_in, text_in
from celestea_cli.model.errors import InputError


def _word(accept: Accept) -> Accept:
    return lambda value: accept(trimmed(value))


_AGENT = "activeRuntime"
_MOVES: dict[str, tuple[str, Accept]] = {
    _AGENT: ("runtime.agent", _word(one_of("codex", "claude"))),
    "general.workingDirectory": ("session.workspace", trimmed),
    "general.captureLines": ("session.tmux_capture_lines", whole(1)),
    "general.autoEnter": ("session.tmux_auto_enter", flag),
    "general.echoInput": ("session.tmux_echo_input", flag),
    "codex.model": ("runtime.codex.model", trimmed),
    "codex.mode": ("runtime.codex.yolo_mode", _word(one_of("on", "off", yolo="on", normal="off", code="off"))),
    "codex.provider": ("runtime.codex.provider", _word(state.PROVIDER)),
    "codex.sandboxMode": ("runtime.codex.sandbox_mode", _word(state.SANDBOX)),
    "codex.networkAccess": ("runtime.codex.network_access", flag),
    "codex.reasoningEffort": ("runtime.codex.reasoning_effort", _word(state.CODEX_EFFORT)),
    "claude.model": ("runtime.claude.model", trimmed),
    "claude.provider": ("runtime.claude.provider", _word(state.PROVIDER)),
    "claude.reasoningEffort": ("runtime.claude.reasoning_effort", _word(state.CLAUDE_EFFORT)),
    "claude.idleTimeoutMinutes": ("runtime.claude.idle_timeout_minutes", whole(0)),
}


def move_settings(state: HomeState, *, is_done: bool) -> None:
    """`is_done`: the app has moved them before, so the TOML files are newer than whatever the JSON holds."""
    movable = {key: found for key, session in records(state.sessions) if (found := _movable(session))}
    if is_done:
        if left := sum(found.keys() != {_AGENT} for found in movable.values()):
            state.notes.append(
                f"the settings of {counted(left, 'session')} stay in {SESSIONS}, since CodeLark has already made "
                "its session files, and goes by those"
            )
    elif movable:
        state.back_up("v1", SESSIONS)
        for key, found in movable.items():
            if can_have_settings(state, key):
                _move(state, key, found)
        state.record("v1", 1)


def can_have_settings(state: HomeState, key: str) -> bool:
    if not names_a_file(key):
        state.failures.append(f"session {quoted(key)} gets no settings file, since its id is not a file name")
    return names_a_file(key)


def set_setting(state: HomeState, key: str, name: str, value: Any) -> None:
    settings = state.settings_of(key)
    parents = [name[:end] for end, letter in enumerate(name) if letter == "."]
    for parent in parents:
        if not isinstance(value_at(settings, parent), dict | None):
            raise InputError(f"cannot use {settings_file(key)}: {parent} is not a table; run `celestea doctor`")
    if value_at(settings, name) not in (None, value):
        state.drop(settings_file(key), name, value_at(settings, name), "the migration replaces it")
    put(settings, name, value)


def _movable(session: Record) -> Record:
    found = {old: accept(value_at(session, f"runtime.{old}")) for old, (_, accept) in _MOVES.items()}
    return {old: value for old, value in found.items() if value is not None} if agent_of(session) else {}


def _move(state: HomeState, key: str, found: Record) -> None:
    runtime = state.sessions[key]["runtime"]
    for old, value in found.items():
        set_setting(state, key, _MOVES[old][0], value)
        if old != _AGENT:  # Without it, the app's next start would delete a Claude session's id.
            part, name = old.split(".")
            del runtime[part][name]
    if value_at(runtime, "claude.permissionMode") is not None:
        mode = runtime["claude"].pop("permissionMode")
        state.drop(f"session {quoted(key)}", "runtime.claude.permissionMode", mode, "CodeLark no longer has it")
    prune_runtime(state.sessions[key], "codex", "claude", "general")


_SETTING = "session.require_mention"


def inherit_mentions(state: HomeState) -> None:
    if state.has_applied("v2"):
        return
    if state.config is not None and state.chats:
        state.back_up("v2", CONFIG, state.config)
        state.back_up("v2", CHATS, state.chats)
        for key, wishes in _wishes(state, state.config).items():
            if can_have_settings(state, key) and not isinstance(value_at(state.settings_of(key), _SETTING), bool):
                state.back_up("v2", settings_file(key), state.settings_of(key))
                set_setting(state, key, _SETTING, any(wishes))
                if len(wishes) > 1:
                    state.notes.append(f"session {quoted(key)}: its channels disagree, so it requires a mention")
    state.record("v2", 2)


def _wishes(state: HomeState, config: Record) -> dict[str, set[bool]]:
    channels = [channel for _, channel in objects_in(config, "channels")]
    wishes: dict[str, set[bool]] = {}
    for _, chat in records(state.chats):
        kind = text_in(chat, "channelType")
        matches = [it for it in channels if it.get("id") == kind]
        matches += [it for it in channels if it.get("provider", "feishu") == kind]
        slots = chat.get("runtimeBridgeSessionIds")
        named = [chat.get("bridgeSessionId"), *(slots.values() if isinstance(slots, dict) else ())]
        for key in map(trimmed, named if matches else ()):
            if key and isinstance(state.sessions.get(key), dict):
                wishes.setdefault(key, set()).add(value_at(matches[0], "config.require_mention") is True)
    return wishes
