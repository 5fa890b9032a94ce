"""Read the Desktop app's projects and saved tabs. They only help to find things, so a broken file says nothing."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.apps.reasonix.formats.paths import usable_path
from celestea_cli.apps.reasonix.layout import PROJECTS, fixed_path
from celestea_cli.common.folders import subfolders
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.key_case import lowered
from celestea_cli.formats.loose import objects_in, text_in, texts_in
from celestea_cli.manifest.home import Home

_MOST_TRIES = 2000


class Project(Struct, frozen=True):
    root: str | None
    """The project's folder, or None for the global workspace."""
    title: str
    topics: list[str]
    pinned_topics: list[str]


class Tab(Struct, frozen=True):
    root: str | None
    """The tab's project, or None for a global tab."""
    transcript: Path | None


def read_projects(home: Home) -> list[Project]:
    """Return the projects that the Desktop app lists, with the global workspace first."""
    fields = lowered(read_document(fixed_path(home, "reasonix.projects")).fields)
    topics = [texts_in(fields, key) for key in ("globaltopics", "globalpinnedtopics")]
    return [Project(None, text_in(fields, "globaltitle").strip(), *topics)] + [
        Project(root, text_in(row, "title").strip(), texts_in(row, "topics"), texts_in(row, "pinnedtopics"))
        for row in _rows(fields, "projects")
        if (root := usable_path(row.get("root")))
    ]


def read_tabs(home: Home) -> list[Tab]:
    tabs = []
    for row in _rows(lowered(read_document(fixed_path(home, "reasonix.tabs")).fields), "tabs"):
        root = usable_path(row.get("workspaceroot")) if row.get("scope") == "project" else None
        transcript = usable_path(row.get("sessionpath"))
        tabs.append(Tab(root, Path(os.path.normpath(transcript)) if transcript and os.path.isabs(transcript) else None))
    return tabs


def project_folders(home: Home) -> list[Path]:
    """Return the project folders of a home on this machine, without reading a session."""
    listed = [project.root for project in read_projects(home)]
    listed += [workspace.root for workspace in home.once(read_registry).workspaces.values()]
    folders = [*home.projects, *(Path(root) for root in map(usable_path, listed) if root and os.path.isabs(root))]
    for base in subfolders(home.root("state") / PROJECTS, {}):
        folders += folders_with_slug(base.name) if "-" in base.name else ()
    return list(dict.fromkeys(folders))


def folders_with_slug(slug: str) -> Iterator[Path]:
    """Yield the folders that have this slug. Each dash is a separator or part of a name, and the disk tells which."""
    drive, _, rest = slug.partition("-")
    pending = [(f"{drive}:{os.sep}" if drive else os.sep, rest.lstrip("-").split("-"))]
    for _ in range(_MOST_TRIES):
        if not pending:
            return
        folder, words = pending.pop()
        if not words and os.path.isabs(folder):
            real = os.path.realpath(folder)  # A slug from Windows has lost its capitals.
            yield Path(real if Path(real) == Path(folder) else folder)
        for count in range(1, len(words) + 1):
            name = "-".join(words[:count])
            if name.strip(".") and os.path.isdir(child := os.path.join(folder, name)):
                pending.append((child, words[count:]))


def _rows(fields: dict[str, Any], key: str) -> list[dict[str, Any]]:
    return [lowered(row) for _, row in objects_in(fields, key)]
