"""Read all that can be read of one session, in one shape for every generation."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Conversation, Damage, Flaw
from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.stores import payloads
from celestea_cli.apps.reasonix.formats.stores.cache import Cache, read_cache
from celestea_cli.apps.reasonix.formats.stores.lost_turns import Recovered, with_cached
from celestea_cli.apps.reasonix.formats.stores.records import Commit, Event
from celestea_cli.apps.reasonix.formats.stores.replay import Replay
from celestea_cli.apps.reasonix.formats.stores.store import ORIGINS, SessionStore, open_store
from celestea_cli.apps.reasonix.formats.textlog import Line, read_values
from celestea_cli.apps.reasonix.formats.transcripts.context import compacted_context
from celestea_cli.apps.reasonix.formats.transcripts.meta import read_meta
from celestea_cli.apps.reasonix.formats.transcripts.schema1 import RECORD_KEYS
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript, readable_schema
from celestea_cli.apps.reasonix.layout import BACKUP, CONTEXT, EVENT_LOG, HEADER, SUPERSEDED, log_of, sidecar, store_of
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Session, Skipped

CACHE_FORMAT = "v4-cache"

_Answers = dict[object, dict[tuple[int, int], tuple[list[int], int]]]
"""By test, then by a message's identity and index: the indexes that passed, and how many of them lie up to it."""


class LoadedSession(Struct, frozen=True):
    conversation: Conversation
    ever_held: list[Message]
    """Every message that has left the history, and maybe those that are still in it."""
    compact: Callable[[], Iterable[Message] | None] = lambda: None
    answers: _Answers = {}
    """What `indexes` has learnt. The heads of one log share it, as they share messages."""

    @property
    def compacted(self) -> list[Message] | None:
        """What the model is sent, if a compaction has made that differ from the history."""
        return None if (messages := self.compact()) is None else list(messages)

    def with_cache(self, cache: Cache, messages: list[Message]) -> Recovered:
        """Add to a history of this session what its recovery cache holds, but not what was taken out on purpose."""
        gone = {message.id for message in self.ever_held}
        return with_cached(messages, cache, is_newer=self.conversation.has(Damage.LOST_END), gone=gone)

    def indexes(self, test: Callable[..., object], *arguments: object) -> list[int]:
        """Return the index of each message for which `test(message, *arguments)` holds."""
        known, messages = self.answers.setdefault((test, arguments), {}), self.conversation.messages
        # Heads that share a message at one index share all before it, but for the system prompt at 0.
        start = next((it for it in reversed(range(1, len(messages))) if (id(messages[it]), it) in known), 0)
        shared, length = known[id(messages[start]), start] if start else ([], 0)
        found = shared[:length]
        for index in range(start + 1, len(messages)):
            if test(messages[index], *arguments):
                found.append(index)
            known[id(messages[index]), index] = found, len(found)
        return [0, *found] if messages and test(messages[0], *arguments) else found.copy()


class _Snapshot(Struct):
    messages: tuple[Message, ...] = ()


def is_transcript(session: Session) -> bool:
    return not session.format.startswith("v")


def head_of(session: Session) -> str:
    return str(session.details.get("head", ""))


def read_session(home: Home, session: Session) -> LoadedSession:
    """Read a session. The last file read is kept, since a command asks several things of it in a row."""
    kept = home.once(_last_read)
    if session.path not in kept:
        kept.clear()
        kept[session.path] = _read_heads(session.path) if is_transcript(session) else {"": _read_store(home, session)}
    gone = Flaw(Damage.SEQUENCE, session.path, "it changed while it was being read")
    return kept[session.path].get(head_of(session)) or LoadedSession(Conversation(flaws=[gone]), [])


def gap_of(flaw: Flaw) -> Skipped:
    passed = f"; bytes {flaw.lost[0]:,} to {flaw.lost[1]:,} were passed over" if flaw.lost and not flaw.line else ""
    return Skipped(flaw.path, flaw.reason + passed, flaw.line, flaw.offset)


def _last_read(home: Home) -> dict[Path, dict[str, LoadedSession]]:
    return {}


def _read_heads(path: Path) -> dict[str, LoadedSession]:
    transcript, meta = read_transcript(path), read_meta(path)
    context = read_document(sidecar(path, CONTEXT))
    dropped = list(_ever_logged(path)) if transcript.format == "schema-1" else transcript.unreached
    # What a 2.x save overwrote, a backup of 0.x and its event log may each hold more than the transcript.
    for other in (sidecar(path, ending) for ending in (SUPERSEDED, BACKUP, EVENT_LOG)):
        if os.path.isfile(other) and not readable_schema(other):
            dropped = [*dropped, *(it for it in read_transcript(other).selected.messages if it.role)]
    answers: _Answers = {}
    return {
        head.id: LoadedSession(
            Conversation(
                messages=head.messages,
                title=(meta.title or head.name) if head.is_selected else (head.name or meta.title),
                model=meta.text("model") or text_in(meta.plain, "model"),
                model_identity=meta.text("model_identity"),
                flaws=transcript.flaws,
            ),
            dropped if head.is_selected else [],
            cache(partial(compacted_context, context, head.messages)),
            answers,
        )
        for head in transcript.heads
    }


def _ever_logged(transcript: Path) -> Iterator[Message]:
    with suppress(OSError):
        for value in read_values(log_of(transcript), RECORD_KEYS):
            with suppress(gojson.GoError):
                if isinstance(value, Line):
                    yield from gojson.decode(value.data, _Snapshot).messages


def _read_store(home: Home, session: Session) -> LoadedSession:
    if session.format == CACHE_FORMAT:
        kept = read_cache(store_of(session.path))
        flaws = [Flaw(Damage.CONTENT, session.path, f"only the start of message {it} is left") for it in kept.shortened]
        return LoadedSession(Conversation(kept.messages, kept.title, kept.model_ref, kept.model_identity, flaws), [])
    store = open_store(session.path)
    replay = _Remembering(store)
    conversation = replay.read(store.commits())
    if session.format == "v5":
        conversation.flaws[:0] = _header_flaws(session.path)
        shown = home.once(_presentation).get(session.path.name, {})
        conversation.title = conversation.title or text_in(shown, "title")
    compacted = None if replay.sent is None else list(replay.sent.values())
    return LoadedSession(conversation, replay.ever_held, lambda: compacted)


def _presentation(home: Home) -> dict[str, dict[str, object]]:
    return home.once(read_registry).table("presentation") if home.is_whole else {}


def _header_flaws(folder: Path) -> list[Flaw]:
    document = read_document(folder / HEADER)
    fields = document.fields
    is_sound = fields.get("schemaVersion") == 1 and fields.get("sessionId") == folder.name
    if is_sound and fields.get("origin") in ORIGINS:
        return []
    return [Flaw(Damage.MANIFEST, folder / HEADER, str(document.fault or "its version, sessionId or origin is wrong"))]


class _Remembering(Replay):
    """A replay that also keeps what later events take out of the history."""

    def __init__(self, store: SessionStore) -> None:
        super().__init__(store)
        self.ever_held: list[Message] = []

    def payload_of(self, event: Event, commit: Commit) -> payloads.Payload | None:
        payload = super().payload_of(event, commit)
        if isinstance(payload, payloads.OneMessage):
            self.ever_held.append(payload.message)
        elif isinstance(payload, payloads.Messages):
            self.ever_held += payload.messages or ()
        return payload
