"""Tell whether the app lists a session, and if not, why and what stands in its place."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.conversation import Conversation
from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.desktop.ledger import Receipt, read_ledger
from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.apps.reasonix.formats.desktop.validity import refusal
from celestea_cli.apps.reasonix.formats.digests import comparable_history, content_digest, is_prefix
from celestea_cli.apps.reasonix.formats.folders import Place, bases_by_path, read_layout
from celestea_cli.apps.reasonix.formats.imports import read_imports
from celestea_cli.apps.reasonix.formats.paths import stored_path
from celestea_cli.apps.reasonix.formats.provenance import is_of_recovery, origin_of
from celestea_cli.apps.reasonix.formats.stores.replay import read_store
from celestea_cli.apps.reasonix.formats.stores.store import SessionStore, open_store
from celestea_cli.apps.reasonix.formats.transcripts.load_fixes import as_loaded
from celestea_cli.apps.reasonix.formats.transcripts.meta import read_meta
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript
from celestea_cli.apps.reasonix.layout import FRAME_LOG, pairs_of, stem_of, transcript_beside
from celestea_cli.apps.reasonix.sessions.reader import head_of, is_transcript, read_session
from celestea_cli.common.folders import size_of
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import Command
from celestea_cli.model.sessions import Session, Status

_RECOVERY = (
    "it is a recovery copy, which the app leaves out; "
    + Command("sessions rescue", "SESSION")
    + " makes a session of it"
)


ASIDE_REASONS = {
    Place.TRASH: "it was moved to the app's trash",
    Place.SUBAGENT: "it is a sub-agent's transcript",
    Place.ARCHIVE: "it holds messages that a compaction took out of some session",
    Place.V0_FOLDER: "it lies in a folder below sessions, as those of Reasonix 0.x did, where the app does not list it",
    Place.V0_LOG: "it is an event log of Reasonix 0.x, which the app lists only once it has imported it",
    Place.BACKUP: "it is a backup of a transcript that is gone",
    Place.CONFLICT_COPY: "it is a sync tool's conflict copy of an event log, whose turns the app does not read",
    Place.CACHE: "its session was deleted or cleared, and only this cache of its last messages is left",
}
_STATUSES = {Place.TRASH: Status.TRASHED, Place.CACHE: Status.TRASHED, Place.ARCHIVE: Status.ARCHIVED}


class Visibility(Struct, frozen=True):
    status: Status = Status.ACTIVE
    reason: str | None = None
    details: dict[str, Any] = {}


def visibility_of(home: Home, session: Session, conversation: Conversation) -> Visibility:
    if not home.is_whole:
        return Visibility()
    if aside := home.once(read_layout).asides.get(session.path):
        parent = text_in(read_meta(aside.path).plain, "parentSession")
        reason = ASIDE_REASONS[aside.place] + (f"; the session {parent} started it" if parent else "")
        return Visibility(_STATUSES.get(aside.place, Status.HIDDEN), reason)
    if session.format == "v5":
        return _in_registry(home, session.path.name)
    path = session.path
    if is_of_recovery(path):
        return Visibility(Status.HIDDEN, _RECOVERY)
    if is_transcript(session) and not os.path.lexists(path):
        return Visibility(Status.HIDDEN, f"only its event log is left; an empty {path.name} beside that brings it back")
    imported = _as_imported(home, session, conversation)
    if imported.status is Status.HIDDEN or session.format == "v4":
        return imported
    return _as_paired(home, session, conversation) or _as_converted(home, session, conversation) or imported


def _in_registry(home: Home, name: str) -> Visibility:
    registry = home.once(read_registry)
    lifecycle, workspace = registry.lifecycles.get(name), registry.members.get(name)
    if lifecycle == "deleted":
        return Visibility(Status.TRASHED, "it was deleted in the app, whose registry marks it as deleted")
    if workspace is None:
        why = "the registry cannot be used" if home.once(registry_fault) else "no workspace in the registry lists it"
        return Visibility(Status.HIDDEN, why)
    if lifecycle == "archived":
        return Visibility(Status.ARCHIVED)
    return Visibility() if workspace.visible else Visibility(Status.HIDDEN, "its workspace is hidden in the app")


def registry_fault(home: Home) -> str | None:
    return refusal(home.once(read_registry))


def _as_imported(home: Home, session: Session, conversation: Conversation) -> Visibility:
    imports, key = home.once(read_imports), keys.mapping_key(session.path, head_of(session))
    receipts = _receipts_of(home, session)
    earlier = [row["sessionId"] for row in imports.mappings.get(key, ())] + [receipt.target for receipt in receipts]
    if not earlier:
        return Visibility()
    fingerprint = ""
    with suppress(OSError):
        fingerprint = keys.source_fingerprint(session.path, is_transcript=is_transcript(session))
    found = imports.find([key], receipts, fingerprint, cache(partial(_digests, session, conversation)))
    if not found:
        return Visibility(details={"changed_since_import_as": earlier[0]})
    target = found[1]
    if home.once(read_registry).is_deleted(target):
        return Visibility(Status.HIDDEN, f"it was imported into v5 as {target}, which was then deleted")
    if folder := home.once(_v5_folders).get(target):
        return _replaced(f"it was imported into v5 as {target}", folder)
    return Visibility(details={"import_missing": target})


def _digests(session: Session, conversation: Conversation) -> set[str]:
    """Return each digest under which the ledger may have recorded a history. An earlier migrator mended a DAG's."""
    forms = [conversation.messages]
    if head_of(session):
        forms.append(as_loaded(conversation.messages, stem_of(session.path)))
    return {content_digest(messages, conversation.as_stored) for messages in forms}


