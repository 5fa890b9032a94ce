"""Move each session's settings from sessions.json to its TOML file, the only place where the app reads them."""

from typing import Any

from celestea_cli.apps.codelark.migrations.current_format import state
from celestea_cli.apps.codelark.migrations.current_format.agents import agent_of, prune_runtime
from celestea_cli.apps.codelark.migrations.current_format.state import (
    CHATS,
    CONFIG,
    SESSIONS,
    Accept,
    Picture,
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


def move_settings(picture: Picture, *, is_done: bool) -> None:
    """`is_done`: the app has moved them before, so the TOML files are newer than whatever the JSON holds."""
    movable = {key: found for key, session in records(picture.sessions) if (found := _movable(session))}
    if is_done:
        if left := sum(found.keys() != {_AGENT} for found in movable.values()):
            picture.notes.append(
                f"the settings of {counted(left, 'session')} stay in {SESSIONS}, since CodeLark has already made "
                "its session files, and goes by those"
            )
    elif movable:
        picture.back_up("v1", SESSIONS)
        for key, found in movable.items():
            if can_have_settings(picture, key):
                _move(picture, key, found)
        picture.record("v1", 1)


def can_have_settings(picture: Picture, key: str) -> bool:
    if not names_a_file(key):
        picture.failures.append(f"session {quoted(key)} gets no settings file, since its id is not a file name")
    return names_a_file(key)


def set_setting(picture: Picture, key: str, name: str, value: Any) -> None:
    settings = picture.settings_of(key)
    parents = [name[:end] for end, letter in enumerate(name) if letter == "."]
    for parent in parents:
        if not isinstance(value_at(settings, parent), dict | None):
            raise InputError(f"cannot use {settings_file(key)}: {parent} is not a table; run `celestea doctor`")
    if value_at(settings, name) not in (None, value):
        picture.drop(settings_file(key), name, value_at(settings, name), "the migration replaces it")
    put(settings, name, value)


def _movable(session: Record) -> Record:
    found = {old: accept(value_at(session, f"runtime.{old}")) for old, (_, accept) in _MOVES.items()}
    return {old: value for old, value in found.items() if value is not None} if agent_of(session) else {}


def _move(picture: Picture, key: str, found: Record) -> None:
    runtime = picture.sessions[key]["runtime"]
    for old, value in found.items():
        set_setting(picture, key, _MOVES[old][0], value)
        if old != _AGENT:  # Without it, the app's next start would delete a Claude session's id.
            part, name = old.split(".")
            del runtime[part][name]
    if value_at(runtime, "claude.permissionMode") is not None:
        mode = runtime["claude"].pop("permissionMode")
        picture.drop(f"session {quoted(key)}", "runtime.claude.permissionMode", mode, "CodeLark no longer has it")
    prune_runtime(picture.sessions[key], "codex", "claude", "general")


_SETTING = "session.require_mention"


def inherit_mentions(picture: Picture) -> None:
    if picture.has_applied("v2"):
        return
    if picture.config is not None and picture.chats:
        picture.back_up("v2", CONFIG, picture.config)
        picture.back_up("v2", CHATS, picture.chats)
        for key, wishes in _wishes(picture, picture.config).items():
            if can_have_settings(picture, key) and not isinstance(value_at(picture.settings_of(key), _SETTING), bool):
                picture.back_up("v2", settings_file(key), picture.settings_of(key))
                set_setting(picture, key, _SETTING, any(wishes))
                if len(wishes) > 1:
                    picture.notes.append(f"session {quoted(key)}: its channels disagree, so it requires a mention")
    picture.record("v2", 2)


def _wishes(picture: Picture, config: Record) -> dict[str, set[bool]]:
    channels = [channel for _, channel in objects_in(config, "channels")]
    wishes: dict[str, set[bool]] = {}
    for _, chat in records(picture.chats):
        kind = text_in(chat, "channelType")
        matches = [it for it in channels if it.get("id") == kind]
        matches += [it for it in channels if it.get("provider", "feishu") == kind]
        slots = chat.get("runtimeBridgeSessionIds")
        named = [chat.get("bridgeSessionId"), *(slots.values() if isinstance(slots, dict) else ())]
        for key in map(trimmed, named if matches else ()):
            if key and isinstance(picture.sessions.get(key), dict):
                wishes.setdefault(key, set()).add(value_at(matches[0], "config.require_mention") is True)
    return wishes
