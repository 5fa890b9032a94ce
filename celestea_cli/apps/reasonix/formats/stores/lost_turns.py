"""Work out what a recovery cache adds to a history, and where."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.stores.cache import Cache
from celestea_cli.common.words import counted

_CACHED_AT_MOST = 100


class Recovered(Struct, frozen=True):
    messages: list[Message]
    """The whole history, with the cache's messages in their places."""
    added: int
    doubts: list[str]
    """What may still be missing."""


def with_cached(history: Sequence[Message], cache: Cache, *, is_newer: bool, gone: Collection[str] = ()) -> Recovered:
    """Add the cached messages that a history lacks, each after the one that it followed, and so before newer turns.

    A cache that `is_newer` than the log also has the later form of a message. `gone` has ids that were removed.
    """
    known = {message.id for message in history}
    cached = {message.id: message for message in cache.messages if message.id}
    first, doubts = next(iter(cached), ""), []
    if unread := sum(not entry.inline for entry in cache.entries if entry.message_id not in known | cached.keys()):
        doubts.append(f"the content store has lost {counted(unread, 'cached message')}")
    if len(cache.entries or cache.messages) >= _CACHED_AT_MOST and first not in known:
        context = cache.projection.model_messages if cache.projection else ()
        ids = [message.id for message in context]
        earlier = context[: ids.index(first)] if first in ids else ()
        cached = {it.id: it for it in earlier if it.id and it.id not in known} | cached
        doubts.append(f"there may be a gap, since the cache holds only the last {_CACHED_AT_MOST} messages whole")
    if shortened := set(cache.shortened) - known:
        doubts.append(f"only the start is left of {counted(len(shortened), 'long message')}")
    following: dict[str | None, list[Message]] = {}
    previous = None
    for name, message in cached.items():
        if name in known:
            previous = name
        elif name not in gone:
            following.setdefault(previous, []).append(message)
    # Those that follow no known message precede the first that the cache shares, or else come last.
    shared = next((name for name in cached if name in known), None)
    leading, merged = following.get(None, []), []
    for message in history:
        if message.id == shared:
            merged += leading
        is_changed = is_newer and message.id in cached and message.id not in cache.shortened
        merged += [cached[message.id] if is_changed else message, *following.get(message.id, ())]
    merged += leading if shared is None else []
    return Recovered(merged, len(merged) - len(history), doubts)
