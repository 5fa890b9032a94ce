"""Tell when two histories are the same: by the app's digest, and by its looser comparison."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Raw
from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.message import Message

_SEEN_BY_THE_MODEL = (
    *("role", "id", "images", "image_inputs", "thinking_blocks", "responses_items", "tool_call_id", "name"),
    *("reasoning_content", "reasoning_id", "reasoning_status", "reasoning_signature", "reasoning_state"),
    "final_readiness_recovery",
)


def hash_of(*parts: str) -> str:
    """Return the SHA-256 of the parts with a NUL between them, as the app derives its keys and ids."""
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()


def short_hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def identity(message: Message) -> bytes:
    return gojson.encode(replace(message, id="", created_at=0))


def _stored_identity(text: bytes) -> bytes:
    """Return a stored message without its id and time. Other keys stay where the app that wrote it puts them."""
    members = gojson.decode(text, dict[str, Raw]).items()
    kept = (gojson.encode({key: value})[1:-1] for key, value in members if key not in ("id", "createdAt"))
    return b"{" + b",".join(kept) + b"}"


def content_digest(messages: Iterable[Message], as_stored: Mapping[str, bytes] | None = None) -> str:
    digest = hashlib.sha256()
    for message in messages:
        text = as_stored and as_stored.get(message.id)
        digest.update(_stored_identity(text) if text else identity(message))
        digest.update(b"\n")
    return digest.hexdigest()


def comparable(message: Message) -> Message:
    """Return a message without the fields that are only local. The id counts."""
    return Message(
        **{name: getattr(message, name) for name in _SEEN_BY_THE_MODEL},
        content=message.provider_content or message.content,
        tool_calls=tuple(replace(call, tool_recovery=None, write_intents=()) for call in message.tool_calls),
        server_search=tuple(replace(search, sources_status="") for search in message.server_search),
    )


def comparable_history(messages: Iterable[Message], *, with_ids: bool = True) -> tuple[bytes, ...]:
    """Return a short hash for each message, so that many histories can be compared without holding them."""
    forms = (comparable(message) for message in messages if not message.local_only)
    return tuple(short_hash(gojson.encode(form) if with_ids else identity(form)) for form in forms)


def is_prefix(shorter: Sequence[bytes], longer: Sequence[bytes]) -> bool:
    """Tell whether one history is the start of another, or equal to it."""
    return longer[: len(shorter)] == shorter
