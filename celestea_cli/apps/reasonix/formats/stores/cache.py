"""Read a session's recovery cache and offset index, which show how far its log once went and hold its last turns."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import stringzilla  # type: ignore[import-not-found]
import zstandard
from msgspec import Struct, field

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Flaw, unreadable
from celestea_cli.apps.reasonix.formats.message import Message, Ref
from celestea_cli.apps.reasonix.formats.stores import content
from celestea_cli.apps.reasonix.layout import CHECKPOINTS, CONTENT, IDENTITY, OFFSET_INDEX, RECENT, cache_of
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import open_regular
from celestea_cli.formats.limits import MAX_BYTES

_CHECKPOINT_HEAD = re.compile(rb'"storageGeneration":"(\w*)".*?"durableSequence":([0-9]{1,18})\b')
_HEAD_BYTES = 1024


class _Entry(Struct, rename="camel"):
    message_id: str = ""
    inline: Message | None = None
    content_ref: Ref | None = None


class _Projection(Struct, rename="pascal"):
    model_messages: tuple[Message, ...] = ()
    title: str = ""
    model_ref: str = ""
    model_identity: str = ""


class Cache(Struct, rename="camel"):
    """What the app last noted of a session, from either file of its recovery cache."""

    storage_generation: str = ""
    durable_sequence: int = 0
    """The number of the log's last event at that time."""
    messages: list[Message] = field(default_factory=list, name="recentMessages")
    """The last 100 messages at most, oldest first."""
    shortened: list[str] = []
    """The ids of those of which only the start is left, because their content object is gone."""
    title: str = ""
    model_ref: str = ""
    model_identity: str = ""
    entries: tuple[_Entry, ...] = ()
    projection: _Projection | None = None


def read_cache(folder: Path) -> Cache:
    """Return the furthest state in the cache of the session at `folder`, which need not exist. It may be empty.

    Opening a session overwrites its list of recent messages, but a checkpoint from before may have survived that.
    """
    best = _recent(folder)
    for entry in best.entries:
        if message := _whole(entry, folder) or entry.inline:
            best.messages.append(message)
        if entry.content_ref and entry.inline and message is entry.inline:
            best.shortened.append(entry.inline.id)
    is_whole = not best.shortened and len(best.messages) == len(best.entries)
    for sequence, _, frame in sorted(_checkpoints(folder), key=lambda checkpoint: -checkpoint[0]):
        if sequence < best.durable_sequence:
            break
        with suppress(gojson.GoError):
            checkpoint = gojson.decode(_unpacked(frame, MAX_BYTES, zstandard.ZstdDecompressor()), Cache)
            state = checkpoint.projection or _Projection()
            if sequence > best.durable_sequence or not is_whole:
                best = checkpoint
                best.title, best.model_ref, best.model_identity = state.title, state.model_ref, state.model_identity
            best.projection = state
            break
    return best


def witnessed_sequence(folder: Path) -> int:
    """Return the last event that a session's index, identity or cache knows of. Another generation's is ignored."""
    recent = _recent(folder)
    marks = [(recent.durable_sequence, recent.storage_generation), *(it[:2] for it in _checkpoints(folder))]
    identity = read_document(folder / IDENTITY).fields
    current = identity.get("generation")
    sequences = [sequence for sequence, generation in marks if current in (None, generation)]
    indexed = read_document(folder / OFFSET_INDEX).fields.get("lastSequence")
    had_events = bool(identity.get("logPrefixDigest"))
    return max(indexed if type(indexed) is int else 0, int(had_events), *sequences)


def unreadable_witnesses(folder: Path) -> Iterator[Flaw]:
    """Yield a flaw for each file that might show a loss, and is there but cannot be opened."""
    for path in (cache_of(folder) / RECENT, cache_of(folder) / CHECKPOINTS, folder / OFFSET_INDEX):
        try:
            open_regular(path).close()
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            yield unreadable(path, error)


def _recent(folder: Path) -> Cache:
    try:
        return gojson.decode(read_document(cache_of(folder) / RECENT).data, Cache)
    except gojson.GoError:
        return Cache()


def _whole(entry: _Entry, folder: Path) -> Message | None:
    """Return the message that an entry keeps in the content store, as it does a long one."""
    for root in (folder / CONTENT, folder.parent / CONTENT):
        with suppress(gojson.GoError):
            if entry.content_ref:
                return gojson.decode(content.load(root, entry.content_ref)[0], Message)
    return None


def _checkpoints(folder: Path) -> Iterator[tuple[int, str, memoryview]]:
    """Yield the sequence, generation and bytes of each zstd frame in the bolt file, those in its freed pages too."""
    try:
        with open_regular(cache_of(folder) / CHECKPOINTS) as file:
            data = file.read(MAX_BYTES)
    except OSError:
        return
    start, decompressor = -1, zstandard.ZstdDecompressor()
    while (start := stringzilla.find(data, zstandard.FRAME_HEADER, start + 1)) >= 0:
        frame = memoryview(data)[start:]
        if head := _CHECKPOINT_HEAD.search(_unpacked(frame, _HEAD_BYTES, decompressor)):
            yield int(head[2]), head[1].decode(), frame


def _unpacked(frame: memoryview, most: int, decompressor: zstandard.ZstdDecompressor) -> bytes:
    try:
        return decompressor.stream_reader(frame).read(most)
    except zstandard.ZstdError:
        return b""
