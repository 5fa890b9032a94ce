"""Trace a store to the origin that it shares with its relatives, and tell whether that is a recovery copy."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.paths import is_absolute, place_in_home, stored_path, usable_path
from celestea_cli.apps.reasonix.formats.stores.store import SessionStore, open_store
from celestea_cli.apps.reasonix.formats.transcripts.meta import is_recovery_copy
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript, readable_schema
from celestea_cli.apps.reasonix.layout import (
    LEGACY,
    MANIFEST,
    PROJECTS,
    PROTOTYPE,
    is_transcript_name,
    transcript_beside,
)

_MOST_STEPS = 32


class Origin(Struct, frozen=True):
    path: Path
    """A transcript or a store. It need not exist any more."""
    depth: int = 0
    """How many conversions lie between it and the store."""
    is_transcript: bool = False
    head: str = ""
    legacy_dir: Path | None = None
    """Where the first conversion keeps its frozen copy of the transcript."""


def origin_of(store: SessionStore) -> Origin:
    """Return what a store descends from. A user's fork is its own origin, as is a store with a broken ancestry."""
    for depth, (path, ancestor) in enumerate(_ancestry(store)):
        if ancestor.manifest.source is None or ancestor.is_fork:
            return Origin(path, depth)
        if transcript := _source_transcript(ancestor):
            legacy_dir = ancestor.folder / LEGACY
            head, frozen = ancestor.manifest.source.legacy_head_id, legacy_dir / transcript.name
            if not head and readable_schema(frozen) == 2:
                head = read_transcript(frozen).selected.id
            return Origin(transcript, depth + 1, True, head, legacy_dir)
    return Origin(store.folder)


def descends_from_recovery_copy(store: SessionStore) -> bool:
    """Tell whether a store was made from a recovery copy. A user's fork of one is their own work, so does not count."""
    for path, ancestor in _ancestry(store):
        if ancestor.is_fork:
            return False
        transcripts = [transcript_beside(path)]
        if transcript := _source_transcript(ancestor):
            transcripts += [transcript, ancestor.folder / LEGACY / transcript.name]
        if any(map(is_recovery_copy, transcripts)):
            return True
    return False


def is_of_recovery(session: Path) -> bool:
    """Tell whether a transcript is a recovery copy, or a store was made from one."""
    return descends_from_recovery_copy(open_store(session)) if os.path.isdir(session) else is_recovery_copy(session)


def _ancestry(store: SessionStore) -> Iterator[tuple[Path, SessionStore]]:
    """Yield a store, then its parents, each with the path that it had. A parent that is gone is read from its copy."""
    path, seen = store.folder, set[Path]()
    while path not in seen and len(seen) <= _MOST_STEPS:
        seen.add(path)
        yield path, store
        parent = _source_path(store)
        if parent is None or _source_transcript(store):
            return
        folders = (folder for folder in (parent, store.folder / PROTOTYPE) if os.path.isfile(folder / MANIFEST))
        if (folder := next(folders, None)) is None:
            return
        path, store = parent, open_store(folder, parent.name)


def _source_path(store: SessionStore) -> Path | None:
    """Return where a store's source lies now, since the home or the project's folder may have moved."""
    text = store.manifest.source and usable_path(store.manifest.source.path)
    if not text or not is_absolute(text):
        return None
    named, base = stored_path(text), store.folder.parent.parent
    state = base.parent.parent if base.parent.name == PROJECTS else base
    places = [place_in_home(named, state), base / named.parent.name / named.name]
    fallback = Path(os.path.normpath(text)) if os.path.isabs(text) else places[0]
    return next((place for place in places if ".." not in named.parts and os.path.lexists(place)), fallback)


def _source_transcript(store: SessionStore) -> Path | None:
    source, path = store.manifest.source, _source_path(store)
    return path if source and path and source.version in ("", "legacy") and is_transcript_name(path.name) else None
