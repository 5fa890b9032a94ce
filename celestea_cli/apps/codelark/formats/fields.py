"""The fields of CodeLark's sessions and chats, old and new, and the values that it accepts in them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from celestea_cli.formats.jsontext import JS_WHITESPACE
from celestea_cli.formats.limits import MAX_EXACT_INTEGER
from celestea_cli.formats.loose import text_in, value_under

Record = dict[str, Any]
Accept = Callable[[Any], Any]
"""It returns the usable form of a value, or None if it has none."""


def trimmed(value: Any) -> str | None:
    return value.strip(JS_WHITESPACE) or None if isinstance(value, str) else None


def flag(value: Any) -> bool | None:
    return value if isinstance(value, bool) else None


def whole(least: int) -> Accept:
    def accept(value: Any) -> int | None:
        is_in_range = type(value) in (int, float) and least <= value <= MAX_EXACT_INTEGER
        return int(value) if is_in_range and value == int(value) else None

    return accept


def one_of(*words: str, **renamed: str) -> Accept:
    meanings = {word: word for word in words} | renamed
    return lambda value: meanings.get(value) if isinstance(value, str) else None


PROVIDER = one_of("sdk", "pty", "tmux")
SANDBOX = one_of("read-only", "workspace-write", "danger-full-access")
CODEX_EFFORT = one_of("minimal", "low", "medium", "high", "xhigh")
CLAUDE_EFFORT = one_of("low", "medium", "high", "xhigh", "max")


def value_at(record: Any, path: str) -> Any:
    return value_under(record, *path.split("."))


def put(record: Record, path: str, value: Any) -> None:
    *parents, last = path.split(".")
    for key in parents:
        record = record.setdefault(key, {})
    record[last] = value


def leaves(record: Record, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value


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

OWN_AGENT = "the session's own agent"
# Old field: the object under `runtime` that takes it, its name there, and what is usable.
SESSION_MOVES: dict[str, tuple[str, str, Accept]] = {
    **dict.fromkeys(THREAD_FIELDS, ("codex", "threadId", trimmed)),
    "codex_title": ("codex", "title", trimmed),
    "preferred_mode": ("codex", "mode", trimmed),
    "codex_provider": ("codex", "provider", trimmed),
    "codex_sandbox_mode": ("codex", "sandboxMode", trimmed),
    "codex_network_access": ("codex", "networkAccess", flag),
    "reasoning_effort": ("codex", "reasoningEffort", trimmed),
    "model": (OWN_AGENT, "model", trimmed),
    "working_directory": ("general", "workingDirectory", trimmed),
    "system_prompt": ("general", "systemPrompt", trimmed),
    "tmux_session_name": ("general", "tmuxSessionName", trimmed),
    "tmux_capture_lines": ("general", "captureLines", whole(1)),
    "tmux_auto_enter": ("general", "autoEnter", flag),
    "tmux_echo_input": ("general", "echoInput", flag),
}
RETIRED_ON_SESSIONS = frozenset((*SESSION_MOVES, *ORIGIN_FIELDS))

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
