"""Follow a project that was moved or renamed."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from msgspec import Struct

from celestea_cli.apps.base import UnknownProjectError
from celestea_cli.apps.celestea.formats.checkpoint import owner_edit, owner_of
from celestea_cli.apps.celestea.layout import (
    GRANTS_NAME,
    LOG_NAME,
    RENAMABLE_NAMES,
    Lifecycle,
    Tier,
    Workspace,
    active_session,
    active_session_in_v2,
    basename,
    registered_paths,
)
from celestea_cli.apps.celestea.migrations.preconditions import Registry, open_registry
from celestea_cli.common.folders import Unreadable, list_folder
from celestea_cli.common.words import counted, quoted, suggestion
from celestea_cli.formats.documents import FaultKind, read_document
from celestea_cli.formats.json_edits import JsonEditor, encode
from celestea_cli.formats.jsontext import JS_WHITESPACE, SURROGATE
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ClashError, InputError, UsageError
from celestea_cli.model.plan import Edit, Move, Plan, Splice, joined
from celestea_cli.model.stamp import Stamp

Rows = list[tuple[int, str]]


class Relocation(Struct, frozen=True):
    row: int
    old: str
    new: Path


def plan_relink(home: Home, old: str, new: Path) -> list[Plan]:
    """Plan the changes that follow a project from `old` to the absolute path `new`.

    The plans are applied in order: files are edited where they lie, and then their folder is moved.
    """
    registry = open_registry(home)
    if not new.name or SURROGATE.search(str(new)):
        raise UsageError(f"Celestea cannot use {new}: a workspace's path must be UTF-8 and end in a folder's name")
    found = _relocations(registered_paths(registry.document), old, new)
    moved = [move for move in found if os.path.isdir(move.new)]
    failures = [f"{quoted(move.old)} keeps its path: {move.new} is not a folder" for move in found if move not in moved]
    _refuse_shared_name(registry, moved)
    renamed = _renamed_workspace(registry, moved) if found else _left_behind(registry, old, new)
    if not (moved or renamed):
        return [Plan(failures=tuple(failures))]

    editor = JsonEditor(registry.document)
    splices = [editor.replace(f"/workspaces/{move.row}/path", str(move.new)) for move in moved]
    whys = [f"point {counted(len(moved), 'workspace')} to {new}"] if moved else []
    sidecars, store_move = Plan(), Plan()
    if renamed:
        store_move = _plan_store_move(renamed.store, renamed.store.parent / new.name)
        sidecars = _plan_sidecars(home, renamed, new.name)
        if active := _active_session_splice(registry, editor, renamed.name, new.name):
            splices.append(active)
            whys.append("use the new name in active_session")
    notes = (*_notes(registry, moved, renamed), *_old_paths_left(home, registry, moved, renamed))
    rows = Plan(registry.edit(splices, ", and ".join(whys)), notes=notes, failures=tuple(failures))
    return [joined([rows, sidecars]), store_move]


def _relocations(rows: Rows, old: str, new: Path) -> list[Relocation]:
    """Return the rows that move. `old` is a project's path, a folder above several, or a workspace's name."""
    place = _pure(old) if _pure(old).is_absolute() else PurePath(os.path.abspath(old))
    by_path = _below(rows, place, new) or _below(rows, PurePath(os.path.realpath(old)), new)
    by_name = [Relocation(row, path, new) for row, path in rows if basename(path) == old.rstrip("/")]
    if len({_pure(move.old) for move in by_name}) > 1 or (by_path and not set(by_name) <= set(by_path)):
        paths = ", ".join(dict.fromkeys(quoted(move.old) for move in (*by_name, *by_path)))
        raise UsageError(f"{quoted(old)} could mean any of {paths}; give the full path")
    return [move for move in by_path or by_name if _pure(move.old) != move.new]


def _rows_within(rows: Rows, folder: PurePath) -> Rows:
    """Return the rows whose path lies in a folder. Whole parts are compared, so `app` does not hold `app-docker`."""
    return [(row, path) for row, path in rows if _pure(path).parts[: len(folder.parts)] == folder.parts]


def _below(rows: Rows, old: PurePath, new: Path) -> list[Relocation]:
    # After a move into a subfolder of the old place, the rows that are there already must not go deeper.
    arrived = _rows_within(rows, new) if new.is_relative_to(old) else []
    return [
        Relocation(row, path, new.joinpath(*_pure(path).parts[len(old.parts) :]))
        for row, path in _rows_within(rows, old)
        if (row, path) not in arrived
    ]


def _pure(path: str) -> PurePath:
    """Parse a stored path by its own flavour, since the home may come from another system."""
    if path.startswith("/"):
        return PurePosixPath(posixpath.normpath(path))
    return PureWindowsPath(path) if PureWindowsPath(path).drive else PurePath(os.path.normpath(path))


def _plan_sidecars(home: Home, workspace: Workspace, name: str) -> Plan:
    """Plan the new name in each session's files. `workspace` has its old name and store, and its new project."""
    folders = list(_session_folders(home, workspace))
    edits: dict[str, Edit] = {}
    failures = []
    for path in (folder / sidecar for folder in folders for sidecar in RENAMABLE_NAMES):
        edit = _renamed(path, workspace.name, name)
        if edit and home.may_change(path):
            edits.setdefault(os.path.realpath(path), edit)
        elif edit:
            failures.append(
                f"{path} lies outside --home and keeps the old name, so Celestea will ignore it; "
                + Command("doctor", fix=True, unsafe=True, home=None)
                + " without --home corrects it"
            )
    notes = [f"the usage ledger keeps its earlier rows under {quoted(workspace.name)}"]
    if granted := sum(os.path.isfile(folder / GRANTS_NAME) for folder in folders):
        notes.append(f"the grants of {counted(granted, 'session')} no longer count; grant them again in the app")
    return Plan(tuple(edits.values()), notes=tuple(notes), failures=tuple(failures))


