"""Move each session's settings from sessions.json to its TOML file, the only place where the app reads them."""

from typing import Any

from celestea_cli.apps.codelark.formats import fields
from celestea_cli.apps.codelark.formats.fields import (
    Accept,
    Record,
    flag,
    one_of,
    put,
    slots_of,
    trimmed,
    value_at,
    whole,
)
from celestea_cli.apps.codelark.layout import CHATS, CONFIG, SESSIONS, settings_file
from celestea_cli.apps.codelark.migrations.current_format.startup import agent_of, prune_runtime
from celestea_cli.apps.codelark.migrations.current_format.state import HomeState, names_a_file
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.loose import objects_by_key, objects_in, text_in
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.errors import InputError


def _word(accept: Accept) -> Accept:
    return lambda value: accept(trimmed(value))


_AGENT = "activeRuntime"
_MENTION = "session.require_mention"
_MOVES: dict[str, tuple[str, Accept]] = {
    _AGENT: ("runtime.agent", _word(one_of("codex", "claude"))),
    "general.workingDirectory": ("session.workspace", trimmed),
    "general.captureLines": ("session.tmux_capture_lines", whole(1)),
    "general.autoEnter": ("session.tmux_auto_enter", flag),
    "general.echoInput": ("session.tmux_echo_input", flag),
    "codex.model": ("runtime.codex.model", trimmed),
    "codex.mode": ("runtime.codex.yolo_mode", _word(one_of("on", "off", yolo="on", normal="off", code="off"))),
    "codex.provider": ("runtime.codex.provider", _word(fields.PROVIDER)),
    "codex.sandboxMode": ("runtime.codex.sandbox_mode", _word(fields.SANDBOX)),
    "codex.networkAccess": ("runtime.codex.network_access", flag),
    "codex.reasoningEffort": ("runtime.codex.reasoning_effort", _word(fields.CODEX_EFFORT)),
    "claude.model": ("runtime.claude.model", trimmed),
    "claude.provider": ("runtime.claude.provider", _word(fields.PROVIDER)),
    "claude.reasoningEffort": ("runtime.claude.reasoning_effort", _word(fields.CLAUDE_EFFORT)),
    "claude.idleTimeoutMinutes": ("runtime.claude.idle_timeout_minutes", whole(0)),
}


def move_settings(state: HomeState, *, is_done: bool) -> None:
    """Move each session's settings to its TOML file.

    With `is_done`, the app has moved them before, so the TOML files are newer than whatever the JSON holds.
    """
    movable = {
        key: settings for key, session in objects_by_key(state.sessions).items() if (settings := _movable(session))
    }
    if is_done:
        if left := sum(settings.keys() != {_AGENT} for settings in movable.values()):
            state.notes.append(
                f"the settings of {counted(left, 'session')} stay in {SESSIONS}, since CodeLark has already made "
                "its session files, and goes by those"
            )
    elif movable:
        state.back_up("v1", SESSIONS)
        for key, settings in movable.items():
            if _can_have_settings(state, key):
                _move(state, key, settings)
        state.record("v1", 1)


def _can_have_settings(state: HomeState, key: str) -> bool:
    if not names_a_file(key):
        state.failures.append(f"session {quoted(key)} gets no settings file, since its id is not a file name")
    return names_a_file(key)


def _set_setting(state: HomeState, key: str, name: str, value: Any) -> None:
    settings = state.settings_of(key)
    parents = [name[:end] for end, letter in enumerate(name) if letter == "."]
    for parent in parents:
        if not isinstance(value_at(settings, parent), dict | None):
            raise InputError(f"cannot use {settings_file(key)}: {parent} is not a table; run " + DOCTOR)
    if value_at(settings, name) not in (None, value):
        state.drop(settings_file(key), name, value_at(settings, name), "the migration replaces it")
    put(settings, name, value)


def _movable(session: Record) -> Record:
    settings = {old: accept(value_at(session, f"runtime.{old}")) for old, (_, accept) in _MOVES.items()}
    return {old: value for old, value in settings.items() if value is not None} if agent_of(session) else {}


def _move(state: HomeState, key: str, settings: Record) -> None:
    runtime = state.sessions[key]["runtime"]
    for old, value in settings.items():
        _set_setting(state, key, _MOVES[old][0], value)
        if old != _AGENT:  # Without it, the app's next start would delete a Claude session's id.
            part, name = old.split(".")
            del runtime[part][name]
    if value_at(runtime, "claude.permissionMode") is not None:
        mode = runtime["claude"].pop("permissionMode")
        state.drop(f"session {quoted(key)}", "runtime.claude.permissionMode", mode, "CodeLark no longer has it")
    prune_runtime(state.sessions[key], "codex", "claude", "general")


def inherit_mentions(state: HomeState) -> None:
    if state.has_applied("v2"):
        return
    if state.config is not None and state.chats:
        state.back_up("v2", CONFIG, state.config)
        state.back_up("v2", CHATS, state.chats)
        for key, wishes in _wishes(state, state.config).items():
            if _can_have_settings(state, key) and not isinstance(value_at(state.settings_of(key), _MENTION), bool):
                state.back_up("v2", settings_file(key), state.settings_of(key))
                _set_setting(state, key, _MENTION, any(wishes))
                if len(wishes) > 1:
                    state.notes.append(f"session {quoted(key)}: its channels disagree, so it requires a mention")
    state.record("v2", 2)


def _wishes(state: HomeState, config: Record) -> dict[str, set[bool]]:
    channels = [channel for _, channel in objects_in(config, "channels")]
    wishes: dict[str, set[bool]] = {}
    for chat in objects_by_key(state.chats).values():
        kind = text_in(chat, "channelType")
        matches = [channel for channel in channels if channel.get("id") == kind]
        matches += [channel for channel in channels if channel.get("provider", "feishu") == kind]
        for key in map(trimmed, [chat.get("bridgeSessionId"), *slots_of(chat).values()]):
            if matches and key and isinstance(state.sessions.get(key), dict):
                wishes.setdefault(key, set()).add(value_at(matches[0], "config.require_mention") is True)
    return wishes
