"""Make the files of a new session folder, for the store to publish."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.digests import hash_of
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.stores import content, frames
from celestea_cli.apps.reasonix.formats.stores.payloads import Config, OneMessage, Title
from celestea_cli.apps.reasonix.formats.stores.records import CODEC, ZERO_TIME, Event, Record
from celestea_cli.apps.reasonix.formats.stores.store import StoreManifest
from celestea_cli.apps.reasonix.layout import CONTENT, FRAME_LOG, HEADER, MANIFEST
from celestea_cli.common.times import moment_at
from celestea_cli.model.plan import NewFile

_LARGEST_INLINE = 65536
_MESSAGES_A_COMMIT = 128


class Batch(Struct, frozen=True):
    """A commit to be written. Its events are numbered then, and given ids where they have none."""

    operation_id: str
    events: Sequence[Event]
    commit_id: str = ""
    turn_id: str = ""
    created_at: str = ""


class _HashedEvent(Struct, kw_only=True, omit_defaults=True):
    id: str = ""
    kind: str
    optional: bool = False
    payload: Raw = gojson.NO_RAW


def go_time(seconds: float) -> str:
    return moment_at(seconds).strftime("%Y-%m-%dT%H:%M:%S.%f").rstrip("0").rstrip(".") + "Z"


def header_file(session_id: str, created_at: str, cwd: str, origin: str) -> NewFile:
    """Return the header of a v5 session, with its keys in the app's order."""
    fields = {"schemaVersion": 1, "sessionId": session_id, "createdAt": created_at, "cwd": cwd, "origin": origin}
    return NewFile(HEADER, gojson.encode(Raw(msgspec.json.encode(fields))) + b"\n")


def event_of(kind: str, payload: object, *, optional: bool = False) -> Event:
    return Event(kind=kind, optional=optional, payload=gojson.encode(payload))


def setting_events(title: str, model: str, identity: str) -> list[Event]:
    events = [event_of("session/title", Title(title=title))] if title else []
    return [*events, event_of("session/config", Config(model_ref=model, model_identity=identity))] if model else events


def message_batches(prefix: str, messages: Iterable[Message]) -> Iterator[Batch]:
    events = (event_of("message/complete", OneMessage(message=message)) for message in messages)
    for number in count():
        if not (some := list(islice(events, _MESSAGES_A_COMMIT))):
            return
        yield Batch(f"{prefix}messages:{number}", some)


def session_files(
    manifest: StoreManifest, batches: Iterable[Batch], mtime_ns: int | None = None, stored: Iterable[str] = ()
) -> Iterator[NewFile]:
    """Yield the files of a self-contained store: its log, the content objects of its large payloads, and its manifest.

    The manifest gets the format's constants and the lowest revision that fits. The app shows the log's mtime as the
    session's last activity. `stored` has the digests of objects that the caller puts there itself.
    """
    encoder = Encoder(manifest, stored)
    log: list[bytes] = []
    for batch in batches:
        log += encoder.frames(batch)
        yield from encoder.new_files
        encoder.new_files.clear()
    yield NewFile(FRAME_LOG, log, mtime_ns)
    manifest = replace(manifest, storage_revision=encoder.revision, content_root=CONTENT, writer_generation=1)
    yield NewFile(MANIFEST, manifest_text(manifest))


def manifest_text(manifest: StoreManifest) -> bytes:
    return msgspec.json.format(gojson.encode(replace(manifest, schema_version=4, codec=CODEC)), indent=2) + b"\n"


class Encoder:
    """Turns batches into frames, and collects in `new_files` the content objects of their large payloads."""

    def __init__(self, manifest: StoreManifest, stored: Iterable[str] = (), first_seq: int = 1) -> None:
        self.revision = 1
        self._manifest = manifest
        self._next_seq = first_seq
        self._stored = set(stored)
        self.new_files: list[NewFile] = []
        self._compressor = frames.new_compressor()

    def frames(self, batch: Batch) -> Iterator[bytes]:
        session_id, first_seq = self._manifest.session_id, self._next_seq
        self._next_seq += len(batch.events)
        blank = Record(schema_version=4, codec=CODEC, created_at=ZERO_TIME)
        commit_id = batch.commit_id or hash_of("commit", session_id, batch.operation_id)[:32]
        bracket = replace(blank, commit_id=commit_id, first_seq=first_seq, event_count=len(batch.events))
        hashed = [
            _HashedEvent(id=it.id, kind=it.kind, optional=it.optional, payload=Raw(it.payload) or gojson.NO_RAW)
            for it in batch.events
        ]
        operation = Raw(msgspec.json.encode({"sessionId": session_id, "turnId": batch.turn_id, "events": hashed}))
        begin = replace(
            bracket,
            record_type="batch/begin",
            operation_id=batch.operation_id,
            operation_hash=hashlib.sha256(gojson.encode(operation)).hexdigest(),
            turn_id=batch.turn_id,
            writer_generation=max(self._manifest.writer_generation, 1),
            created_at=batch.created_at or self._manifest.created_at,
        )
        events = (self._stored_form(event, seq) for seq, event in enumerate(batch.events, first_seq))
        digest = hashlib.sha256()
        for record in (begin, *(replace(blank, record_type="batch/event", event=event) for event in events)):
            text = msgspec.json.encode(record)
            digest.update(text + b"\0")
            yield frames.framed(text, self._compressor)
        end = replace(bracket, record_type="batch/end", sha256=digest.hexdigest())
        yield frames.framed(msgspec.json.encode(end), self._compressor)

    def _stored_form(self, event: Event, seq: int) -> Event:
        data = event.payload
        if b'"image_inputs"' in data:
            self.revision = 3
        elif event.kind == "message/retract":
            self.revision = max(self.revision, 2)
        event = replace(event, seq=seq, id=event.id or hash_of("event", self._manifest.session_id, str(seq))[:32])
        if len(data) <= _LARGEST_INLINE:
            return event
        ref, files = content.stored(data)
        if ref.digest not in self._stored:
            self._stored.add(ref.digest)
            self.new_files += (NewFile(f"{CONTENT}/{name}", text) for name, text in files.items())
        return replace(event, payload=b"", payload_ref=ref)