def _session_folders(home: Home, workspace: Workspace) -> Iterator[Path]:
    for lifecycle in Lifecycle:
        seen: set[str] = set()
        for root in workspace.session_roots(lifecycle).values():
            unreadable: Unreadable = {}
            folders = [root / entry.name for entry in list_folder(root, unreadable)]
            if unreadable and os.path.isdir(root):
                raise InputError(
                    f"{root} cannot be listed, so its sessions would keep the old name; nothing was changed"
                )
            for folder in folders:
                has_log = os.path.isfile(folder / LOG_NAME)
                is_spare = folder.name in seen and not home.may_change(folder)  # The original of a copy.
                if not folder.name.startswith(".") and (has_log or root != workspace.older) and not is_spare:
                    yield folder
                if has_log:
                    seen.add(folder.name)


def _renamed(path: Path, old: str, new: str) -> Edit | None:
    stamp = Stamp.of(path)
    if stamp is None:
        return None
    document = read_document(path)
    if document.fault and document.fault.kind is FaultKind.UNREADABLE:
        raise InputError(f"{path} {document.fault}, so its session would lose it; nothing was changed")
    workspace, slash, session = (owner_of(document) or "").partition("/")
    return owner_edit(path, stamp, document, f"{new}/{session}") if workspace == old and slash else None


def _renamed_workspace(registry: Registry, moved: list[Relocation]) -> Workspace | None:
    """Return the workspace whose name the move changes, if there is one.

    Only the folder that was named can change its name. A store that another project shares stays with that one.
    """
    change = next((move for move in moved if basename(move.old) != move.new.name), None)
    if change is None:
        return None
    namesakes = [workspace for workspace in registry.layout.workspaces if workspace.name == basename(change.old)]
    renamed_rows = {move.row for move in moved if move.new == change.new}
    if not namesakes or any(workspace.row not in renamed_rows for workspace in namesakes):
        return None
    return Workspace(namesakes[0].name, namesakes[0].store, change.new, older=change.new)


