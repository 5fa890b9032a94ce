"""The step that publishes one target: its files, and the checks that it must pass before it appears."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from celestea_cli.apps.reasonix import gojson
from celestea_cli.apps.reasonix.canonical import content
from celestea_cli.apps.reasonix.canonical.encoding import go_time
from celestea_cli.apps.reasonix.canonical.replay import read_store
from celestea_cli.apps.reasonix.canonical.store import FRAME_LOG, HEADER, MANIFEST, open_store
from celestea_cli.apps.reasonix.conversation import Damage
from celestea_cli.apps.reasonix.digests import content_digest
from celestea_cli.apps.reasonix.migrations.claims import Claim
from celestea_cli.apps.reasonix.migrations.examining import Reading, is_open_in_app, substance_of
from celestea_cli.apps.reasonix.migrations.from_transcript import transcript_files
from celestea_cli.apps.reasonix.migrations.from_v3 import v3_files
from celestea_cli.apps.reasonix.migrations.planner import Decision
from celestea_cli.apps.reasonix.migrations.sources import revision_of
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.json_edits import encode
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import NewFile, Publish, StepError

CHANGED = "it changed while it was being imported; run this again"

_LEFT_OUT = ("writer.lock", "events.offset-index.json", "storage.identity.json", HEADER, MANIFEST, content.FOLDER)


class _Header(gojson.GoStruct, kw_only=True, rename="camel"):
    schema_version: int
    session_id: str
    created_at: str
    cwd: str
    origin: str


def publish_step(decision: Decision, folder: Path, cwd: str, on_staged: Callable[[], None]) -> Publish:
    why = f"import {decision.claim.content.reading.source.path}"
    return Publish(folder, partial(_files, decision, cwd), partial(_verify, decision, on_staged), why=why)


def current_revision(claim: Claim) -> str | None:
    """The stamp to record, or None if what was read is no longer what is there."""
    try:
        stamps = [_current(part.reading) for part in (claim.part, claim.partner) if part]
    except OSError:
        return None
    return stamps[0] if all(stamps) else None


def _current(reading: Reading) -> str | None:
    stamp = revision_of(reading.source, reading.conversions)
    return stamp if stamp == reading.revision or substance_of(reading.source)[1] == reading.substance else None


def _files(decision: Decision, cwd: str) -> Iterator[NewFile]:
    """A source that cannot be read fails alone. A failure to write is the store's, and ends the run."""
    part = decision.claim.content
    reading, path = part.reading, part.reading.source.path
    try:
        if reading.source.is_transcript:
            created, files = transcript_files(part, decision.target)
        else:
            store = open_store(path)
            created = store.manifest.created_at
            created = created if created[:4] > "0001" else go_time(path.stat().st_mtime)
            files = (
                _copy(path, decision.target)
                if reading.is_native
                else v3_files(store, reading, decision.target, created)
            )
            yield from content.files_of(store.content_root, reading.refs)
        for file in files:
            if isinstance(file.content, Path):
                file.content.open("rb").close()
            yield file
    except (OSError, InputError) as error:
        raise StepError(f"cannot be read: {error}") from None
    origin = "legacy-import" if decision.claim.part.reading.source.is_transcript else "canonical-v4-import"
    header = _Header(schema_version=1, session_id=decision.target, created_at=created, cwd=cwd, origin=origin)
    yield NewFile(HEADER, gojson.encode(header) + b"\n")


def _copy(folder: Path, target: str) -> Iterator[NewFile]:
    """Byte for byte, the log included."""
    for name in os.listdir(folder):
        if name not in _LEFT_OUT and not name.startswith(".append-"):
            yield from _tree(folder, name)
    manifest = read_document(folder / MANIFEST).fields | {"contentRoot": content.FOLDER, "sessionId": target}
    yield NewFile(MANIFEST, encode(manifest, indent=2) + b"\n")


def _tree(folder: Path, name: str) -> Iterator[NewFile]:
    path = folder / name
    if path.is_symlink() or not (path.is_dir() or path.is_file()):
        raise StepError(f"{path} is a symlink or a special file, which the app does not import")
    if path.is_dir():
        for child in os.listdir(path):
            yield from _tree(folder, f"{name}/{child}")
    else:
        yield NewFile(name, path, path.stat().st_mtime_ns if name == FRAME_LOG else None)


def _verify(decision: Decision, on_staged: Callable[[], None], staged: Path) -> None:
    claim = decision.claim
    on_staged()
    if current_revision(claim) is None:
        raise StepError(CHANGED)
    if any(is_open_in_app(part.reading.source) for part in (claim.part, claim.content)):
        raise StepError("it was opened in Reasonix meanwhile; close it there and run this again")
    # A copied log's history was digested from the same bytes, so only a converted one's needs comparing.
    is_copy = claim.content.reading.is_native
    replayed = read_store(open_store(staged, decision.target), keep_messages=not is_copy)
    if flaw := next((flaw for flaw in replayed.flaws if flaw.damage is not Damage.UNKNOWN_KEY), None):
        raise StepError(f"its copy does not replay: {flaw.reason}")
    if not is_copy and content_digest(replayed.messages) != claim.content.history.digest:
        raise StepError("its copy does not replay to the same history")
