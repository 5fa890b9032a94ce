"""The workspaces of all the homes in scope, with what their sessions add up to."""

import stat
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from celestea_cli.disk.usage import Usage
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Session, Skipped, Status, unmeasured
from celestea_cli.sessions.catalog import describe_all, read_catalog, sources_of

_SESSION_KINDS = ("sessions", "archive", "trash")


class ListedWorkspace(Struct, frozen=True):
    app: str
    name: str | None
    """None stands for the sessions that belong to no workspace."""
    path: Path | None
    registered: bool
    exists: bool | None
    """None if the project's folder is unknown or out of reach."""
    sessions: int
    by_status: dict[str, int]
    bytes: int
    updated: datetime | None
    home: Path


class Listing(Struct, frozen=True):
    workspaces: list[ListedWorkspace]
    skipped: list[Skipped]


def list_workspaces(homes: Sequence[Home]) -> Listing:
    """List each home's workspaces. What several homes name, as a copy does a project's sessions, counts once."""
    catalog, usage = read_catalog(homes), Usage(homes)
    said = {it.path for it in catalog.skipped}
    listing = Listing([], [*catalog.skipped, *(it for it in unmeasured(usage.unreadable) if it.path not in said)])
    for home in homes:
        members: defaultdict[str | None, list[Session]] = defaultdict(list)
        sizes: Counter[str | None] = Counter()
        for row in usage.rows:
            if (row.app, row.home) == (home.app.id, home.path) and (row.workspace or row.kind in _SESSION_KINDS):
                sizes[row.workspace] += row.bytes
        for handle in describe_all([it for it in catalog.sessions if it.home is home]):
            members[handle.session.workspace].append(handle.session)
        known = [entry for source in sources_of(home.app) for entry in source.workspaces(home)]
        rows: list[tuple[str | None, Path | None, bool]] = [
            (entry.name, entry.path, entry.registered) for entry in known
        ]
        rows += [(name, None, False) for name in {*members, *filter(None, sizes)} - {entry.name for entry in known}]
        for name, path, registered in sorted(rows, key=lambda row: (not row[2], not row[0], row[0] or "")):
            own = members.pop(name, [])  # Two workspaces with one name do not both count them.
            counts = Counter(session.status for session in own)
            workspace = ListedWorkspace(
                app=home.app.id,
                home=home.path,
                name=name,
                path=path,
                registered=registered,
                exists=_is_folder(path) if path else None,
                sessions=len(own),
                by_status={status.value: counts[status] for status in Status},
                bytes=sizes.pop(name, 0),
                updated=max((session.updated for session in own if session.updated), default=None),
            )
            listing.workspaces.append(workspace)
    return listing


def _is_folder(path: Path) -> bool | None:
    try:
        return stat.S_ISDIR(path.stat().st_mode)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return False
    except OSError:
        return None
