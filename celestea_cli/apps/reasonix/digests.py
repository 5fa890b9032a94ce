"""When two histories are the same: by the app's digest, and by its looser comparison."""

import hashlib
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from celestea_cli.apps.reasonix import gojson
from celestea_cli.apps.reasonix.message import Message

_SEEN_BY_THE_MODEL = (
    *("role", "id", "images", "image_inputs", "thinking_blocks", "responses_items", "tool_call_id", "name"),
    *("reasoning_content", "reasoning_id", "reasoning_status", "reasoning_signature", "reasoning_state"),
    "final_readiness_recovery",
)


def hash_of(*parts: str) -> str:
    """SHA-256 of the parts with a NUL between them, as the app derives its keys and ids."""
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()


def identity(message: Message) -> bytes:
    return gojson.encode(replace(message, id="", created_at=0))


def content_digest(messages: Iterable[Message]) -> str:
    digest = hashlib.sha256()
    for message in messages:
        digest.update(identity(message))
        digest.update(b"\n")
    return digest.hexdigest()


def comparable(message: Message) -> Message:
    """Without what is only local. The id counts."""
    return Message(
        **{name: getattr(message, name) for name in _SEEN_BY_THE_MODEL},
        content=message.provider_content or message.content,
        tool_calls=tuple(replace(call, tool_recovery=None, write_intents=()) for call in message.tool_calls),
        server_search=tuple(replace(search, sources_status="") for search in message.server_search),
    )


def comparable_history(messages: Iterable[Message], *, with_ids: bool = True) -> tuple[bytes, ...]:
    """A short hash for each message, so that many histories can be compared without holding them."""
    forms = (comparable(message) for message in messages if not message.local_only)
    return tuple(hashlib.sha256(gojson.encode(form) if with_ids else identity(form)).digest()[:16] for form in forms)


def is_prefix(shorter: Sequence[bytes], longer: Sequence[bytes]) -> bool:
    """Equal histories count too."""
    return longer[: len(shorter)] == shorter
