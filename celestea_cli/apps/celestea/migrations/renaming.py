"""Give a workspace another name: its folder under the home, and the files that hold its sessions' ids."""

import os
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.celestea.checkpoint import CHECKPOINT_NAME, owner_of
from celestea_cli.apps.celestea.layout import LOG_NAME, Shelf, Workspace
from celestea_cli.formats.documents import FaultKind, read_document
from celestea_cli.formats.json_edits import JsonEditor
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import Edit, Move, Plan
from celestea_cli.model.stamp import Stamp
from celestea_cli.model.words import counted, quoted

# Never grants.json: a grant was given for one project, and only the user may give it again.
_SIDECARS = (CHECKPOINT_NAME, "permission.json", "tools.json", "goal.json")


def plan_sidecars(home: Home, workspace: Workspace, name: str) -> Plan:
    """`workspace` has its old name and store, and the project where it is now."""
    folders = list(_session_folders(home, workspace))
    edits: dict[str, Edit] = {}
    failures = []
    for path in (folder / sidecar for folder in folders for sidecar in _SIDECARS):
        edit = _renamed(path, workspace.name, name)
        if edit and home.may_change(path):
            edits.setdefault(os.path.realpath(path), edit)
        elif edit:
            failures.append(
                f"{path} lies outside --home and keeps the old name, so Celestea will ignore it; "
                "`celestea doctor --fix --unsafe` without --home corrects it"
            )
    notes = [f"the usage ledger keeps its earlier rows under {quoted(workspace.name)}"]
    if granted := sum(os.path.isfile(folder / "grants.json") for folder in folders):
        notes.append(f"the grants of {counted(granted, 'session')} no longer count; grant them again in the app")
    return Plan(tuple(edits.values()), notes=tuple(notes), failures=tuple(failures))


def plan_store_move(workspace: Workspace, name: str) -> Plan:
    why = "keep the workspace's sessions and settings under its new name"
    move = Move(workspace.store, workspace.store.parent / name, why=why)
    return Plan((move,) if os.path.lexists(workspace.store) else ())


def _session_folders(home: Home, workspace: Workspace) -> Iterator[Path]:
    for shelf in Shelf:
        seen: set[str] = set()
        for root in filter(os.path.isdir, workspace.shelves(shelf).values()):
            for folder in sorted(root.iterdir()):
                has_log = os.path.isfile(folder / LOG_NAME)
                is_spare = folder.name in seen and not home.may_change(folder)  # The original of a copy.
                if not folder.name.startswith(".") and (has_log or root != workspace.project) and not is_spare:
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
    if workspace != old or not slash:
        return None
    splice = JsonEditor(document).replace("/session", f"{new}/{session}")
    return Edit(path, stamp, (splice,), why="name the session by its new id")
