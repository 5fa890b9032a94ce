"""Find the sessions of a home by listing its folders, never through an index."""

import os
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.conversation import Damage
from celestea_cli.apps.reasonix.formats.desktop.projects import project_folders, read_tabs
from celestea_cli.apps.reasonix.formats.paths import slug_of
from celestea_cli.apps.reasonix.formats.transcripts.transcript import is_other_data, read_transcript, readable_schema
from celestea_cli.apps.reasonix.layout import (
    ARCHIVE,
    BACKUP,
    EVENT_LOG,
    FAMILY,
    GLOBAL_WORKSPACE,
    PROJECTS,
    RECOVERY_CACHE,
    STORE_ROOTS,
    SUBAGENTS,
    SUPERSEDED,
    TRANSCRIPTS,
    TRASH,
    V5_ROOT,
    global_root,
    is_transcript_name,
    sidecar,
    store_of,
    transcript_of,
)
from celestea_cli.common.conflict_copies import original_of
from celestea_cli.common.folders import Unreadable, list_folder, subfolders
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import Home


class Base(Struct, frozen=True):
    """A folder with `sessions`, `sessions-v3` and `sessions-v4` in it, all of one workspace."""

    path: Path
    is_global: bool
    tab_root: str | None = None
    """The project of the saved tab that names this folder, if nothing else names it."""


class Located(Struct, frozen=True):
    path: Path
    base: Base


class Place(Enum):
    """Where a conversation lies that the app neither lists nor migrates."""

    TRASH = auto()
    SUBAGENT = auto()
    ARCHIVE = auto()
    V0_FOLDER = auto()
    V0_LOG = auto()
    BACKUP = auto()
    CONFLICT_COPY = auto()
    CACHE = auto()


class Aside(Located, frozen=True):
    place: Place


class Layout(Struct, frozen=True, dict=True):
    bases: list[Base]
    store_names: dict[Path, list[str]]
    """The stores in each folder that may hold some. They come in thousands, so their paths are made only on use."""
    transcripts: list[Located]
    unreadable: Unreadable
    orphans: list[Located] = []
    """Transcripts that are gone, though an event log of their name is left. The app does not find these."""
    asides: dict[Path, Aside] = {}

    @cached_property
    def v5(self) -> list[Path]:
        return [root / name for root, names in self.store_names.items() if root.match(V5_ROOT) for name in names]

    @cached_property
    def stores(self) -> list[Located]:
        return [Located(path, base) for base in self.bases for path in self.stores_of(base)]

    def stores_of(self, base: Base) -> Iterator[Path]:
        for root in (base.path / name for name in STORE_ROOTS):
            yield from map(root.joinpath, self.store_names[root])

    @property
    def folders(self) -> list[Path]:
        """Return the folder of every store, those of v5 first."""
        return [*self.v5, *(store.path for store in self.stores)]


def read_layout(home: Home) -> Layout:
    """List every session's folder and transcript in a home. Call it as `home.once(read_layout)`."""
    layout = Layout([], {}, [], {})
    if not home.is_whole:
        return layout
    state = home.root("state")
    layout.store_names[state / V5_ROOT] = _session_names(state / V5_ROOT, layout)
    projects = [Path(entry.path) for entry in subfolders(state / PROJECTS, layout.unreadable)]
    bases = [Base(state, True), *(Base(folder, _is_global(home, folder.name)) for folder in projects)]
    folders = {base.path / TRANSCRIPTS: base for base in bases}
    own, known = list(folders), set(map(os.path.realpath, folders))
    for tab in [] if home.is_backup else read_tabs(home):
        # A tab of a copied home may name a transcript that the home has its own copy of.
        if not tab.transcript or (home.confined and any(os.path.isfile(it / tab.transcript.name) for it in own)):
            continue
        if os.path.realpath(folder := tab.transcript.parent) not in known:
            known.add(os.path.realpath(folder))
            folders[folder] = Base(folder.parent, tab.root is None, tab.root)
    for folder, base in folders.items():
        _add_transcripts(folder, base, layout)
        if all(base.path != other.path for other in layout.bases):
            layout.bases.append(base)
            for root in (base.path / name for name in STORE_ROOTS):
                layout.store_names[root] = _session_names(root, layout)
    for root, base in store_roots(layout).items():
        others = set(_session_names(root / RECOVERY_CACHE, layout)).difference(layout.store_names[root])
        caches = (root / RECOVERY_CACHE / name for name in sorted(others))
        layout.asides.update({it: Aside(it, base, Place.CACHE) for it in caches if not os.path.lexists(store_of(it))})
    _add_transcripts(state / ARCHIVE, bases[0], layout, Place.ARCHIVE)
    return layout


def store_roots(layout: Layout) -> dict[Path, Base]:
    """Return each folder of a whole home that may hold stores."""
    state = layout.bases[0]
    return {state.path / V5_ROOT: state} | {base.path / root: base for base in layout.bases for root in STORE_ROOTS}


