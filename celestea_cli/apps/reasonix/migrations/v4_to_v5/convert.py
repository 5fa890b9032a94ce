"""Convert a transcript, one head of it, or a v3 store into the files of a v5 session."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.digests import hash_of
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.stores import content
from celestea_cli.apps.reasonix.formats.stores.append import mending_events
from celestea_cli.apps.reasonix.formats.stores.new_store import Batch, event_of, go_time, message_batches, session_files
from celestea_cli.apps.reasonix.formats.stores.payloads import Replacement, Tool
from celestea_cli.apps.reasonix.formats.stores.records import Commit, Event
from celestea_cli.apps.reasonix.formats.stores.replay import replay_of
from celestea_cli.apps.reasonix.formats.stores.store import SessionStore, StoreManifest
from celestea_cli.apps.reasonix.formats.tool_calls import mended_history, repeated_results
from celestea_cli.apps.reasonix.formats.transcripts.context import compacted_context
from celestea_cli.apps.reasonix.formats.transcripts.meta import read_meta
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript
from celestea_cli.apps.reasonix.layout import CONTEXT, EVENT_LOG, GOAL, LEGACY, MANIFEST, PROTOTYPE, sidecar
from celestea_cli.apps.reasonix.migrations.v4_to_v5.claims import ClaimPart
from celestea_cli.apps.reasonix.migrations.v4_to_v5.read_source import SourceFacts, frozen_files, image_store, images_of
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.jsontext import cleaned
from celestea_cli.model.plan import NewFile

_NOT_OF_THE_GOAL = ("todos", "todo", "auto_continue", "autoContinue")
_NO_RESULT = "previous runtime exited before recording a result"
_OPENERS = {"tool/call": "tool", "tool/start": "tool", "interaction/created": "interaction", "step/start": "step"}
_CLOSERS = {"tool/result": "tool", "interaction/resolved": "interaction", "step/end": "step"}


def transcript_files(part: ClaimPart, target: str) -> tuple[str, Iterator[NewFile]]:
    """Return the creation time and the files of a head's session. It keeps its age, so as not to look new."""
    path, provenance = part.facts.source.path, part.facts.provenance
    mtime_ns = max(
        file.stat().st_mtime_ns for file in (path, sidecar(path, EVENT_LOG)) if file == path or file.is_file()
    )
    source = provenance and replace(provenance, legacy_head_id=part.history.head)
    manifest = StoreManifest(session_id=target, created_at=go_time(mtime_ns / 1e9), source=source)
    return manifest.created_at, _files(path, part.history.head, manifest, mtime_ns)


def _files(path: Path, head_id: str, manifest: StoreManifest, mtime_ns: int) -> Iterator[NewFile]:
    yield from (NewFile(f"{LEGACY}/{file.name}", file) for file in frozen_files(path))
    messages = [message for head in read_transcript(path).heads if head.id == head_id for message in head.messages]
    # A system prompt that a head was given, and that replaces no message, has no id. An event needs one.
    named = [
        it if it.id else replace(it, id=hash_of("message", manifest.session_id, str(n))[:32])
        for n, it in enumerate(messages)
    ]
    images = {ref.digest: ref for ref in images_of(messages)}
    yield from content.files_of(image_store(path), images.values())
    prefix = f"legacy-import:{manifest.source.sha256 if manifest.source else ''}:"
    yield from session_files(manifest, _batches(path, named, prefix), mtime_ns, set(images))


def _batches(path: Path, messages: list[Message], prefix: str) -> Iterator[Batch]:
    yield from message_batches(prefix, mended_history(messages))
    document = read_document(sidecar(path, CONTEXT))
    if context := compacted_context(document, messages):
        sent = mended_history(context, renames=any(repeated_results(messages)))
        payload = Replacement(messages=tuple(sent), reason="legacy-import-projection")
        yield Batch(f"{prefix}model-context", [event_of("model/context-replace", payload)])
    elif not document.is_missing:
        note = {"code": "legacy_context_projection_ignored", "detail": "it does not match this history"}
        yield Batch(f"{prefix}projection-diagnostic", [event_of("diagnostic", note, optional=True)])
    meta = read_meta(path)
    if meta.text("model"):
        config = cleaned({"modelIdentity": meta.text("model_identity"), "modelRef": meta.text("model")})
        yield Batch(f"{prefix}model", [event_of("session/config", config)])
    goal = read_document(sidecar(path, GOAL)).value
    if isinstance(goal, dict):
        kept = {key: value for key, value in cleaned(goal).items() if key not in _NOT_OF_THE_GOAL}
        yield Batch(f"{prefix}goal", [event_of("goal/state", kept)])


