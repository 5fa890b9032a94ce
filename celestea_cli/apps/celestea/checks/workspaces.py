"""workspaces.json: its rows, the folders that they name, and the active session."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.celestea.layout import (
    Layout,
    Lifecycle,
    active_session,
    active_session_in_v2,
    basename,
    normal_id,
    read_layout,
    registered_paths,
    v1_names,
)
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.documents import Document
from celestea_cli.formats.loose import objects_in
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

_MIGRATE = "run " + Command("migrate workspaces-v1-to-v2")

DUPLICATE_WORKSPACE = Rule(
    id="link/duplicate-workspace",
    severity=Severity.ERROR,
    summary="Two workspaces have the same folder name",
    what="A workspace is known by the last part of its path, and two different paths end alike. "
    "A path with and without a final slash counts as two.",
    effect="Celestea will not start.",
    remedy="Remove one of the rows in an editor. To keep both projects, rename one's folder and correct its path.",
    hint="remove one of the two rows, or rename one folder and correct its path",
)
EMPTY_PATH = Rule(
    id="link/empty-workspace-path",
    severity=Severity.WARNING,
    summary="A workspace's path names no folder",
    what="The `path` of a row in `workspaces.json` is empty, or has no last part to serve as the workspace's name.",
    effect="Celestea drops a row with an empty path, and cannot open a session in a workspace that has no name.",
    remedy="Give the project's full path, or remove the row, while the app is stopped.",
    hint="give the project's full path, or remove the row",
)
MISSING_FOLDER = Rule(
    id="link/missing-folder",
    severity=Severity.WARNING,
    summary="A workspace's folder is gone",
    what="A registered path is not a folder: the project was moved or deleted, or its drive is not plugged in.",
    effect="Celestea still lists the sessions under its home, but not those kept in the project, and tools have no "
    "folder to work in.",
    remedy="Plug in the drive, or follow the move with `celestea workspaces relink OLD NEW`. The row is never pruned.",
    hint="if the project has moved, run " + Command("workspaces relink", "OLD", "NEW"),
)
DANGLING_ACTIVE = Rule(
    id="link/dangling-active-session",
    severity=Severity.WARNING,
    summary="The active session cannot be found",
    what="`active_session` is not the id of a live session in a registered workspace.",
    effect="Celestea cannot reopen that session when it starts.",
    remedy="`celestea doctor --fix` clears it, unless the session may come back: while v1 names remain, its "
    "workspace's folder is missing, or the session is on disk but hidden.",
    hint="select a session in the app",
)
V1_NAMES = Rule(
    id="legacy/workspaces-v1",
    severity=Severity.WARNING,
    summary="workspaces.json is in its first format",
    what="Rows still have a `name`. It is a warning when `active_session` uses such a name, and otherwise a note.",
    effect="Celestea knows a workspace only by its folder's name, and drops the old names at its next save.",
    remedy="Run `celestea migrate workspaces-v1-to-v2` before the app starts.",
    hint=_MIGRATE,
)


def check_workspaces(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        registry = context.document(file)
        yield from _check_rows(file.path, registry)
        yield from _check_names(file.path, registry)
        if context.home.is_whole and (layout := context.home.once(read_layout)).knows_workspaces:
            yield from _check_folders(file.path, registry)
            yield from _check_active(file.path, layout)


def _check_rows(path: Path, registry: Document) -> Iterator[Finding]:
    for row, fields in objects_in(registry.fields, "workspaces"):
        if fields.get("path") == "":
            yield EMPTY_PATH.at(path, "the path is empty; Celestea drops this workspace", pointer=_pointer(row))
    first: dict[str, str] = {}
    for row, project in registered_paths(registry):
        name = basename(project)
        if name in ("", ".", ".."):
            yield EMPTY_PATH.at(path, f"{quoted(project)} does not end in a folder's name", pointer=_pointer(row))
        elif first.setdefault(name, project) != project:
            message = f"{quoted(first[name])} and {quoted(project)} have one folder name; Celestea will not start"
            yield DUPLICATE_WORKSPACE.at(path, message, pointer=_pointer(row), subject=name)


def _check_names(path: Path, registry: Document) -> Iterator[Finding]:
    if names := v1_names(registry):
        in_use = active_session_in_v2(registry) != active_session(registry)
        effect = "active_session uses one, which Celestea does not look up" if in_use else "Celestea ignores them"
        yield V1_NAMES.at(
            path,
            f"old names remain in {counted(len(names), 'row')}; {effect}",
            severity=Severity.WARNING if in_use else Severity.NOTE,
            pointer=f"/workspaces/{names[0][0]}/name",
        )


def _check_folders(path: Path, registry: Document) -> Iterator[Finding]:
    for row, project in registered_paths(registry):
        if absence := _absence(project):
            message = f"{quoted(project)} {absence}; Celestea has no folder for this workspace's tools to work in"
            yield MISSING_FOLDER.at(path, message, pointer=_pointer(row), subject=project)


def _absence(project: str | Path) -> str | None:
    try:
        return None if stat.S_ISDIR(os.stat(project).st_mode) else "is not a folder"
    except PermissionError:
        return None  # Unreadable is not missing, and the generic checks report it.
    except (OSError, ValueError):
        return "does not exist" if os.path.isabs(project) else "is not a full path here, and was not found"


def _check_active(path: Path, layout: Layout) -> Iterator[Finding]:
    active = active_session(layout.registry)
    if active is None or _opens(layout, active) or _opens(layout, active_session_in_v2(layout.registry) or ""):
        return
    session_id = normal_id(active) or ""
    workspaces = [workspace for workspace in layout.workspaces if workspace.name == session_id.partition("/")[0]]
    roots = [root for workspace in workspaces for root in workspace.session_roots(Lifecycle.LIVE).values()]
    closed = layout.unreadable
    if any(root.is_relative_to(folder) or root == folder.parent for root in roots for folder in closed):
        return
    cause, hint = "does not exist", None
    if not session_id:
        cause = "is not a session id"
    elif layout.copies_of(session_id, Lifecycle.LIVE):
        cause, hint = "is on disk but hidden", "mend what hides the session first"
    elif any(workspace.project and _absence(workspace.project) for workspace in workspaces):
        cause, hint = "may be in its workspace's missing folder", MISSING_FOLDER.hint
    elif layout.copies_of(session_id, Lifecycle.ARCHIVE):
        cause = "is archived"
    if v1_names(layout.registry):
        hint = _MIGRATE + " first"
    message = f"the active session {quoted(active)} {cause}; Celestea cannot reopen it"
    if hint:
        yield DANGLING_ACTIVE.at(path, message, pointer="/active_session", subject=active, hint=hint)
    else:
        yield DANGLING_ACTIVE.at(path, message, pointer="/active_session", subject=active, fix=Fix.SAFE)


def _opens(layout: Layout, session_id: str) -> bool:
    """Tell whether the app can open a session. Opening by id, unlike listing, follows a symlink."""
    copies = layout.copies_of(normal_id(session_id) or "", Lifecycle.LIVE)
    return any(copy.has_log and copy.workspace.project for copy in copies)


def _pointer(row: int) -> str:
    return f"/workspaces/{row}/path"


WORKSPACES = Check(check_workspaces, ("celestea.workspaces",))
