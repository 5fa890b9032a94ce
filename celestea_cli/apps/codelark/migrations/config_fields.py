"""The settings of the first configuration format: their names in each file, and how the app coerces them."""

import re
from typing import Any

from msgspec import Struct

from celestea_cli.apps.codelark.migrations import values
from celestea_cli.apps.codelark.migrations.values import Accept, one_of, trimmed

ENV_PREFIX = "CODELARK_"

_DECIMAL = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_TRUTH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


class Field(Struct, frozen=True):
    """`json` and `env` each hold the old names, the preferred one first."""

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
    return _TRUTH.get((trimmed(value) or "").lower(), values.flag(value))


def _number(least: int) -> Accept:
    def accept(value: Any) -> int | None:
        if value is None or isinstance(value, str):
            digits = trimmed(value) or "0"
            value = float(digits) if _DECIMAL.fullmatch(digits) else None
        return int(value) if type(value) in (int, float) and least <= value <= values.LARGEST_INTEGER else None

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


def _names_feishu(value: Any) -> bool:
    return "feishu" in (_list(value) or ())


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
        values.PROVIDER,
    ),
    Field("runtime.codex.skip_git_repo_check", "codex.skipGitRepoCheck", "CODEX_SKIP_GIT_REPO_CHECK", _truth),
    Field("runtime.codex.sandbox_mode", "codex.sandboxMode", "CODEX_SANDBOX_MODE", values.SANDBOX),
    Field("runtime.codex.network_access", "codex.networkAccess", "CODEX_NETWORK_ACCESS", _truth),
    Field("runtime.codex.reasoning_effort", "codex.reasoningEffort", "CODEX_REASONING_EFFORT", values.CODEX_EFFORT),
    Field("runtime.claude.model", "claude.model claude.defaultModel", "CLAUDE_MODEL CLAUDE_DEFAULT_MODEL", text),
    Field("runtime.claude.yolo_mode", "claude.yoloMode", "CLAUDE_YOLO_MODE", _YOLO),
    Field("runtime.claude.provider", "claude.provider", "CLAUDE_PROVIDER", values.PROVIDER),
    Field("runtime.claude.executable", "claude.executable", "CLAUDE_EXECUTABLE", one_of("claude", "ccr")),
    Field("runtime.claude.reasoning_effort", "claude.reasoningEffort", "CLAUDE_REASONING_EFFORT", values.CLAUDE_EFFORT),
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
DEFAULT_CHANNEL = "feishu-default"
CHANNEL = (
    Field("id", "id", "", _name, DEFAULT_CHANNEL),
    Field("alias", "alias", "", _name, "飞书"),
    Field("provider", "provider", "", text, "feishu"),
    Field("enabled", "enabled", "", _truth, False),
    Field("enabled", "", "ENABLED_CHANNELS", _names_feishu, False),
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