def is_imported(home: Home, transcript: Path) -> bool:
    """Tell whether v5 has taken the place of a transcript, with all that each of its heads holds now."""
    if not home.is_whole:
        return False
    session = Session(app=home.app.id, id=stem_of(transcript), format="jsonl", path=transcript, bytes=0, updated=None)
    heads = ((replace(session, details={"head": it.id}), it.messages) for it in read_transcript(transcript).heads)
    return all(_as_imported(home, head, Conversation(messages)).status is Status.HIDDEN for head, messages in heads)


def outgrows(home: Home, copy: Session, other: Session) -> bool:
    """Tell whether a session has newer turns than its namesake, which began as the same conversation."""
    is_newer = bool(copy.updated and other.updated and copy.updated > other.updated)
    if {copy.format, other.format} <= {"v4", "v5"}:
        lead = size_of(copy.path / FRAME_LOG, {}) - size_of(other.path / FRAME_LOG, {})
        if not lead or not (is_newer or lead > 0):
            return False
    conversations = [read_session(home, it).conversation for it in (copy, other)]
    ours, theirs = (comparable_history(it.messages) for it in conversations)
    is_ahead = is_prefix(theirs, ours) or (is_newer and ours[:2] == theirs[:2])
    return is_ahead and not is_prefix(ours, theirs) and all(it.is_whole for it in conversations)


def _receipts_of(home: Home, session: Session) -> list[Receipt]:
    ledger, path, head = home.once(read_ledger), session.path, head_of(session)
    if not ledger.receipts:
        return []
    if not is_transcript(session):  # A paired store is recorded under its transcript.
        sources = [keys.store_key(path), keys.transcript_key(transcript_beside(path))]
    else:
        plain = keys.transcript_key(path)
        is_primary = ledger.records.get(plain, {}).get("legacyPrimaryHead") in (None, "", head)
        sources = [keys.transcript_key(path, head), plain] if is_primary else [keys.transcript_key(path, head)]
    return [receipt for key in dict.fromkeys(sources) for receipt in ledger.receipts.get(key, ())]


def _as_paired(home: Home, session: Session, conversation: Conversation) -> Visibility | None:
    if not is_transcript(session):
        transcript = transcript_beside(session.path)
        pair = _pair_of(home, transcript) if os.path.isfile(transcript) else None
        if pair and pair.folder == session.path and _is_outgrown(pair, transcript):
            return _replaced("the transcript of the same name holds all of it and more", transcript)
        return None
    pair = _pair_of(home, session.path) if session.details.get("selected", True) else None
    if pair and (_covers(pair, conversation) or (pair.format == "v4" and _is_sound_and_newer(pair, session))):
        return _replaced(f"the app uses {pair.folder.parent.name}/{pair.folder.name} instead", pair.folder)
    return None


def _as_converted(home: Home, session: Session, conversation: Conversation) -> Visibility | None:
    for store in home.once(_conversions).get(session.path.name, ()):
        is_of_this_head = not is_transcript(session) or origin_of(store).head in ("", head_of(session))
        if store.folder != session.path and is_of_this_head and _covers(store, conversation):
            return _replaced(f"it was converted to {store.folder.name}", store.folder)
    return None


def _replaced(reason: str, by: Path) -> Visibility:
    return Visibility(Status.HIDDEN, reason, {"replaced_by": str(by)})


def _covers(store: SessionStore, conversation: Conversation) -> bool:
    """Tell whether a store holds all of a conversation. Damage on either side might hide work, so it means no."""
    theirs = read_store(store.folder)
    if not (theirs.is_whole and conversation.is_whole):
        return False
    return is_prefix(comparable_history(conversation.messages), comparable_history(theirs.messages))


def _is_sound_and_newer(store: SessionStore, session: Session) -> bool:
    with suppress(OSError):
        is_newer = session.updated is None or store.log.stat().st_mtime >= session.updated.timestamp()
        return is_newer and read_store(store.folder, keep_messages=False).is_whole
    return False


def _is_outgrown(store: SessionStore, path: Path) -> bool:
    stored, transcript = read_store(store.folder), read_transcript(path)
    theirs, ours = comparable_history(stored.messages), comparable_history(transcript.selected.messages)
    return stored.is_whole and not transcript.flaws and len(theirs) < len(ours) and is_prefix(theirs, ours)


def _pair_of(home: Home, transcript: Path) -> SessionStore | None:
    return next((open_store(folder) for folder in pairs_of(transcript) if folder in home.once(bases_by_path)), None)


def _v5_folders(home: Home) -> dict[str, Path]:
    return {folder.name: folder for folder in home.once(read_layout).v5}


def _conversions(home: Home) -> dict[str, list[SessionStore]]:
    """Index converted stores by their source's name, as its path is wrong once a home has moved. Content decides."""
    stores = defaultdict(list)
    for store in (open_store(store.path) for store in home.once(read_layout).stores):
        if store.manifest.source and not store.is_fork:
            stores[stored_path(store.manifest.source.path).name].append(store)
    return stores
