"""Turn a stored message into the parts that a person would read."""

import re
import string
from collections.abc import Iterator

import msgspec

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.transcripts.typed_text import unwrapped
from celestea_cli.formats.jsontext import parse
from celestea_cli.formats.limits import LimitError
from celestea_cli.formats.readable import readable
from celestea_cli.model import sessions
from celestea_cli.model.sessions import Part, View, Voice

_SUMMARY = "<compaction-summary"
_HOST_OPENINGS = ("<session-context", _SUMMARY)
_TASK = re.compile(
    r"(?:<subagent-context.*?\n)?## Task\n(.*?)(?:\nDo not copy or reconstruct|\n<completion-contract>|\Z)", re.DOTALL
)
_LONGEST_TITLE = 80
_HARMLESS_START = 8
_WORD_CHARACTERS = string.ascii_letters + string.digits + string.punctuation


def typed_text(message: Message) -> str | None:
    """Return what a person typed, or None if this is no message of theirs."""
    if not message.is_from_user:
        return None
    if message.origin != "user" and not message.raw_content and message.content.lstrip().startswith(_HOST_OPENINGS):
        return None  # Written before messages had an origin.
    if message.raw_content and "## Task" not in message.raw_content and (task := _TASK.match(message.content)):
        return task[1].strip()  # A sub-agent's `raw_content` is what was typed to its parent.
    typed = message.raw_content or unwrapped(message.content)
    return message.content if typed is None else typed or None


def is_summary(message: Message) -> bool:
    """Tell whether a message stands for turns that a compaction took out of the history, as older releases did."""
    return message.role == "user" and message.content.lstrip().startswith(_SUMMARY) and typed_text(message) is None


def title_from(messages: list[Message]) -> str | None:
    words = next((text for message in messages if (text := (typed_text(message) or "").strip())), "")
    line = " ".join(words[: _LONGEST_TITLE * 8].split())
    if len(line) <= _LONGEST_TITLE:
        return line or None
    # It ends between words, since a secret that is cut in two would no longer be masked.
    return f"{line[:_LONGEST_TITLE].rstrip(_WORD_CHARACTERS).rstrip() or line[:_HARMLESS_START]}…"


def shown(
    message: Message, view: View = View.STUDIO, unseen: str | None = None, stored: bytes | None = None
) -> sessions.Message:
    try:
        fields = {"role": message.role} | msgspec.json.decode(stored or gojson.encode(message))
    except (ValueError, RecursionError):  # A raw value may hold what only Go takes, such as 1e999.
        fields = {"role": message.role, "id": message.id, "content": message.content}
    return sessions.Message(fields, list(parts_of(message, view)), unseen)


def parts_of(message: Message, view: View = View.STUDIO) -> Iterator[Part]:
    thinking = message.reasoning_content or "\n".join(filter(None, (it.thinking for it in message.thinking_blocks)))
    if thinking:
        yield Part(Voice.THINKING, thinking)
    typed = typed_text(message)
    stored = typed or message.raw_content or message.content
    text = (message.provider_content or message.content) if view is View.MODEL else stored
    names = [it.attachment.name if it.attachment else "" for it in message.image_inputs] + [""] * len(message.images)
    text = "\n".join(filter(None, (text, *(f"[image: {name}]" if name else "[image]" for name in names))))
    failure = message.interrupted_turn.failure_diagnostic if message.interrupted_turn else None
    if failure:
        facts = (failure.kind, failure.status, failure.provider_id, failure.request_path, failure.trace_id)
        yield Part(Voice.SYSTEM, f"The turn failed: {', '.join(str(it) for it in facts if it)}", "Reasonix")
    if message.local_only and message.interrupted_turn and not text:
        if not failure:
            yield Part(Voice.SYSTEM, "The turn was interrupted.", "Reasonix")
    elif message.role == "tool":
        failed = message.tool_run_state == "failed" or message.content.startswith("error:")
        yield Part(Voice.RESULT, text, message.name, message.tool_call_id, failed)
    elif message.role == "assistant":
        if text or not (thinking or message.tool_calls):
            yield Part(Voice.ASSISTANT, text)
    elif typed is not None:
        yield Part(Voice.USER, text)
    else:
        yield Part(Voice.SYSTEM, text, {"system": "", "user": "host"}.get(message.role, message.role))
    for search in message.server_search:
        yield Part(Voice.CALL, search.query, "web search", search.id)
        yield Part(Voice.RESULT, "\n".join(f"{it.title} {it.url}" for it in search.results), "web search", search.id)
    for call in message.tool_calls:
        yield Part(Voice.CALL, _arguments(call.arguments), call.name, call.id)


def _arguments(text: str) -> str:
    """Return a call's arguments without their escapes, so that a search finds what they say."""
    try:
        return readable(parse(text.encode()))
    except (ValueError, LimitError):
        return text
