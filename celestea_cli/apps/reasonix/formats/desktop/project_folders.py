"""The project folders of a home that exist on this machine, found without reading a session."""

import os
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.reasonix.formats.desktop.projects import read_projects, usable_path
from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.manifest.home import Home

_MOST_TRIES = 2000


def project_folders(home: Home) -> list[Path]:
    listed = [project.root for project in read_projects(home)]
    listed += [workspace.root for workspace in home.once(read_registry).workspaces.values()]
    folders = [*home.projects, *(Path(root) for root in map(usable_path, listed) if root and os.path.isabs(root))]
    for base in (home.root("state") / "projects").glob("*-*"):
        folders += _spelt_by(base.name)
    return list(dict.fromkeys(folders))


def _spelt_by(slug: str) -> Iterator[Path]:
    """Each dash of a slug is a separator or part of a name, and the disk tells which."""
    drive, _, rest = slug.partition("-")
    pending = [(f"{drive}:{os.sep}" if drive else os.sep, rest.lstrip("-").split("-"))]
    for _ in range(_MOST_TRIES):
        if not pending:
            return
        folder, words = pending.pop()
        if not words and os.path.isabs(folder):
            yield Path(folder)
        for count in range(1, len(words) + 1):
            name = "-".join(words[:count])
            if name.strip(".") and os.path.isdir(child := os.path.join(folder, name)):
                pending.append((child, words[count:]))
