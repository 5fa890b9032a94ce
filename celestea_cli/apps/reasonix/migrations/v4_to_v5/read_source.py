"""Read one source, and keep only what the planner needs to know of it."""

import errno
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw
from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.digests import comparable_history, content_digest, hash_of, short_hash
from celestea_cli.apps.reasonix.formats.message import Message, Ref
from celestea_cli.apps.reasonix.formats.paths import file_key, folder_name, is_same_folder, is_session_id
from celestea_cli.apps.reasonix.formats.stores import content
from celestea_cli.apps.reasonix.formats.stores.payloads import Provenance
from celestea_cli.apps.reasonix.formats.stores.records import CODEC
from celestea_cli.apps.reasonix.formats.stores.replay import replay_of
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.formats.tool_calls import mended_history
from celestea_cli.apps.reasonix.formats.transcripts.load_fixes import as_loaded
from celestea_cli.apps.reasonix.formats.transcripts.meta import Meta, read_meta
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript
from celestea_cli.apps.reasonix.layout import (
    CONTENT,
    EVENT_LOG,
    FROZEN,
    GLOBAL_WORKSPACE,
    HEADER,
    LEASE,
    MANIFEST,
    META,
    STAMPED,
    STORE_CACHES,
    STORE_ROOTS,
    WRITER_LOCK,
    locks_of,
    pairs_of,
    sidecar,
    stem_of,
)
from celestea_cli.apps.reasonix.migrations.v4_to_v5.sources import Conversion, Source, revision_of, store_format
from celestea_cli.apps.reasonix.sessions.parts import title_from
from celestea_cli.common.times import iso_moment
from celestea_cli.common.words import counted, located, quoted
from celestea_cli.formats.jsontext import SURROGATE
from celestea_cli.model.advice import DOCTOR, Command
from celestea_cli.store.locks import is_flocked
from celestea_cli.store.states import chunks_of, digest_of

_SETTINGS = {"session/config", "session/title", "diagnostic"}
_DECIDING_META = (
    *("scope", "workspace_root", "model", "model_identity", "topic_id", "topic_title", "custom_title"),
    *("recovered", "version_kind", "recovery_digest"),
)
_OTHER_SIDECARS = [ending for ending in STAMPED if ending not in (".jsonl", META, EVENT_LOG)]
_GO_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:\d\d)")
_BLOCK = 4096
_OVERHEAD = 5 * _BLOCK  # A target's folder, header and manifest, and its rows in the registry, ledger and journal.


class Problem(Struct, frozen=True):
    code: str
    """The ledger's `errorCode`."""
    reason: str


class History(Struct, frozen=True):
    """What is compared of the messages of a store, a transcript or one head."""

    head: str = ""
    name: str = ""
    is_selected: bool = True
    digest: str = ""
    older_digest: str = ""
    """The digest that an earlier migrator, which mended a DAG's messages, would have recorded."""
    target_digest: str = ""
    """The digest of its session, which differs if calls have to be mended for the app to continue it."""
    length: int = 0
    title: str = ""
    comparable: tuple[bytes, ...] = ()
    questions: tuple[bytes, ...] = ()
    """A hash of each thing that the user said."""
    preferred_id: str = ""


class SourceFacts(Struct, kw_only=True):
    source: Source
    root: str | None
    """The source's project; None for the global workspace, or if that is unknown."""
    is_compared: bool
    conversions: Sequence[Conversion]
    format: str = ""
    histories: list[History] = []
    problem: Problem | None = None
    warning: str | None = None
    revision: str = ""
    fingerprint: str = ""
    substance: str = ""
    """A digest of what the import depends on, which leaves out caches and listing fields."""
    provenance: Provenance | None = None
    """The `source` of its target's manifest."""
    is_native: bool = False
    """Whether it is a finished v4 store."""
    needs_mending: bool = False
    """Whether it is a store whose tool calls the app refuses."""
    has_conversation: bool = True
    meta: Meta | None = None
    refs: list[Ref] = []
    log_digest: str = ""
    """The digest of the bytes that were replayed, if the store is native."""
    size: int = 0
    """An estimate of the space that its target takes."""

    @property
    def is_copied(self) -> bool:
        """Whether its log goes into its session byte for byte. One whose calls must be mended is written anew."""
        return self.is_native and not self.needs_mending


