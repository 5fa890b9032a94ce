"""A transcript's context sidecar: the compacted history that the model was being given."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.digests import comparable
from celestea_cli.apps.reasonix.formats.message import ImageInput, Message, Search, Thinking
from celestea_cli.formats.documents import Document

_NEWEST_SCHEMA = 4
_KEPT_FOR_THE_MODEL = ("memory_citations", "work_duration_ms", "created_at", "edited", "original")


class _Projection(Struct):
    messages: tuple[Message, ...] = ()
    covered_count: int = 0
    covered_prefix_hash: str = ""


class _Sidecar(Struct):
    schema_version: int = 0
    projection: _Projection | None = None


class _HashedCall(gojson.GoStruct):
    id: str = ""
    name: str = ""
    args: str = ""
    ts: str = ""


class _Hashed(gojson.GoStruct):
    r: str
    c: str = ""
    img: tuple[str, ...] = ()
    ii: tuple[ImageInput, ...] = ()
    rc: str = ""
    rid: str = ""
    rst: str = ""
    rsig: str = ""
    tid: str = ""
    n: str = ""
    tc: tuple[_HashedCall, ...] = ()
    tb: tuple[Thinking, ...] = ()
    ri: tuple[Raw, ...] = ()
    ss: tuple[Search, ...] = ()


def compacted_context(document: Document, history: list[Message]) -> tuple[Message, ...] | None:
    """Return the model's compacted history, or None if it does not fit; the model then gets the whole history."""
    try:
        stored = gojson.decode(document.data, _Sidecar)
    except gojson.GoError:
        return None
    projection = stored.projection or _Projection()
    count = projection.covered_count
    if not (projection.messages and 0 <= stored.schema_version <= _NEWEST_SCHEMA and 0 < count <= len(history)):
        return None
    if prefix_hash(history[:count]) != projection.covered_prefix_hash:
        return None
    stale, fresh = (list(takewhile(lambda it: it.role == "system", side)) for side in (projection.messages, history))
    summary = [*fresh, *projection.messages[len(stale) :]] if stale and fresh else projection.messages
    return tuple(_model_view([*summary, *history[count:]])) or None


def prefix_hash(covered: Sequence[Message]) -> str:
    return hashlib.sha256(gojson.encode([_hashed(it) for it in _in_call_order(_model_view(covered))])).hexdigest()[:32]


def _model_view(messages: Sequence[Message]) -> list[Message]:
    def kept(message: Message) -> dict[str, Any]:
        return {name: getattr(message, name) for name in _KEPT_FOR_THE_MODEL}

    return [replace(comparable(message), **kept(message)) for message in messages if not message.local_only]


def _in_call_order(messages: list[Message]) -> Iterator[Message]:
    for index, message in enumerate(messages):
        if message.role != "tool":
            yield message
            following = map(messages.__getitem__, range(index + 1, len(messages)))
            results = {it.tool_call_id: it for it in takewhile(lambda it: it.role == "tool", following)}
            yield from (replace(results[call.id], name=call.name) for call in message.tool_calls if call.id in results)


def _hashed(message: Message) -> _Hashed:
    calls = tuple(
        _HashedCall(call.id, call.name, call.arguments, call.thought_signature) for call in message.tool_calls
    )
    return _Hashed(
        r=message.role,
        c=message.content,
        img=message.images,
        ii=message.image_inputs,
        rc=message.reasoning_content,
        rid=message.reasoning_id,
        rst=message.reasoning_status,
        rsig=message.reasoning_signature,
        tid=message.tool_call_id,
        n=message.name,
        tc=calls,
        tb=message.thinking_blocks,
        ri=message.responses_items,
        ss=message.server_search,
    )
