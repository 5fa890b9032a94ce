"""Replay a store's events into its history, title and model."""

from collections.abc import Iterable
from pathlib import Path

import stringzilla  # type: ignore[import-not-found]
from msgspec import Raw, Struct
from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Conversation, Damage, Flaw
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.stores import content, payloads
from celestea_cli.apps.reasonix.formats.stores.cache import witnessed_sequence
from celestea_cli.apps.reasonix.formats.stores.records import Commit, Event
from celestea_cli.apps.reasonix.formats.stores.store import SessionStore, open_store
from celestea_cli.apps.reasonix.formats.tool_calls import call_flaws, outline
from celestea_cli.common.words import quoted

_FIRST_REVISION_WITH_IMAGES = 3
_WRITING_HISTORY = ("message/complete", "message/upsert", "history/replace", "legacy/import")


def read_store(folder: Path, *, keep_messages: bool = True) -> Conversation:
    """Read all that is readable of a store. Without `keep_messages` it is only checked, in constant memory."""
    store = open_store(folder)
    return Replay(store, keep_messages=keep_messages).read(store.commits())


def replay_of(store: SessionStore) -> "Replay":
    replay = Replay(store)
    replay.read(store.commits())
    return replay


class Replay:
    def __init__(self, store: SessionStore, *, keep_messages: bool = True, log: Path | None = None) -> None:
        self.result = Conversation(flaws=[store.flaw] if store.flaw else [])
        self.history: dict[str | int, Message] = {}
        """The messages by id. Those of a replacement that have no id, or a repeated one, go by position."""
        self.kinds: set[str] = set()
        self.sent: dict[str | int, Message] | None = None
        """What the model is given, once a compaction has made that differ from the history."""
        self.last_seq = self.end = 0
        """The number of the last sound commit's last event, and the offset after that commit."""
        self.open_turn = ""
        self.store = store
        # Read before the log, which a live app writes first.
        self.witnessed = witnessed_sequence(store.folder) if store.has_frames and log in (None, store.log) else 0
        self._log = log or store.log
        self._keeps = keep_messages
        self._has_images = store.manifest.storage_revision >= _FIRST_REVISION_WITH_IMAGES
        self._next_seq: int | None = 1
        self._operations: dict[str, str] = {}

    def take(self, commit: Commit | Flaw) -> None:
        if isinstance(commit, Flaw):
            self._note(commit)
            self._next_seq = None if commit.lost else self._next_seq
            return
        begin = commit.begin
        if self._next_seq not in (None, begin.first_seq):
            self._fail(commit, Damage.SEQUENCE, f"a commit starts at event {begin.first_seq}, not {self._next_seq}")
        if self._operations.setdefault(begin.operation_id, begin.operation_hash) != begin.operation_hash:
            self._fail(commit, Damage.SEQUENCE, "an operation id is repeated with other content")
        self._next_seq = begin.first_seq + begin.event_count
        self.last_seq, self.end = max(self.last_seq, self._next_seq - 1), commit.end
        for event in commit.events:
            self.kinds.add(event.kind)
            if event.kind in ("turn/start", "turn/end"):
                self.open_turn = begin.turn_id if event.kind == "turn/start" else ""
            payload = self.payload_of(event, commit)
            if payload is not None:
                self._apply(event.kind, payload, commit)

    def read(self, commits: Iterable[Commit | Flaw]) -> Conversation:
        for commit in commits:
            self.take(commit)
        self._note(self.lost_end())
        self.result.messages = list(self.history.values()) if self._keeps else []
        return self.result

    def lost_end(self) -> Flaw | None:
        if self.witnessed <= self.last_seq:
            return None
        reason = f"the log ends at event {self.last_seq}, but Reasonix had written {self.witnessed} or more"
        return Flaw(Damage.LOST_END, self._log, reason, self.end)

    def refusals(self) -> list[Flaw]:
        """Return the tool calls for which the app refuses the history, though it is well formed."""
        sent = None if self.sent is None else self.sent.values()
        return list(call_flaws(self._log, list(self.history.values()), sent))

    def payload_of(self, event: Event, commit: Commit) -> payloads.Payload | None:
        data = self._data_of(event, commit)
        if data is None:
            return None
        if event.kind not in payloads.PAYLOADS and not event.optional:
            self._fail(commit, Damage.UNSUPPORTED, f"the required event kind {quoted(event.kind)} is unknown")
        kind = payloads.PAYLOADS.get(event.kind)
        if kind is None:
            return None
        unknown: list[str] = []
        try:
            payload = gojson.decode(data, kind, unknown)
        except gojson.GoError as error:
            self._fail(commit, Damage.PAYLOAD, f"event {event.seq} ({event.kind}) is malformed: {error}")
            return None
        if unknown:
            self._fail(commit, Damage.UNKNOWN_KEY, f"event {event.seq} has the unknown key {quoted(unknown[0])}")
        if not payload.is_complete():
            self._fail(commit, Damage.PAYLOAD, f"event {event.seq} ({event.kind}) has a missing or invalid value")
            return None
        if (unknown or self.result.as_stored) and self._keeps and event.kind in _WRITING_HISTORY:
            _note_stored(data, self.result.as_stored)
        return payload

    def _data_of(self, event: Event, commit: Commit) -> bytes | None:
        data, ref = event.payload, event.payload_ref
        if not event.id or not event.kind.strip() or (data and ref):
            self._fail(commit, Damage.PAYLOAD, f"event {event.seq} has no id, no kind, or two payloads")
            return None
        if ref:
            self.result.refs[ref.digest] = ref
            data, flaw = content.load(self.store.content_root, ref)
            if flaw:
                reason = f"{flaw.reason} (event {event.seq}, at byte {commit.offset:,} of the log)"
                self._note(replace(flaw, reason=reason))
                if not data:
                    return None
        if self._has_images and stringzilla.contains(data, b'"digest"'):
            for image in content.refs_within(data):
                if self.result.refs.setdefault(image.digest, image) is image:
                    self._note(content.load(self.store.content_root, image, keep=False)[1])
        return data

    def _apply(self, kind: str, payload: payloads.Payload, commit: Commit) -> None:
        result = self.result
        if isinstance(payload, payloads.OneMessage):
            self._add(payload.message, commit, is_new=kind == "message/complete")
        elif isinstance(payload, payloads.Retraction):
            for message_id in payload.message_ids:
                self.history.pop(message_id, None)
                (self.sent or {}).pop(message_id, None)
        elif isinstance(payload, payloads.Title):
            result.title = payload.title
        elif isinstance(payload, payloads.Messages):
            messages: dict[str | int, Message] = {}
            for index, message in enumerate(payload.messages or ()):
                key = message.id if message.id and message.id not in messages else index
                messages[key] = message if self._keeps else outline(message)
            self.history, self.sent = (messages, None) if kind in _WRITING_HISTORY else (self.history, messages)
        if isinstance(payload, payloads.Config | payloads.LegacyImport):
            result.model, result.model_identity = payload.model_ref.strip(), payload.model_identity.strip()

    def _add(self, message: Message, commit: Commit, *, is_new: bool) -> None:
        if is_new and message.id in self.history:
            self._fail(commit, Damage.PAYLOAD, f"the message {quoted(message.id)} is added twice")
            return
        self.history[message.id] = message if self._keeps else outline(message)
        if self.sent is not None:
            self.sent[message.id] = self.history[message.id]

    def _fail(self, commit: Commit, damage: Damage, reason: str) -> None:
        self._note(Flaw(damage, self._log, reason, commit.offset, commit.line))

    def _note(self, flaw: Flaw | None) -> None:
        if flaw:
            self.result.flaws.append(replace(flaw, position=len(self.history)))


class _Carried(Struct):
    message: Raw = gojson.NO_RAW
    messages: tuple[Raw, ...] = ()


def _note_stored(payload: bytes, as_stored: dict[str, bytes]) -> None:
    """Keep the JSON of a decoded event's messages that have unknown keys, since a newer app's digests count those."""
    carried = gojson.decode(payload, _Carried)
    for text in map(bytes, [carried.message] if carried.message else carried.messages):
        unknown: list[str] = []
        name = gojson.decode(text, Message, unknown).id
        if name and unknown:
            as_stored[name] = gojson.readable(text)
        else:
            as_stored.pop(name, None)
