"""The live, archived and deleted session folders as sessions, each with an id of its own."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.celestea.layout import LOG_NAME, Layout, Lifecycle, SessionFolder, Tier, is_history_name
from celestea_cli.common.words import quoted
from celestea_cli.model.sessions import Session, Status


class Cause(Enum):
    NO_LOG = auto()
    UNREGISTERED = auto()
    SYMLINK = auto()
    SHADOWED = auto()


class Hidden(Struct, frozen=True):
    cause: Cause
    reason: str


def why_hidden(session: SessionFolder, layout: Layout) -> list[Hidden]:
    """Return each cause that hides a session, the most basic first. The trash is never listed, so it has none."""
    if session.lifecycle is Lifecycle.TRASH:
        return []
    causes = []
    if not session.has_log:
        causes.append(Hidden(Cause.NO_LOG, f"its folder has no {LOG_NAME}"))
    if session.workspace.project is None and layout.knows_workspaces:
        causes.append(Hidden(Cause.UNREGISTERED, f"its workspace {quoted(session.workspace.name)} is not registered"))
    if session.is_link:
        causes.append(Hidden(Cause.SYMLINK, "its folder is a symlink"))
    if session.shadowed_by:
        causes.append(Hidden(Cause.SHADOWED, f"a session of the same name is at {session.shadowed_by}"))
    return causes


APP = "celestea"

_FORMAT = "jsonl"
_STATUSES = {Lifecycle.LIVE: Status.ACTIVE, Lifecycle.ARCHIVE: Status.ARCHIVED, Lifecycle.TRASH: Status.TRASHED}
_LIFECYCLE_ORDER = {lifecycle: rank for rank, lifecycle in enumerate(Lifecycle)}
TIME_SUFFIX = re.compile(r"-[0-9]+\.[0-9]+(-[0-9]+)?\Z")


def sessions_in(layout: Layout) -> Iterator[Session]:
    folders = [(folder, why_hidden(folder, layout)) for folder in layout.sessions.values()]
    # The copy that the app would use comes first, and so gets the plain id.
    folders.sort(key=lambda pair: (bool(pair[1]), _LIFECYCLE_ORDER[pair[0].lifecycle]))
    plain_ids = {folder.id for folder, _ in folders}
    taken: set[str] = set()
    for folder, hidden in folders:
        session_id, copies = folder.id, 0
        while session_id in taken or (copies and session_id in plain_ids):
            copies += 1
            session_id = f"{folder.id}@{_root_kind(folder)}"
            if copies > 1:
                session_id += f"-{copies}"
        taken.add(session_id)
        size, updated = _measure(folder.path)
        yield Session(
            app=APP,
            id=session_id,
            workspace=folder.workspace.name,
            format=_FORMAT,
            path=folder.path,
            bytes=size,
            updated=updated,
            status=Status.HIDDEN if hidden else _STATUSES[folder.lifecycle],
            hidden_reason="; ".join(cause.reason for cause in hidden) or None,
            details={"root": _root_kind(folder)},
        )


def loose_session(path: Path) -> Session:
    """Make a session of a folder or a single log that lies in no known home."""
    size, updated = _measure(path)
    return Session(app=APP, id=path.name, format=_FORMAT, path=path, bytes=size, updated=updated)


def title_from(folder_name: str) -> str:
    return TIME_SUFFIX.sub("", folder_name) or folder_name


def _root_kind(folder: SessionFolder) -> str:
    if folder.lifecycle is Lifecycle.LIVE:
        return folder.tier.value
    return folder.lifecycle.value if folder.tier is Tier.CANONICAL else f"{folder.tier}-{folder.lifecycle}"


def _measure(path: Path) -> tuple[int, datetime | None]:
    """Return the size of the whole history, and when it was last written."""
    try:
        try:
            stats = [os.stat(f"{path}/{name}") for name in os.listdir(path) if is_history_name(name)]
        except NotADirectoryError:
            stats = [path.stat()]
    except OSError:
        return 0, None
    size = sum(stat.st_size for stat in stats)
    try:
        return size, datetime.fromtimestamp(max(stat.st_mtime for stat in stats or [path.stat()]), UTC)
    except (OSError, ValueError, OverflowError):
        return size, None
