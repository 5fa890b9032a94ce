"""Build the step that publishes one target: its files, and the checks that it must pass before it appears."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.digests import content_digest
from celestea_cli.apps.reasonix.formats.stores import content
from celestea_cli.apps.reasonix.formats.stores.new_store import go_time, header_file
from celestea_cli.apps.reasonix.formats.stores.replay import replay_of
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.layout import CONTENT, FRAME_LOG, MANIFEST
from celestea_cli.apps.reasonix.migrations.v4_to_v5.claims import Claim
from celestea_cli.apps.reasonix.migrations.v4_to_v5.convert import transcript_files, v3_files
from celestea_cli.apps.reasonix.migrations.v4_to_v5.planner import Decision
from celestea_cli.apps.reasonix.migrations.v4_to_v5.read_source import copied_files, is_open_in_app, substance_of
from celestea_cli.apps.reasonix.migrations.v4_to_v5.sources import revision_of
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.json_edits import encode
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import NewFile, Publish, StepError
from celestea_cli.store.states import chunks_of, digest_of

CHANGED = "it changed while it was being imported; run this again"


def publish_step(decision: Decision, folder: Path, cwd: str, on_staged: Callable[[], None]) -> Publish:
    why = f"import {decision.claim.content.facts.source.path}"
    return Publish(folder, partial(_files, decision, cwd), partial(_verify, decision, on_staged), why=why)


def current_revision(claim: Claim) -> str | None:
    """Return the revision to record for a claim, or None if its source has changed since it was read."""
    stamps = []
    try:
        for facts in (part.facts for part in (claim.part, claim.partner) if part):
            stamps.append(revision_of(facts.source, facts.conversions))
            if stamps[-1] != facts.revision and substance_of(facts.source)[1] != facts.substance:
                return None
    except OSError:
        return None
    return stamps[0]


def _files(decision: Decision, cwd: str) -> Iterator[NewFile]:
    """Yield a target's files. An unreadable source fails alone, whereas a failure to write ends the run."""
    part, target = decision.claim.content, decision.target
    facts, path = part.facts, part.facts.source.path
    try:
        if facts.source.is_transcript:
            created, files = transcript_files(part, target)
        else:
            store = open_store(path)
            created = store.manifest.created_at
            created = created if created[:4] > "0001" else go_time(path.stat().st_mtime)
            files = _copy(path, target) if facts.is_copied else v3_files(store, facts, target, created)
            files = chain(content.files_of(store.content_root, facts.refs), files)
        for file in files:
            yield replace(file, content=_chunks(file.content)) if isinstance(file.content, Path) else file
    except (OSError, InputError) as error:
        raise StepError(f"cannot be read: {error}") from None
    origin = "legacy-import" if decision.claim.part.facts.source.is_transcript else "canonical-v4-import"
    yield header_file(target, created, cwd, origin)


def _chunks(path: Path) -> Iterator[bytes]:
    try:
        yield from chunks_of(path)
    except OSError as error:
        raise StepError(f"cannot be read: {error}") from None


def _copy(folder: Path, target: str) -> Iterator[NewFile]:
    """Yield a v4 store's files, byte for byte, and a manifest with the target's id."""
    for name, status in copied_files(folder).items():
        yield NewFile(name, folder / name, status.st_mtime_ns if name == FRAME_LOG else None)
    manifest = read_document(folder / MANIFEST).fields | {"contentRoot": CONTENT, "sessionId": target}
    yield NewFile(MANIFEST, encode(manifest, indent=2) + b"\n")


def _verify(decision: Decision, on_staged: Callable[[], None], staged: Path) -> None:
    claim, facts = decision.claim, decision.claim.content.facts
    on_staged()
    if current_revision(claim) is None:
        raise StepError(CHANGED)
    if any(map(is_open_in_app, {claim.part.facts.source, facts.source})):
        raise StepError("it was opened in Reasonix meanwhile; close it there and run this again")
    store = open_store(staged, decision.target)
    if facts.is_copied:
        # A log whose bytes equal those that were replayed needs no second replay, but what lies around it is checked.
        flaws = [store.flaw] if store.flaw else content.flaws_of(store.content_root, facts.refs)
        is_same = digest_of(chunks_of(store.log)) == facts.log_digest
    else:
        replayed = replay_of(store).result
        flaws, is_same = replayed.flaws, content_digest(replayed.messages) == claim.content.history.target_digest
    if flaws:
        raise StepError(f"its copy does not replay: {flaws[0].reason}")
    if not is_same:
        raise StepError(CHANGED)
