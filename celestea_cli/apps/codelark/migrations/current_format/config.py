"""Turn config.json and config.env into config.toml. Settings are held flat, by their dotted TOML names."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from celestea_cli.apps.codelark.formats import fields
from celestea_cli.apps.codelark.formats.fields import (
    DEFAULT_CHANNEL,
    Accept,
    Record,
    flag,
    leaves,
    one_of,
    put,
    trimmed,
    value_at,
)
from celestea_cli.apps.codelark.layout import V1_ENV, V1_JSON
from celestea_cli.apps.codelark.migrations.current_format.state import HomeState
from celestea_cli.common.words import counted
from celestea_cli.formats.limits import MAX_EXACT_INTEGER

ENV_PREFIX = "CODELARK_"

_DECIMAL = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_TRUTH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


class Field(Struct, frozen=True):
    """A setting's TOML name and its old names. `json` and `env` each list those, the preferred one first."""

    toml: str
    json: str
    env: str
    accept: Accept
    default: Any = None


def text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _name(value: Any) -> str | None:
    return text(value) or None


def _truth(value: Any) -> bool | None:
    return _TRUTH.get((trimmed(value) or "").lower(), flag(value))


def _number(least: int) -> Accept:
    def accept(value: Any) -> int | None:
        if value is None or isinstance(value, str):
            digits = trimmed(value) or "0"
            value = float(digits) if _DECIMAL.fullmatch(digits) else None
        return int(value) if type(value) in (int, float) and least <= value <= MAX_EXACT_INTEGER else None

    return accept


def _list(value: Any) -> list[str] | None:
    if isinstance(value, str):
        return [item for item in map(trimmed, value.split(",")) if item]
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else None


def _site(value: Any) -> str | None:
    site = (trimmed(value) or "").rstrip("/").lower()
    if site == "lark" or "open.larksuite.com" in site:
        return "lark"
    return "feishu" if site == "feishu" or "open.feishu.cn" in site else None


_YOLO = one_of("on", "off", yolo="on", normal="off")

