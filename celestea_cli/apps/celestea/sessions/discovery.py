"""The live, archived and deleted session folders as sessions, each with an id of its own."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from enum import Enum, auto
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.celestea.layout import (
    LOG_NAME,
    PRECOMPACT_NAME,
    Layout,
    Lifecycle,
    SessionFolder,
    Tier,
    active_session,
    is_history_name,
    read_layout,
)
from celestea_cli.apps.session_restorer import Copy, Standing
from celestea_cli.common.conflict_copies import original_of
from celestea_cli.common.folders import list_folder, size_of
from celestea_cli.common.times import moment_at
from celestea_cli.common.words import quoted
from celestea_cli.manifest.home import Home
from celestea_cli.model.sessions import Session, Status


class Cause(Enum):
    NO_LOG = auto()
    UNREGISTERED = auto()
    SYMLINK = auto()
    SHADOWED = auto()


def why_hidden(session: SessionFolder, layout: Layout) -> dict[Cause, str]:
    """Word each cause that hides a session, the most basic first. The trash is never listed, so it has none."""
    if session.lifecycle is Lifecycle.TRASH:
        return {}
    causes = {}
    if not session.has_log:
        causes[Cause.NO_LOG] = f"its folder has no {LOG_NAME}"
    if session.workspace.project is None and layout.knows_workspaces:
        causes[Cause.UNREGISTERED] = f"its workspace {quoted(session.workspace.name)} is not registered"
    if session.is_link:
        causes[Cause.SYMLINK] = "its folder is a symlink"
    if session.shadowed_by:
        causes[Cause.SHADOWED] = f"a session of the same name is at {session.shadowed_by}"
    return causes


APP = "celestea"

_FORMAT = "jsonl"
_LOG_STEM = LOG_NAME.partition(".")[0]
_STATUSES = {Lifecycle.LIVE: Status.ACTIVE, Lifecycle.ARCHIVE: Status.ARCHIVED, Lifecycle.TRASH: Status.TRASHED}
_LIFECYCLE_ORDER = {lifecycle: rank for rank, lifecycle in enumerate(Lifecycle)}
_STANDINGS = {Lifecycle.LIVE: Standing.LIVE, Lifecycle.ARCHIVE: Standing.ARCHIVED, Lifecycle.TRASH: Standing.TRASHED}
TIME_SUFFIX = re.compile(r"-[0-9]+\.[0-9]+(-[0-9]+)?\Z")


def sessions_in(layout: Layout) -> Iterator[Session]:
    folders = [(folder, why_hidden(folder, layout)) for folder in layout.sessions.values()]
    # The copy that the app would use comes first, and so gets the plain id.
    folders.sort(key=lambda pair: (bool(pair[1]), _LIFECYCLE_ORDER[pair[0].lifecycle]))
    plain_ids = {folder.id for folder, _ in folders}
    taken: set[str] = set()
    active = active_session(layout.registry)
    for folder, hidden in folders:
        session_id, copies = folder.id, 0
        while session_id in taken or (copies and session_id in plain_ids):
            copies += 1
            session_id = f"{folder.id}@{_root_kind(folder)}"
            if copies > 1:
                session_id += f"-{copies}"
        taken.add(session_id)
        size, updated = _measure(folder.path)
        is_active = session_id == active and folder.lifecycle is Lifecycle.LIVE and not hidden
        yield Session(
            app=APP,
            id=session_id,
            workspace=folder.workspace.name,
            format=_FORMAT,
            path=folder.path,
            bytes=size,
            updated=updated,
            status=Status.HIDDEN if hidden else _STATUSES[folder.lifecycle],
            hidden_reason="; ".join(hidden.values()) or None,
            details=_details(_root_kind(folder), is_active),
        )


@cache
def _details(root: str, is_active: bool) -> dict[str, str | bool]:
    """Return details that sessions share, since a dictionary for each would be a tenth of a listing's memory."""
    return {"root": root, "active": True} if is_active else {"root": root}


def copies_in(home: Home) -> Iterator[Copy]:
    """Yield each session, what its last compaction left, and the conflict copies of its log and segments."""
    layout = home.once(read_layout)
    for session in sessions_in(layout):
        folder = layout.sessions[session.path]
        name = folder.live_id
        names = sorted(entry.name for entry in list_folder(folder.path, {}))
        own = tuple(folder.path / it for it in names if is_history_name(it) or it == PRECOMPACT_NAME)
        copy = Copy(home, session, name, _STANDINGS[folder.lifecycle], own, not TIME_SUFFIX.search(name))
        yield copy
        for file in (folder.path / it for it in names if it == PRECOMPACT_NAME or is_conflict_copy(it)):
            standing = Standing.REMNANT if file.name == PRECOMPACT_NAME else Standing.CONFLICT
            kind = "uncompacted log" if standing is Standing.REMNANT else ""
            beside = replace(session, path=file, updated=_measure(file)[1])
            yield replace(copy, session=beside, standing=standing, files=(file,), kind=kind)


def is_conflict_copy(name: str) -> bool:
    """Tell whether a sync tool gave this name to a log or a segment. Its mark goes before the last extension."""
    number = name.rpartition(".")[2]
    original = f"{LOG_NAME}.{number}" if number.isdecimal() else LOG_NAME
    return name != original and name.startswith(_LOG_STEM) and original_of(name, original) == original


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


def _size(entry: os.DirEntry[str]) -> int:
    with suppress(OSError):
        return entry.stat().st_size if entry.is_file(follow_symlinks=False) else size_of(entry.path, {})
    return 0


def _measure(path: Path) -> tuple[int, datetime | None]:
    """Return the size of all of a session's files, and when its history was last written."""
    try:
        entries = list(os.scandir(path))
        stats = [entry.stat() for entry in entries if is_history_name(entry.name)]
        size = sum(map(_size, entries))
    except OSError:
        if not os.path.isfile(path):  # Systems differ in what they call an attempt to list a file.
            return 0, None
        stats, size = [], size_of(path, {})
    try:
        return size, moment_at(max(stat.st_mtime for stat in stats or [path.stat()]))
    except (OSError, ValueError, OverflowError):
        return size, None
