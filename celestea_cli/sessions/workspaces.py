"""The workspaces of all the homes in scope, with what their sessions add up to."""

import os
import stat
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from celestea_cli.formats.documents import fault_of
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Session, Skipped, Status
from celestea_cli.sessions.catalog import describe_all, read_catalog, sources_of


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
    listing = Listing([], [])
    for home in homes:
        catalog = read_catalog([home])
        listing.skipped.extend(catalog.skipped)
        members: defaultdict[str | None, list[Session]] = defaultdict(list)
        places: defaultdict[str | None, set[Path]] = defaultdict(set)
        for handle in describe_all(catalog.sessions):
            places[handle.session.workspace].update(handle.source.places(home, handle.session))
            members[handle.session.workspace].append(handle.session)
        known = [entry for source in sources_of(home.app) for entry in source.workspaces(home)]
        rows: list[tuple[str | None, Path | None, bool]] = [
            (entry.name, entry.path, entry.registered) for entry in known
        ]
        rows += [(name, None, False) for name in members.keys() - {entry.name for entry in known}]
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
                bytes=_size_of(places.pop(name, set()), listing.skipped),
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


def _size_of(paths: set[Path], skipped: list[Skipped]) -> int:
    """Add up the sizes of these files and folders. A symlink takes no room of its own, and is not followed."""
    total, pending = 0, sorted(map(str, paths))
    while pending:
        path = pending.pop()
        try:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                pending += [os.path.join(path, name) for name in os.listdir(path)]
            elif stat.S_ISREG(status.st_mode):
                total += status.st_size
        except FileNotFoundError:
            continue
        except OSError as error:
            skipped.append(Skipped(Path(path), f"{fault_of(error).reason}, so its size is left out"))
    return total
