"""The agents that CodeLark bridges to, and the fields that older releases kept on sessions and chats."""

from collections.abc import Mapping
from typing import Any

from celestea_cli.formats.loose import text_in

DEFAULT_CHANNEL = "feishu-default"
DEFAULT_AGENT = "codex"
OTHER_AGENTS = ("claude", "kimi", "cursor", "zcode")
AGENTS = (DEFAULT_AGENT, *OTHER_AGENTS)

# The app takes the first that is usable as the thread.
THREAD_FIELDS = (
    "codex_thread_id",
    "desktop_thread_id",
    "desktopThreadId",
    "sdk_session_id",
    "sdkSessionId",
    "thread_id",
    "threadId",
)
ORIGIN_FIELDS = ("thread_origin", "threadOrigin")

RETIRED_ON_SESSIONS = frozenset((
    *THREAD_FIELDS,
    *ORIGIN_FIELDS,
    *("working_directory", "system_prompt", "model", "preferred_mode", "reasoning_effort"),
    *("codex_title", "codex_provider", "codex_sandbox_mode", "codex_network_access"),
    *("tmux_session_name", "tmux_capture_lines", "tmux_auto_enter", "tmux_echo_input"),
))  # fmt: skip
CHAT_THREAD_FIELDS = (THREAD_FIELDS[0], "codexThreadId", *THREAD_FIELDS[1:])
BINDING_FIELDS = (*CHAT_THREAD_FIELDS, *ORIGIN_FIELDS, "active", "chatDisplayName", "workingDirectory", "model", "mode")
RETIRED_LINKS = ("codepilotSessionId", "codepilot_session_id", "bridge_session_id")
RETIRED_ON_CHATS = frozenset((*BINDING_FIELDS, *RETIRED_LINKS))


def address_of(chat: Mapping[str, Any]) -> tuple[str, str]:
    """Return the channel and the chat in it, which at most one record should name."""
    return text_in(chat, "channelType"), text_in(chat, "chatId")


def slots_of(chat: Mapping[str, Any]) -> dict[str, Any]:
    """Return the session that a chat remembers for each agent."""
    slots = chat.get("runtimeBridgeSessionIds")
    return slots if isinstance(slots, dict) else {}
