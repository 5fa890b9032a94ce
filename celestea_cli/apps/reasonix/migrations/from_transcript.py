"""Convert a transcript, or one head of it."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.canonical import content
from celestea_cli.apps.reasonix.canonical.encoding import Batch, event_of, go_time, message_batches, session_files
from celestea_cli.apps.reasonix.canonical.payloads import Replacement
from celestea_cli.apps.reasonix.canonical.store import Manifest
from celestea_cli.apps.reasonix.legacy.context import compacted_context
from celestea_cli.apps.reasonix.legacy.sidecars import EVENT_LOG, read_meta, sidecar
from celestea_cli.apps.reasonix.legacy.transcript import read_transcript
from celestea_cli.apps.reasonix.message import Message
from celestea_cli.apps.reasonix.migrations.claims import ClaimPart
from celestea_cli.apps.reasonix.migrations.examining import frozen_files
from celestea_cli.apps.reasonix.migrations.originals import image_store, images_of
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.jsontext import cleaned
from celestea_cli.model.plan import NewFile

_NOT_OF_THE_GOAL = ("todos", "todo", "auto_continue", "autoContinue")


def transcript_files(part: ClaimPart, target: str) -> tuple[str, Iterator[NewFile]]:
    """Its creation time, and its files. It keeps its age, so that old sessions do not all look new."""
    path, provenance = part.reading.source.path, part.reading.provenance
    mtime_ns = max(
        file.stat().st_mtime_ns for file in (path, sidecar(path, EVENT_LOG)) if file == path or file.is_file()
    )
    source = provenance and replace(provenance, legacy_head_id=part.history.head)
    manifest = Manifest(session_id=target, created_at=go_time(mtime_ns / 1e9), source=source)
    return manifest.created_at, _files(path, part.history.head, manifest, mtime_ns)


def _files(path: Path, head_id: str, manifest: Manifest, mtime_ns: int) -> Iterator[NewFile]:
    yield from (NewFile(f"legacy/{file.name}", file) for file in frozen_files(path))
    messages = [message for head in read_transcript(path).heads if head.id == head_id for message in head.messages]
    images = {ref.digest: ref for ref in images_of(messages)}
    yield from content.files_of(image_store(path), images.values())
    prefix = f"legacy-import:{manifest.source.sha256 if manifest.source else ''}:"
    yield from session_files(manifest, _batches(path, messages, prefix), mtime_ns, set(images))


def _batches(path: Path, messages: list[Message], prefix: str) -> Iterator[Batch]:
    yield from message_batches(prefix, messages)
    document = read_document(sidecar(path, ".context.json"))
    if context := compacted_context(document, messages):
        payload = Replacement(messages=context, reason="legacy-import-projection")
        yield Batch(f"{prefix}model-context", [event_of("model/context-replace", payload)])
    elif not document.is_missing:
        note = {"code": "legacy_context_projection_ignored", "detail": "it does not match this history"}
        yield Batch(f"{prefix}projection-diagnostic", [event_of("diagnostic", note, optional=True)])
    meta = read_meta(path)
    if meta.text("model"):
        config = cleaned({"modelIdentity": meta.text("model_identity"), "modelRef": meta.text("model")})
        yield Batch(f"{prefix}model", [event_of("session/config", config)])
    goal = read_document(sidecar(path, ".goal-state.json")).value
    if isinstance(goal, dict):
        kept = {key: value for key, value in cleaned(goal).items() if key not in _NOT_OF_THE_GOAL}
        yield Batch(f"{prefix}goal", [event_of("goal/state", kept)])
