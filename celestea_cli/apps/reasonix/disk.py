"""Reasonix's areas, and the trash, copies and caches that may go."""

import os
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.reasonix.formats.desktop.projects import read_tabs
from celestea_cli.apps.reasonix.formats.folders import Base, Place, read_layout, store_roots
from celestea_cli.apps.reasonix.formats.stores.cache import read_cache, unreadable_witnesses
from celestea_cli.apps.reasonix.formats.stores.replay import Replay
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.guards import session_locks
from celestea_cli.apps.reasonix.layout import (
    CACHE,
    CHECKPOINTS,
    CONTENT,
    MANIFEST,
    OFFSET_INDEX,
    QUERY_CACHE,
    RECENT,
    RECOVERY_CACHE,
    TRANSCRIPTS,
    TRASH,
    TRASH_META,
    V5_FOLDER,
    cache_of,
    family_of,
    files_of,
    name_of,
)
from celestea_cli.apps.reasonix.sessions.recovery_copies import judge_copies
from celestea_cli.apps.reasonix.sessions.source import workspace_of_base, workspace_of_source, workspace_of_v5
from celestea_cli.common.folders import Unreadable, list_folder, subfolders
from celestea_cli.common.parallel import spread
from celestea_cli.formats.documents import read_document
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import Home
from celestea_cli.model.disk import Area, Clutter

_KINDS = {Place.TRASH: "trash", Place.CACHE: "trash", Place.ARCHIVE: "archive"}
_STORE_PARTS = {"": "sessions", CONTENT: "attachments", QUERY_CACHE: "cache", RECOVERY_CACHE: "cache"}
_FIRST_TIME_IN_MILLISECONDS = 10**11
_WEIGHT_OF_A_STORE = 128 << 10


def areas(home: Home, unreadable: Unreadable) -> Iterator[Area]:
    layout, state = home.once(read_layout), home.root("state")
    unreadable |= layout.unreadable
    for root, base in store_roots(layout).items():
        yield from _store_areas(home, root, base)
    for source in (*layout.transcripts, *layout.orphans, *layout.asides.values()):
        session, workspace = source.path, workspace_of_source(home, source.path, source.base)
        aside, name = layout.asides.get(session), name_of(session)
        kind = _KINDS.get(aside.place, "sessions") if aside else "sessions"
        for path in files_of(session):
            is_cache = path.parent != session.parent
            folder = path.parent.parent if path.parent.parent.name == TRASH else path.parent
            yield Area(path, "cache" if is_cache else kind, workspace, name, folder=folder, owner=session)
    for base in (it for it in layout.bases if it.path.is_relative_to(state)):  # A tab's may be any folder.
        workspace = workspace_of_base(home, base)
        yield Area(base.path / TRANSCRIPTS, "sessions", workspace)
        yield Area(base.path / TRANSCRIPTS / TRASH, "trash", workspace)
        if base.path != state:
            yield Area(base.path, "other", workspace)


def _store_areas(home: Home, root: Path, base: Base) -> Iterator[Area]:
    """Yield a folder's stores and their caches, a workspace at a time, and then what they share."""
    names, is_v5 = home.once(read_layout).store_names[root], root.name == V5_FOLDER
    own = None if is_v5 else workspace_of_base(home, base)
    by_workspace: dict[str | None, list[str]] = {} if is_v5 else {own: names}
    for name in names if is_v5 else ():
        by_workspace.setdefault(workspace_of_v5(home, root, name), []).append(name)
    caches = {it: _names_in(it) for it in (root / RECOVERY_CACHE, root / QUERY_CACHE)}
    for workspace, members in by_workspace.items():
        yield Area(root, "sessions", workspace, sessions=members)
        for folder, cached in caches.items():
            yield Area(folder, "cache", workspace, sessions=[it for it in members if it in cached], owner=root)
    if base.path.is_relative_to(home.root("state")):
        yield from (Area(root / name, kind, own) for name, kind in _STORE_PARTS.items())


def _names_in(folder: Path) -> set[str]:
    return {entry.name for entry in list_folder(folder, {})}


def clutter(home: Home, before: float) -> Iterator[Clutter]:
    layout, state = home.once(read_layout), home.root("state")
    in_tabs = {name for tab in read_tabs(home) if tab.transcript for name in tab.transcript.parent.parts}
    for base in layout.bases:
        for entry in subfolders(base.path / TRANSCRIPTS / TRASH, {}):
            if entry.name not in in_tabs and _trashed_at(Path(entry.path)) <= before:
                yield Clutter([Path(entry.path)], "remove old trash")
    for copy in judge_copies(home):
        if copy.is_redundant:
            yield Clutter(family_of(copy.path), "remove a redundant recovery copy")
    for path in (state / CACHE, *(root / QUERY_CACHE for root in store_roots(layout))):
        yield Clutter([path], "remove a cache that the app rebuilds")
    stores = []
    for root, names in layout.store_names.items():
        cached, folder = _names_in(root / RECOVERY_CACHE), str(root)
        stores += [root / it for it in names if it in cached or os.access(f"{folder}/{it}/{OFFSET_INDEX}", os.F_OK)]
    verdicts = sorted(spread(_has_spare_caches, stores, [_WEIGHT_OF_A_STORE] * len(stores)))
    for store in (stores[index] for index, is_spare in verdicts if is_spare):
        caches = list(filter(os.path.lexists, (cache_of(store), store / OFFSET_INDEX)))
        yield Clutter(caches, "remove a cache of what the session's log holds", [*session_locks(store / MANIFEST)])


def _trashed_at(folder: Path) -> float:
    """Return when the app noted that it trashed a session, or else when its folder in the trash last changed."""
    noted = read_document(folder / TRASH_META).fields.get("deletedAt")
    if isinstance(noted, int) and _FIRST_TIME_IN_MILLISECONDS < noted < 2**63:
        return noted / 1000
    return stamp.mtime if (stamp := stamp_if_reachable(folder)) else float("inf")


def _has_spare_caches(folder: Path) -> bool:
    """Tell whether a store's log is sound and holds all that its caches do, even those that the app now ignores."""
    store, cache, files = open_store(folder), read_cache(folder), cache_of(folder)
    if _names_in(files) - {RECENT, CHECKPOINTS} or (not cache.entries and read_document(files / RECENT).is_broken):
        return False  # What we cannot read may be ahead of the log.
    replay = Replay(store, keep_messages=False)
    if replay.read(store.commits()).flaws or any(unreadable_witnesses(folder)):
        return False
    cached = {it.id for it in cache.messages} | {it.message_id for it in cache.entries}
    return cache.durable_sequence <= replay.last_seq and cached - {""} <= replay.history.keys()