def read_facts(facts: SourceFacts) -> SourceFacts:
    source = facts.source
    facts.format = "jsonl" if source.is_transcript else store_format(source.path)
    try:
        facts.revision = revision_of(source, facts.conversions)  # First, so that any later write shows.
        facts.fingerprint, facts.substance = substance_of(source)
        read = _read_transcript if source.is_transcript else _read_store
        facts.problem = read(facts) or _obstacle(source)
    except OSError as error:
        facts.problem = Problem("source_read", f"{error.filename or source.path} cannot be read ({error.strerror})")
    facts.histories = facts.histories or [History()]
    return facts


def substance_of(source: Source) -> tuple[str, str]:
    """Return the app's fingerprint of a source, and one that also covers a transcript's sidecars. Raises OSError."""
    fingerprint = keys.source_fingerprint(source.path, is_transcript=source.is_transcript)
    if not source.is_transcript:
        return fingerprint, fingerprint
    meta = read_meta(source.path)
    others = _frozen_digest(filter(os.path.isfile, (sidecar(source.path, ending) for ending in _OTHER_SIDECARS)))
    settings = [*(meta.fields.get(key) or None for key in _DECIDING_META), *map(os.path.isdir, pairs_of(source.path))]
    return fingerprint, hash_of(fingerprint, others, ascii(settings))


def is_open_in_app(source: Source) -> bool:
    path = source.path
    return any(map(is_flocked, [sidecar(path, LEASE)] if source.is_transcript else locks_of(path)))


def frozen_files(transcript: Path) -> list[Path]:
    return sorted(filter(os.path.isfile, (sidecar(transcript, ending) for ending in FROZEN)), key=os.fsencode)


def _obstacle(source: Source) -> Problem | None:
    if is_open_in_app(source):
        return Problem("source_read", "it is open in Reasonix; close it there and run this again")
    if SURROGATE.search(str(source.path)):
        return Problem("source_read", "its path is not UTF-8, so the app could not record it; rename it")
    return None


def _read_store(facts: SourceFacts) -> Problem | None:
    store = open_store(facts.source.path)
    replay = replay_of(store)
    conversation = replay.result
    has_manifest = os.path.lexists(store.folder / MANIFEST)
    facts.is_native, facts.refs = has_manifest and store.format == "v4", list(conversation.refs.values())
    facts.has_conversation = bool(replay.kinds - _SETTINGS) or (has_manifest and bool(conversation.flaws))
    if (created := store.manifest.created_at) and not (iso_moment(created) and _GO_TIME.fullmatch(created)):
        reason = f"its createdAt, {quoted(created)}, is not a time that the app can read"
        conversation.flaws.append(Flaw(Damage.MANIFEST, store.folder / MANIFEST, reason))
    # The app ignores the unfinished end of a v3 log, and a newer one may know a key that we do not.
    tolerated = Damage.UNKNOWN_KEY if facts.is_native else None if store.has_frames else Damage.TORN_TAIL
    code = "source_read" if facts.is_native else "preview_import"
    if problem := _judge(facts, conversation.flaws, tolerated, code):
        return problem
    facts.needs_mending = bool(replay.refusals())
    facts.provenance, preferred = store.manifest.source, store.folder.name
    if facts.is_native:
        facts.size = _space([status.st_size for status in copied_files(store.folder).values()], facts.refs)
        facts.log_digest = digest_of(chunks_of(store.log))
    else:
        files = [store.folder / MANIFEST, *filter(os.path.isfile, [store.log])]
        facts.size = _space([_size(files)] * 2, facts.refs)
        digest = _digest([files[0], b"\0", *files[1:]])
        facts.provenance = Provenance(
            path=str(store.folder), size=_size(files), sha256=digest, version=store.manifest.codec
        )
        preferred = hash_of("prototype-import", store.manifest.codec, str(store.folder), digest)[:32]
    preferred = preferred if is_session_id(preferred) else ""
    history = _history(conversation.messages, facts, preferred, conversation.as_stored)
    facts.histories = [replace(history, title=conversation.title.strip() or history.title)]
    return None


def _read_transcript(facts: SourceFacts) -> Problem | None:
    path = facts.source.path
    transcript, files = read_transcript(path), frozen_files(path)
    digest, facts.format, facts.meta = _frozen_digest(files), transcript.format, read_meta(path)
    facts.refs = list({ref.digest: ref for head in transcript.heads for ref in images_of(head.messages)}.values())
    facts.size = _space([_size(files), *(file.stat().st_size for file in files)], facts.refs)
    flaws = [*transcript.flaws, *content.flaws_of(image_store(path), facts.refs)]
    facts.provenance = Provenance(path=file_key(path), size=_size(files), sha256=digest, version="legacy")
    for head in transcript.heads:
        history = _history(head.messages, facts, hash_of(file_key(path), digest, head.id, CODEC)[:24])
        mended = as_loaded(head.messages, stem_of(path)) if head.id else head.messages
        older = "" if mended == head.messages else content_digest(mended)
        history = replace(history, head=head.id, name=head.name, is_selected=head.is_selected, older_digest=older)
        titles = (facts.meta.title, head.name) if head.is_selected else (head.name, facts.meta.title)
        facts.histories.append(replace(history, title=titles[0] or titles[1] or history.title))
    problem = _judge(facts, flaws, Damage.HOLE, "legacy_import") or _meta_problem(facts.meta, facts)
    if facts.warning and transcript.unreached:
        cut_off = counted(len(transcript.unreached), "message")
        facts.warning += f", which may cut off {cut_off}; to keep all that is readable, run " + Command(
            "sessions rescue", path
        )
    return problem


