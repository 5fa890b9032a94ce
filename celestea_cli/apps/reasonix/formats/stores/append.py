"""Plan to add a commit to a session's frame log, whose earlier commits stay byte for byte."""

import time
from collections.abc import Sequence
from pathlib import Path

import msgspec

from celestea_cli.apps.reasonix.formats.digests import hash_of
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.stores import payloads
from celestea_cli.apps.reasonix.formats.stores.new_store import Batch, Encoder, event_of, go_time
from celestea_cli.apps.reasonix.formats.stores.records import Event
from celestea_cli.apps.reasonix.formats.stores.replay import Replay
from celestea_cli.apps.reasonix.formats.tool_calls import mended_history
from celestea_cli.apps.reasonix.layout import CONTENT, IDENTITY, MANIFEST, OFFSET_INDEX, cache_of
from celestea_cli.formats.documents import read_document
from celestea_cli.model.plan import Edit, Plan, Remove, Splice, Step, Write
from celestea_cli.model.stamp import Stamp


def history_events(old: Sequence[Message], new: Sequence[Message]) -> list[Event]:
    """Return the events that turn one history into another. Only an insertion or a removal replaces all of it."""
    ids = [message.id for message in old]
    if [message.id for message in new[: len(old)]] != ids or len({"", *ids}) <= len(ids):
        return [event_of("history/replace", payloads.Replacement(messages=tuple(new)))]
    changed = [("message/upsert", after) for before, after in zip(old, new, strict=False) if before != after]
    added = [("message/complete", message) for message in new[len(old) :]]
    return [event_of(kind, payloads.OneMessage(message=message)) for kind, message in (*changed, *added)]


def mending_events(replay: Replay, *, renames: bool = False) -> list[Event]:
    """Return the events that mend the tool calls for which the app refuses a store."""
    events = history_events(replay.result.messages, mended_history(replay.result.messages))
    if replay.sent is not None:  # The app would add to a compacted context each message that is changed.
        sent = tuple(mended_history(list(replay.sent.values()), renames=renames))
        events.append(event_of("model/context-replace", payloads.Replacement(messages=sent)))
    return events


def plan_stale_caches(folder: Path, *, keeps_identity: bool = False) -> Plan:
    """Plan to remove what the app has noted of an earlier log. The identity vouches only for the log's first bytes."""
    stale = [cache_of(folder), folder / OFFSET_INDEX, *([] if keeps_identity else [folder / IDENTITY])]
    return Plan(tuple(Remove(it, Stamp.of(it), why="set the stale cache aside") for it in stale if it.exists()))


def plan_append(replay: Replay, expects: Stamp | None, events: Sequence[Event], why: str) -> Plan:
    """Plan to put events after the last commit that was replayed, in place of any other bytes, and end an open turn.

    `expects` is the log's stamp from before the replay, or None if there is no log. Its mtime stays.
    """
    store, now = replay.store, go_time(time.time())
    name = f"repair:{replay.last_seq}:{hash_of(now)[:16]}"  # The app rejects an operation id that it has seen.
    batches = [Batch(name, events, created_at=now)] if events else []
    if replay.open_turn:
        ending = event_of("turn/end", payloads.TurnEnd(status="interrupted"))
        batches.append(Batch(f"{name}:end", [ending], turn_id=replay.open_turn, created_at=now))
    encoder = Encoder(store.manifest, first_seq=replay.last_seq + 1)
    data = b"".join(frame for batch in batches for frame in encoder.frames(batch))
    steps: list[Step] = []
    for file in encoder.new_files:
        path = store.content_root / file.name.removeprefix(f"{CONTENT}/")
        if isinstance(file.content, bytes) and not path.exists():
            steps.append(Write(path, None, file.content, 0o600, shown=False, why="store a large message"))
    if encoder.revision > store.manifest.storage_revision > 0:
        path = store.folder / MANIFEST
        stamp, fields = Stamp.of(path), read_document(path).fields | {"storageRevision": encoder.revision}
        text = msgspec.json.format(msgspec.json.encode(fields)) + b"\n"
        steps.append(Write(path, stamp, text, why="raise the storage revision"))
    if expects is None:
        steps.append(Write(store.log, None, data, 0o600, shown=False, why=why))
    elif data or replay.end < expects.size:
        tail = Splice(replay.end, expects.size, data)
        steps.append(Edit(store.log, expects, (tail,), keep_mtime=True, binary=True, why=why))
    return Plan(tuple(steps), folder_mode=0o700)