def _left_behind(registry: Registry, old: str, new: Path) -> Workspace | None:
    """Return the workspace whose store still has the old name, if there is one.

    No row is at `old`. Either all is done, or the app renamed the workspace and left its store under that name.
    """
    workspaces = registry.layout.workspaces
    if not _rows_within(registered_paths(registry.document), new):
        texts = [text for known in workspaces if known.project for text in (known.name, str(known.project))]
        message = f"no workspace in {registry.path} has the name or path {quoted(old)}{suggestion(old, texts)}"
        raise UnknownProjectError(message)
    orphan = next((known for known in workspaces if known.project is None and known.name == basename(old)), None)
    is_registered = any(workspace.project == new for workspace in workspaces)
    return Workspace(orphan.name, orphan.store, new, older=new) if orphan and is_registered else None


def _refuse_shared_name(registry: Registry, moved: list[Relocation]) -> None:
    new_paths = {move.row: str(move.new) for move in moved}
    for move in moved:
        for row, path in registered_paths(registry.document):
            is_twin = new_paths.get(row) == str(move.new)
            if not is_twin and basename(new_paths.get(row, path)) == move.new.name:
                raise ClashError(
                    f"{move.new} would clash with the workspace at {quoted(path)}, since each is known by its folder's "
                    "name; nothing was changed. Rename one folder, or remove that workspace in the app"
                )


def _plan_store_move(old: Path, new: Path) -> Plan:
    if os.path.lexists(new):
        raise ClashError(
            f"the new name clashes with {new}, and two workspaces' data is never merged; nothing was changed. "
            "Move that folder away, or give the project another name"
        )
    move = Move(old, new, why="keep the workspace's sessions and settings under its new name")
    return Plan((move,)) if os.path.lexists(old) else Plan()


def _active_session_splice(registry: Registry, editor: JsonEditor, old: str, new: str) -> Splice | None:
    """Return the edit that renames the workspace in `active_session`, if it needs one.

    A first part that is some row's v1 name belongs to that row, whatever the folders are called.
    """
    active = active_session(registry.document) or ""
    workspace, slash, session = active.lstrip(JS_WHITESPACE).partition("/")
    if workspace == old and slash and active_session_in_v2(registry.document) == active:
        return editor.replace("/active_session", f"{new}/{session}")
    return None


def _old_paths_left(
    home: Home, registry: Registry, moved: list[Relocation], renamed: Workspace | None
) -> Iterator[str]:
    """Name the settings that still hold an old path. To change them could widen what a session may do."""
    folders = [*home.folders, *(it.store for it in registry.layout.workspaces), *(it.new / ".celestea" for it in moved)]
    files = [Path(it.path) for folder in folders for it in list_folder(folder, {}) if it.name.endswith(".json")]
    for path in dict.fromkeys([*files, *(session / GRANTS_NAME for session in registry.layout.sessions)]):
        data = read_document(path).data if path != registry.path else b""
        if renamed and path.is_relative_to(renamed.store) and renamed.project:
            path = renamed.store.with_name(renamed.project.name) / path.relative_to(renamed.store)
        for move in moved:
            old, new = (
                re.escape(encode(str(it))[1:-1]) + rb"(?![\w.\x80-\xff-])" for it in (_pure(move.old), move.new)
            )
            arrived = rb"(?!%s)" % new if move.new.is_relative_to(move.old) else b""
            if re.search(rb"(?<![\w.-])" + arrived + old, data):
                yield f"{path} still names {quoted(move.old)}; correct that in the app or an editor"


def _notes(registry: Registry, moved: list[Relocation], renamed: Workspace | None) -> Iterator[str]:
    old = [session for session in registry.layout.sessions.values() if session.tier is not Tier.CANONICAL]
    for move in moved:
        if renamed is None and basename(move.old) not in (move.new.name, ""):
            yield f"the sessions under the home stay with the other workspace named {quoted(basename(move.old))}"
        if count := sum(session.workspace.row == move.row for session in old):
            yield f"{quoted(move.old)} still holds {counted(count, 'session')}; Celestea no longer looks there"