def _meta_problem(meta: Meta, facts: SourceFacts) -> Problem | None:
    if meta.fault:
        return Problem("legacy_import", f"its .meta file cannot be used: {meta.fault}")
    named, is_global = meta.text("workspace_root"), facts.source.base.is_global and not facts.root
    # By its name alone, since a copied home still names the global workspace of the original.
    fits = folder_name(named) == GLOBAL_WORKSPACE if is_global else not facts.root or is_same_folder(named, facts.root)
    if named and not fits:
        return Problem(
            "legacy_import", f"its .meta file names the workspace {quoted(named)}, which is not its folder's"
        )
    return None


def _judge(facts: SourceFacts, flaws: list[Flaw], tolerated: Damage | None, code: str) -> Problem | None:
    def told(flaw: Flaw) -> str:
        return f"{flaw.reason} ({located(flaw.path.name, flaw.line, flaw.offset)})"

    if flaw := next((flaw for flaw in flaws if flaw.damage is not tolerated), None):
        if flaw.damage is Damage.UNSUPPORTED:
            return Problem(code, f"unsupported, and probably from a newer app: {told(flaw)}")
        return Problem(code, f"damaged: {told(flaw)}; see " + DOCTOR)
    facts.warning = f"passed over: {told(flaws[0])}" if flaws else None
    return None


def _history(
    messages: list[Message], facts: SourceFacts, preferred_id: str, as_stored: dict[str, bytes] | None = None
) -> History:
    compared = messages if facts.is_compared else []
    asked = (message.raw_content or message.content for message in compared if message.is_from_user)
    digest = content_digest(messages, as_stored)
    mended = mended_history(messages) if facts.needs_mending or facts.source.is_transcript else messages
    return History(
        digest=digest,
        target_digest=digest if mended == messages else content_digest(mended),
        length=len(messages),
        title=title_from(messages) or "",
        comparable=comparable_history(compared),
        questions=tuple(short_hash(text.encode()) for text in asked),
        preferred_id=preferred_id,
    )


def _frozen_digest(files: Iterable[Path]) -> str:
    return _digest(part for file in files for part in (os.fsencode(file.name) + b"\0", file, b"\0"))


def _space(sizes: list[int], refs: Iterable[Ref]) -> int:
    """Estimate a target's space. Each file takes whole blocks, and a content object has an index and four folders."""
    return _OVERHEAD + sum(size + _BLOCK for size in sizes) + sum(ref.bytes + 6 * _BLOCK for ref in refs)


def _digest(parts: Iterable[Path | bytes]) -> str:
    return digest_of(chain.from_iterable([part] if isinstance(part, bytes) else chunks_of(part) for part in parts))


def _size(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files)


_LEFT_OUT = (WRITER_LOCK, *STORE_CACHES, HEADER, MANIFEST, CONTENT)


def copied_files(folder: Path) -> dict[str, os.stat_result]:
    """Return the files to copy from a v4 store, by name. Raises OSError, also for a symlink, which the app refuses."""
    pending = [name for name in os.listdir(folder) if name not in _LEFT_OUT and not name.startswith(".append-")]
    files = {}
    while pending:
        name = pending.pop()
        status = os.lstat(path := os.path.join(folder, name))
        if stat.S_ISDIR(status.st_mode):
            pending += (f"{name}/{child}" for child in os.listdir(path))
        elif stat.S_ISREG(status.st_mode):
            files[name] = status
        else:
            raise OSError(errno.EINVAL, f"{name} is a symlink or not a regular file", path)
    return files


def images_of(messages: Iterable[Message]) -> Iterator[Ref]:
    return (image.attachment.content for message in messages for image in message.image_inputs if image.attachment)


def image_store(transcript: Path) -> Path:
    return transcript.parent.parent / STORE_ROOTS[0] / CONTENT
