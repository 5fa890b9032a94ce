"""Find the project of a folder under `projects/`. A slug cannot be reversed, so it only confirms a guess."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from celestea_cli.apps.reasonix.formats.desktop.projects import folders_with_slug, read_projects, read_tabs
from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.apps.reasonix.formats.folders import Base, read_layout
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.paths import is_absolute, slug_of, usable_path
from celestea_cli.apps.reasonix.formats.stores.replay import Replay
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.formats.transcripts.meta import read_meta
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript
from celestea_cli.apps.reasonix.layout import HEADER
from celestea_cli.formats.documents import read_document
from celestea_cli.manifest.home import Home

_WORKSPACE_LINE = re.compile(r"^Current workspace: (.+)$", re.MULTILINE)
_OPENING_COMMITS = 16


def root_of(home: Home, base: Base) -> str | None:
    """Return the root of a folder's project, or None for a global folder and for a project that nothing names."""
    if base.is_global or base.tab_root:
        return base.tab_root
    found, slug = home.once(_found_roots), base.path.name
    if base.path not in found:
        found[base.path] = (
            home.once(_listed_roots).get(slug) or home.once(_header_roots).get(slug) or _root_from_sessions(home, base)
        )
    return found[base.path]


def known_roots(home: Home) -> list[str]:
    """Return every project's root that the home's files name."""
    layout = home.once(read_layout)
    found = [*_named_roots(home), *map(header_cwd, layout.v5), *(root_of(home, base) for base in layout.bases)]
    return list(dict.fromkeys(_usable(found)))


def unmatched_projects(home: Home) -> list[Path]:
    """Return the projects named by `--project` that have no folder in this home."""
    slugs = {base.path.name for base in home.once(read_layout).bases}
    return [project for project in home.projects if slug_of(str(project)) not in slugs]


def header_cwd(folder: Path) -> str | None:
    return usable_path(read_document(folder / HEADER).fields.get("cwd"))


def _found_roots(home: Home) -> dict[Path, str | None]:
    return {}


def _listed_roots(home: Home) -> dict[str, str]:
    return _by_slug(_named_roots(home))


def _named_roots(home: Home) -> list[str | None]:
    return [
        *(str(project) if is_absolute(str(project)) else os.path.abspath(project) for project in home.projects),
        *(project.root for project in read_projects(home)),
        *(tab.root for tab in read_tabs(home)),
        *(workspace.root for workspace in home.once(read_registry).workspaces.values()),
    ]


def _header_roots(home: Home) -> dict[str, str]:
    return _by_slug(dict.fromkeys(map(header_cwd, home.once(read_layout).v5)))


def _by_slug(roots: Iterable[str | None]) -> dict[str, str]:
    """Index the usable roots by their slugs. The first of several with one slug wins."""
    return {slug_of(root): root for root in reversed(list(_usable(roots)))}


def _usable(roots: Iterable[str | None]) -> Iterator[str]:
    for root in map(usable_path, roots):
        if root and is_absolute(root):
            yield os.path.normpath(root) if os.path.isabs(root) else root


def _root_from_sessions(home: Home, base: Base) -> str | None:
    """Return the root that a folder's sessions name. If they name only others it has moved, and the disk must tell."""
    has_moved = False
    for root in _usable(_roots_in_sessions(home, base)):
        if slug_of(root) == base.path.name:
            return root
        has_moved = True
    folders = list(folders_with_slug(base.path.name)) if has_moved else []
    return str(folders[0]) if len(folders) == 1 else None


def _roots_in_sessions(home: Home, base: Base) -> Iterator[str]:
    layout = home.once(read_layout)
    transcripts = [transcript.path for transcript in layout.transcripts if transcript.base == base]
    yield from (read_meta(path).text("workspace_root") for path in transcripts)
    for folder in layout.stores_of(base):
        store = open_store(folder)
        yield from _announced(Replay(store).read(islice(store.commits(), _OPENING_COMMITS)).messages)
    for path in transcripts:
        yield from _announced(read_transcript(path).selected.messages)


def _announced(messages: Iterable[Message]) -> Iterator[str]:
    for message in messages:
        if message.role == "system" or message.origin == "host" or message.content.startswith("<session-context"):
            for text in _WORKSPACE_LINE.findall(message.content):
                with suppress(ValueError):
                    yield json.loads(text) if text.startswith('"') else text
