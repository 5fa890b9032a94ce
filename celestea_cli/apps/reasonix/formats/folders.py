"""Find the sessions of a home by listing its folders, never through an index."""

import os
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.desktop.projects import read_tabs
from celestea_cli.apps.reasonix.formats.paths import slug_of
from celestea_cli.apps.reasonix.layout import (
    EVENT_LOG,
    PROJECTS,
    STORE_ROOTS,
    TRANSCRIPTS,
    V5_ROOT,
    global_root,
    is_transcript_name,
    transcript_of,
)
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


class Layout(Struct, frozen=True):
    bases: list[Base]
    v5: list[Path]
    stores: list[Located]
    transcripts: list[Located]
    unreadable: dict[Path, str]
    """Folders that could not be listed, with the reason."""
    orphans: list[Located] = []
    """Transcripts that are gone, though an event log of their name is left. The app does not find these."""


def read_layout(home: Home) -> Layout:
    """List every session's folder and transcript in a home. Call it as `home.once(read_layout)`."""
    layout = Layout([], [], [], [], {})
    if not home.is_whole:
        return layout
    state, global_slug = home.root("state"), slug_of(str(global_root(home)))
    layout.v5.extend(_session_folders(state / V5_ROOT, layout))
    projects = [Path(entry.path) for entry in _entries(state / PROJECTS, layout) if os.path.isdir(entry.path)]
    bases = [Base(state, True), *(Base(folder, folder.name == global_slug) for folder in projects)]
    folders = {base.path / TRANSCRIPTS: base for base in bases}
    own, known = list(folders), set(map(os.path.realpath, folders))
    for tab in read_tabs(home):
        # A tab of a copied home may name a transcript that the home has its own copy of.
        if not tab.transcript or (home.confined and any(os.path.isfile(it / tab.transcript.name) for it in own)):
            continue
        if os.path.realpath(folder := tab.transcript.parent) not in known:
            known.add(os.path.realpath(folder))
            folders[folder] = Base(folder.parent, tab.root is None, tab.root)
    for folder, base in folders.items():
        names = [entry.name for entry in _entries(folder, layout) if not os.path.isdir(entry.path)]
        layout.transcripts.extend(Located(folder / name, base) for name in names if is_transcript_name(name))
        logged = {transcript_of(folder / name).name for name in names if name.endswith(EVENT_LOG)}
        layout.orphans.extend(Located(folder / name, base) for name in sorted(logged.difference(names)))
        if all(base.path != other.path for other in layout.bases):
            layout.bases.append(base)
            for root in STORE_ROOTS:
                layout.stores.extend(Located(path, base) for path in _session_folders(base.path / root, layout))
    return layout


def bases_by_path(home: Home) -> dict[Path, Base]:
    layout = home.once(read_layout)
    return {source.path: source.base for source in (*layout.stores, *layout.transcripts, *layout.orphans)}


def _session_folders(root: Path, layout: Layout) -> list[Path]:
    return [root / entry.name for entry in _entries(root, layout) if entry.is_dir(follow_symlinks=False)]


def _entries(folder: Path, layout: Layout) -> list[os.DirEntry[str]]:
    try:
        return sorted((entry for entry in os.scandir(folder) if not entry.name.startswith(".")), key=lambda it: it.name)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        layout.unreadable[folder] = error.strerror or str(error)
        return []