# Their JSON names are under `runtime`.
SETTINGS = (
    Field("runtime.agent", "provider", "RUNTIME", one_of("codex", "claude", "kimi")),
    Field("runtime.codex.model", "codex.model codex.defaultModel", "CODEX_MODEL CODEX_DEFAULT_MODEL", text),
    Field("runtime.codex.yolo_mode", "codex.mode codex.defaultMode", "CODEX_YOLO_MODE CODEX_DEFAULT_MODE", _YOLO),
    Field(
        "runtime.codex.provider",
        "bridgeControl.defaultCodexProvider",
        "CODEX_PROVIDER DEFAULT_CODEX_PROVIDER",
        fields.PROVIDER,
    ),
    Field("runtime.codex.skip_git_repo_check", "codex.skipGitRepoCheck", "CODEX_SKIP_GIT_REPO_CHECK", _truth),
    Field("runtime.codex.sandbox_mode", "codex.sandboxMode", "CODEX_SANDBOX_MODE", fields.SANDBOX),
    Field("runtime.codex.network_access", "codex.networkAccess", "CODEX_NETWORK_ACCESS", _truth),
    Field("runtime.codex.reasoning_effort", "codex.reasoningEffort", "CODEX_REASONING_EFFORT", fields.CODEX_EFFORT),
    Field("runtime.claude.model", "claude.model claude.defaultModel", "CLAUDE_MODEL CLAUDE_DEFAULT_MODEL", text),
    Field("runtime.claude.yolo_mode", "claude.yoloMode", "CLAUDE_YOLO_MODE", _YOLO),
    Field("runtime.claude.provider", "claude.provider", "CLAUDE_PROVIDER", fields.PROVIDER),
    Field("runtime.claude.executable", "claude.executable", "CLAUDE_EXECUTABLE", one_of("claude", "ccr")),
    Field("runtime.claude.reasoning_effort", "claude.reasoningEffort", "CLAUDE_REASONING_EFFORT", fields.CLAUDE_EFFORT),
    Field(
        "runtime.claude.idle_timeout_minutes", "claude.idleTimeoutMinutes", "CLAUDE_IDLE_TIMEOUT_MINUTES", _number(0)
    ),
    Field("runtime.kimi.model", "kimi.model kimi.defaultModel", "KIMI_MODEL KIMI_DEFAULT_MODEL", text),
    Field("runtime.kimi.provider", "kimi.provider", "KIMI_PROVIDER", one_of("tmux")),
    Field("bridge.default_workspace", "bridge.defaultWorkspaceRoot", "DEFAULT_WORKSPACE_ROOT", text),
    Field("bridge.ui_allow_lan", "bridge.uiAllowLan", "UI_ALLOW_LAN", _truth),
    Field("bridge.ui_access_token", "bridge.uiAccessToken", "UI_ACCESS_TOKEN", text),
)
# These were global, and now belong to the first channel.
NUMBERS = (
    Field("config.history_message_limit", "bridge.historyMessageLimit", "HISTORY_MESSAGE_LIMIT", _number(1), 8),
    Field(
        "config.stream_status_idle_start_seconds",
        "bridge.streamStatusIdleStartSeconds",
        "STREAM_STATUS_IDLE_START_SECONDS",
        _number(0),
        0,
    ),
    Field(
        "config.stream_status_check_interval_seconds",
        "bridge.streamStatusCheckIntervalSeconds",
        "STREAM_STATUS_CHECK_INTERVAL_SECONDS",
        _number(1),
        5,
    ),
)
CHANNEL = (
    Field("id", "id", "", _name, DEFAULT_CHANNEL),
    Field("alias", "alias", "", _name, "飞书"),
    Field("provider", "provider", "", text, "feishu"),
    Field("enabled", "enabled", "", _truth, False),
    Field("enabled", "", "ENABLED_CHANNELS", lambda value: "feishu" in (_list(value) or ()), False),
    Field("config.app_id", "config.appId", "FEISHU_APP_ID", text, ""),
    Field("config.app_secret", "config.appSecret", "FEISHU_APP_SECRET", text, ""),
    Field("config.site", "config.site", "FEISHU_SITE FEISHU_DOMAIN", _site, "feishu"),
    Field("config.allowed_users", "config.allowedUsers", "FEISHU_ALLOWED_USERS", _list, []),
    Field("config.streaming_enabled", "config.streamingEnabled", "FEISHU_STREAMING_ENABLED", _truth, True),
    Field(
        "config.feedback_markdown_enabled",
        "config.feedbackMarkdownEnabled",
        "FEISHU_COMMAND_MARKDOWN_ENABLED",
        _truth,
        True,
    ),
    Field("config.require_mention", "config.requireMention", "FEISHU_REQUIRE_MENTION", _truth, False),
    Field("config.group_authorized", "config.groupAuthorized", "", _truth, False),
)
CREDENTIALS = ("config.app_id", "config.app_secret", "bridge.ui_access_token")
_VARIABLE = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_CHANNEL_DEFAULTS = {field.toml: field.default for field in (*NUMBERS, *CHANNEL)}


class _Source:
    """Old settings by name. Each is taken out as it is used, so the rest is what gets dropped."""

    def __init__(self, state: HomeState, file: str, settings: Record) -> None:
        self._state = state
        self._file = file
        self._rest = settings

    def has_any(self, fields: Iterable[Field]) -> bool:
        return any(self._names(field, ENV_PREFIX) for field in fields)

    def take(self, fields: Iterable[Field], prefix: str) -> Record:
        return {field.toml: value for field in fields if (value := self._take(field, prefix)) is not None}

    def _names(self, field: Field, prefix: str) -> list[str]:
        names = (field.env if self._file == V1_ENV else field.json).split()
        return [prefix + name for name in names if prefix + name in self._rest]

    def _take(self, field: Field, prefix: str) -> Any:
        found = {name: self._rest.pop(name) for name in self._names(field, prefix)}
        if not found:
            return None
        is_model = field.toml.endswith(".model")
        given = (value for value in found.values() if (isinstance(value, str) if is_model else value is not None))
        result = field.accept(next(given, None))
        for name, value in found.items():
            if result is None or field.accept(value) != result:
                self._state.drop(self._file, name, value, "not valid" if result is None else "another name sets it")
            elif isinstance(value, list) and value != result:
                self._state.drop(self._file, name, [item for item in value if item not in result], "not text")
        return result

    def drop_rest(self, why: str = "config.toml has no place for it") -> None:
        """Report the settings that were not taken. Only names are given, since an unknown one may be a secret."""
        names = [name for name in self._rest if self._file == V1_JSON or _VARIABLE.fullmatch(name)]
        if len(names) < len(self._rest):
            names.append(counted(len(self._rest) - len(names), "other line"))
        if names:
            self._state.notes.append(f"{self._file}: dropped {', '.join(names)} ({why})")