def outlying_sessions(home: Home) -> dict[Path, str]:
    """Map the sessions that only a saved tab leads to, outside the home, to places in their workspace's folder."""
    state, layout = home.root("state"), home.once(read_layout)
    places: dict[Path, str] = {}
    for base in (it for it in layout.bases if not it.path.is_relative_to(state)):
        inside = f"{PROJECTS}/{slug_of(base.tab_root)}/" if base.tab_root else ""
        places |= {base.path / root: inside + root for root in STORE_ROOTS}
        for transcript in (it.path for it in (*layout.transcripts, *layout.orphans) if it.base == base):
            family = filter(os.path.lexists, (sidecar(transcript, ending) for ending in FAMILY))
            places |= {path: f"{inside}{TRANSCRIPTS}/{path.name}" for path in family}
    return places


def _is_global(home: Home, slug: str) -> bool:
    """Tell whether a folder under `projects/` is the global workspace's, of this home or of a place where it lay."""
    if slug == slug_of(str(global_root(home))):
        return True
    return slug.endswith(f"-{GLOBAL_WORKSPACE}") and not any(
        slug_of(str(root)) == slug and root.name != GLOBAL_WORKSPACE for root in home.once(project_folders)
    )


def bases_by_path(home: Home) -> dict[Path, Base]:
    layout = home.once(read_layout)
    sources = (*layout.stores, *layout.transcripts, *layout.orphans, *layout.asides.values())
    return {source.path: source.base for source in sources}


def _add_transcripts(folder: Path, base: Base, layout: Layout, place: Place | None = None) -> None:
    """Add a folder's conversations and those below it. `place` is None for a folder that the app lists."""
    entries = _entries(folder, layout)
    names = {entry.name for entry in entries if not os.path.isdir(entry.path)}
    for path in (folder / name for name in sorted(names)):
        if is_transcript_name(path.name):
            if is_other_data(path) or (_is_blank(path) and _is_copy_of_a_logged_one(path, names)):
                continue
            if aside := place or (Place.SUBAGENT if path.name.startswith("subagent-") else None):
                layout.asides[path] = Aside(path, base, aside)
            else:
                layout.transcripts.append(Located(path, base))
        elif aside := _stand_in(path, names):
            if aside is Place.V0_LOG and not place and readable_schema(path):
                layout.orphans.append(Located(transcript_of(path), base))
            elif _may_hold_messages(path):
                layout.asides[path] = Aside(path, base, place or aside)
    for name in (entry.name for entry in entries if entry.name not in names or entry.name == SUBAGENTS):
        if name == SUBAGENTS and place in (None, Place.TRASH, Place.V0_FOLDER):
            _add_transcripts(folder / name, base, layout, place if place is Place.TRASH else Place.SUBAGENT)
        elif not place and folder.name == TRANSCRIPTS and not name.endswith(FAMILY):
            _add_transcripts(folder / name, base, layout, Place.V0_FOLDER)
    for trashed in [] if place else _session_names(folder / TRASH, layout):
        _add_transcripts(folder / TRASH / trashed, base, layout, Place.TRASH)


def _stand_in(path: Path, names: set[str]) -> Place | None:
    """Tell what a file that is no transcript is, if it may hold a conversation that no transcript stands for."""
    if path.name.endswith(EVENT_LOG):
        transcript = transcript_of(path)
        return Place.V0_LOG if transcript.name not in names or _is_blank(transcript) else None
    if path.name.endswith(BACKUP):
        stem = path.name.removesuffix(SUPERSEDED).removesuffix(BACKUP)
        return Place.BACKUP if names.isdisjoint((f"{stem}.jsonl", stem + EVENT_LOG)) else None
    return Place.CONFLICT_COPY if original_of(path.name, EVENT_LOG) else None


def _may_hold_messages(path: Path) -> bool:
    """Tell whether a file has a message, or is one that cannot be read and that no other check would report."""
    transcript = read_transcript(path)
    is_closed = not path.name.endswith(EVENT_LOG) and any(it.damage is Damage.UNREADABLE for it in transcript.flaws)
    return is_closed or transcript.has_messages


def _is_blank(transcript: Path) -> bool:
    stamp = stamp_if_reachable(transcript)
    return stamp is not None and not stamp.size and os.path.isfile(transcript) and not readable_schema(transcript)


def _is_copy_of_a_logged_one(transcript: Path, names: set[str]) -> bool:
    """Tell whether an empty transcript is a conflict copy of one that a log stands for."""
    originals = (transcript_of(Path(name)).name for name in names if name.endswith(EVENT_LOG))
    return any(original_of(transcript.name, name) == name for name in originals)


def _session_names(root: Path, layout: Layout) -> list[str]:
    return [entry.name for entry in subfolders(root, layout.unreadable) if not entry.is_symlink()]


def _entries(folder: Path, layout: Layout) -> list[os.DirEntry[str]]:
    return [entry for entry in list_folder(folder, layout.unreadable) if not entry.name.startswith(".")]
