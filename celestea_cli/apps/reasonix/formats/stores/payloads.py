"""What each kind of event carries, and what the app requires of it."""

from typing import Any

from msgspec import Raw, Struct

from celestea_cli.apps.reasonix.formats.gojson import NO_RAW, GoStruct
from celestea_cli.apps.reasonix.formats.message import Message

_TURN_ENDINGS = ("completed", "interrupted", "failed", "recovery_required", "unknown", "protocol_failed")


class Payload(GoStruct, kw_only=True, rename="camel"):
    def is_complete(self) -> bool:
        return True


class Provenance(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """The source that a session was converted or forked from."""

    path: str = ""
    size: int | None = None  # So that 0 is written, as the app writes it.
    sha256: str = ""
    version: str = ""
    legacy_head_id: str = ""


class OneMessage(Payload, kw_only=True):
    message: Message

    def is_complete(self) -> bool:
        return bool(self.message.id)


class Retraction(Payload, kw_only=True):
    message_ids: tuple[str, ...] = ()
    reason: str = ""

    def is_complete(self) -> bool:
        return bool(self.message_ids) and _are_distinct_and_trimmed(self.message_ids)


class Messages(Payload, kw_only=True):
    messages: tuple[Message, ...] | None = None
    source_sequences: tuple[int, ...] = ()

    def is_complete(self) -> bool:
        return self.messages is not None


class Replacement(Messages, kw_only=True):
    reason: str = ""


class Compaction(Messages, kw_only=True):
    trigger: str = ""


class LegacyImport(Messages, kw_only=True):
    source: Provenance | None = None
    goal: Raw = NO_RAW
    model_ref: str = ""
    model_identity: str = ""

    def is_complete(self) -> bool:
        return True


class Title(Payload, kw_only=True):
    title: str = ""


class Config(Payload, kw_only=True):
    model_identity: str = ""
    model_ref: str = ""

    def is_complete(self) -> bool:
        return bool(self.model_ref.strip())


class TurnEnd(Payload, kw_only=True):
    status: str = ""

    def is_complete(self) -> bool:
        return self.status in _TURN_ENDINGS


class Named(Payload, kw_only=True):
    id: str = ""

    def is_complete(self) -> bool:
        return bool(self.id)


class Attempt(Named, kw_only=True):
    action: str = ""
    message_id: str = ""
    attempt: int = 0
    max: int = 0
    reason: str = ""

    def is_complete(self) -> bool:
        return bool(self.id) and self.action in ("begin", "discard", "commit")


class Step(Named, kw_only=True):
    status: str = ""


class Tool(Named, kw_only=True, forbid_unknown_fields=False):
    """The payload of a tool event. Its many display keys are not checked."""

    name: str = ""


class Todo(GoStruct, kw_only=True):
    content: str = ""
    status: str = ""


class Todos(Payload, kw_only=True):
    todos: tuple[Todo, ...] = ()

    def is_complete(self) -> bool:
        known = all(todo.status in ("pending", "in_progress", "completed") for todo in self.todos)
        return known and _are_distinct_and_trimmed(tuple(todo.content for todo in self.todos))


class Interaction(Named, kw_only=True):
    state: str = ""
    tool_call_id: str = ""
    kind: str = ""
    session_id: str = ""
    head_id: str = ""
    turn_id: str = ""
    runtime_epoch: Any = None


class Resolution(Named, kw_only=True):
    state: str = ""

    def is_complete(self) -> bool:
        return bool(self.id) and self.state in ("answered", "rejected", "cancelled", "unavailable")


class AnyObject(Payload, kw_only=True, forbid_unknown_fields=False):
    pass


# None for a payload that is not looked at.
PAYLOADS: dict[str, type[Payload] | None] = {
    "message/complete": OneMessage,
    "message/upsert": OneMessage,
    "message/retract": Retraction,
    "history/replace": Replacement,
    "legacy/import": LegacyImport,
    "model/context-replace": Replacement,
    "compaction": Compaction,
    "session/title": Title,
    "session/config": Config,
    "turn/start": None,
    "turn/end": TurnEnd,
    "assistant/attempt": Attempt,
    "step/start": Step,
    "step/end": Step,
    "tool/start": Tool,
    "tool/call": Tool,
    "tool/result": Tool,
    "todo/write": Todos,
    "interaction/created": Interaction,
    "interaction/resolved": Resolution,
    "runtime/recovery": AnyObject,
    "plan/state": AnyObject,
    "goal/state": AnyObject,
    "diagnostic": None,
    "submission/accepted": None,
    # Written by releases after 1.38.11. Neither changes the history.
    "session/permission-preset": None,
    "model/image-isolation": None,
}


def _are_distinct_and_trimmed(texts: tuple[str, ...]) -> bool:
    return len(set(texts)) == len(texts) and all(text and text == text.strip() for text in texts)