def v3_files(store: SessionStore, facts: SourceFacts, target: str, created: str) -> Iterator[NewFile]:
    originals = [path for path in (store.folder / MANIFEST, store.log) if path.exists()]
    yield from (NewFile(f"{PROTOTYPE}/{path.name}", path) for path in originals)
    count = sum(len(commit.events) for commit in store.commits() if isinstance(commit, Commit))
    manifest = StoreManifest(
        session_id=target, created_at=created, inherited_event_count=count, source=facts.provenance
    )
    stored = {ref.digest for ref in facts.refs}
    yield from session_files(manifest, _commit_batches(store, facts, target), originals[-1].stat().st_mtime_ns, stored)


def _commit_batches(store: SessionStore, facts: SourceFacts, target: str) -> Iterator[Batch]:
    turn = _OpenTurn()
    for commit in store.commits():
        if isinstance(commit, Commit):
            begin, events = commit.begin, [_inline(event, store) for event in commit.events]
            for event in events:
                turn.take(event, begin.turn_id)
            commit_id = hash_of("prototype-commit", target, begin.commit_id)[:32]
            operation_id = f"prototype:{store.manifest.session_id}:{begin.commit_id}"
            yield Batch(operation_id, events, commit_id, begin.turn_id, begin.created_at)
    if turn.id:
        yield Batch(f"turn-finalize:{turn.id}", list(turn.ending()), turn_id=turn.id)
    if facts.needs_mending:
        replay = replay_of(store)
        renames = any(repeated_results(replay.result.messages))
        yield Batch(f"mend-calls:{facts.fingerprint}", mending_events(replay, renames=renames))


def _inline(event: Event, store: SessionStore) -> Event:
    if event.payload_ref is None:
        return event
    return replace(event, payload=content.load(store.content_root, event.payload_ref)[0], payload_ref=None)


class _OpenTurn:
    """The calls, interactions and steps that a log which ends inside a turn leaves unfinished."""

    def __init__(self) -> None:
        self.id = ""
        self._open: dict[str, dict[str, str]] = {"tool": {}, "interaction": {}, "step": {}}
        self._started: set[str] = set()

    def take(self, event: Event, turn_id: str) -> None:
        if event.kind in ("turn/start", "turn/end"):
            self.id = turn_id if event.kind == "turn/start" else ""
            self._open = {kind: {} for kind in self._open}
        elif event.kind in _OPENERS:
            named = gojson.decode(event.payload, Tool)
            self._open[_OPENERS[event.kind]][named.id] = named.name
            if event.kind == "tool/start":
                self._started.add(named.id)
        elif event.kind in _CLOSERS:
            self._open[_CLOSERS[event.kind]].pop(gojson.decode(event.payload, Tool).id, None)

    def ending(self) -> Iterator[Event]:
        """Yield the events with which the app closes the turn. No message is added."""
        for call_id, name in sorted(self._open["tool"].items()):
            is_started = call_id in self._started
            run_state, state = ("unknown", "result_unknown") if is_started else ("not_started", "not_started")
            result = {"error": _NO_RESULT, "id": call_id, "name": name, "runState": run_state, "state": state}
            yield event_of("tool/result", result)
        for interaction in sorted(self._open["interaction"]):
            yield event_of("interaction/resolved", {"id": interaction, "state": "unavailable"})
        for step in sorted(self._open["step"]):
            yield event_of("step/end", {"id": step})
        yield event_of("turn/end", {"status": "interrupted"})