def convert_config(state: HomeState) -> None:
    old, state.v1 = state.v1, None
    if old is None:
        return
    settings: Record = {"schema_version": 2}
    channels: list[Record] = []
    if old.json is not None:
        state.back_up("v1", V1_JSON)
        _apply_json(state, old.json, settings, channels)
    if old.env is not None:
        state.back_up("v1", V1_ENV)
        source = _Source(state, V1_ENV, _parse_env(old.env))
        if old.env_is_older:
            source.drop_rest(f"the file is older than {V1_JSON}, so CodeLark ignores it")
        else:
            _apply_env(state, source, settings, channels)
    state.config = _nested(settings) | ({"channels": list(map(_nested, channels))} if channels else {})
    state.record("v1", 1)


def _apply_json(state: HomeState, document: Record, settings: Record, channels: list[Record]) -> None:
    rest = {name: value for name, value in document.items() if name != "schemaVersion"}
    entries = rest.pop("channels") if isinstance(rest.get("channels"), list) else []
    for number, entry in enumerate(entries):
        name = f"channels[{number}]"
        channel = _Source(state, V1_JSON, _flat({name: entry}))
        if value_at(entry, "provider") == "feishu":
            channels.append(_CHANNEL_DEFAULTS | channel.take(CHANNEL, f"{name}."))
            channel.drop_rest()
        else:
            channel.drop_rest("only feishu channels remain")
    source = _Source(state, V1_JSON, _flat(rest))
    settings |= source.take(SETTINGS, "runtime.")
    if numbers := source.take(NUMBERS, "runtime."):
        if not channels:
            channels.append({"id": DEFAULT_CHANNEL, "provider": "feishu"})
        channels[0] |= numbers
    source.drop_rest()


def _apply_env(state: HomeState, source: _Source, settings: Record, channels: list[Record]) -> None:
    """Lay config.env over the settings.

    Only what the file sets counts. The app also applies its defaults, which wipes the channel of config.json.
    """
    _override(state, settings, source.take(SETTINGS, ENV_PREFIX), {})
    if source.has_any(CHANNEL):
        channel = next((known for known in channels if known["id"] == DEFAULT_CHANNEL), None)
        if channel is None:
            channels.append(channel := {})
        channel |= _CHANNEL_DEFAULTS | channel
        _override(state, channel, source.take((*NUMBERS, *CHANNEL), ENV_PREFIX), _CHANNEL_DEFAULTS)
    source.drop_rest()


def _override(state: HomeState, settings: Record, newer: Record, defaults: Record) -> None:
    for name, value in newer.items():
        if name in CREDENTIALS and settings.get(name) and not trimmed(value):
            state.notes.append(f"{V1_ENV}: its blank {name} does not replace that of {V1_JSON}")
            continue
        if settings.get(name, value) not in (value, defaults.get(name)):
            state.drop(V1_JSON, name, settings[name], f"{V1_ENV} overrides it")
        settings[name] = value


def _parse_env(text: str) -> Record:
    variables = {}
    for line in filter(None, map(trimmed, text.split("\n"))):
        name, equals, rest = line.removeprefix("export ").partition("=")
        if equals and not line.startswith("#"):
            value = trimmed(rest) or ""
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            variables[trimmed(name) or ""] = value[1:-1] if is_quoted else value
    return variables


def _flat(record: Record) -> Record:
    return {".".join(keys): value for keys, value in leaves(record)}


def _nested(settings: Record) -> Record:
    document: Record = {}
    for name, value in settings.items():
        put(document, name, value)
    return document
