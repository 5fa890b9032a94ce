"""Repairs of workspaces.json."""

from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.celestea.checks.visibility import NO_WORKSPACES, UNREGISTERED_WORKSPACE, recorded_projects
from celestea_cli.apps.celestea.checks.workspaces import DANGLING_ACTIVE
from celestea_cli.apps.celestea.layout import read_layout
from celestea_cli.apps.celestea.sessions.discovery import why_hidden
from celestea_cli.common.words import quoted
from celestea_cli.formats.documents import Document
from celestea_cli.formats.json_edits import JsonEditor, encode
from celestea_cli.manifest.home import Home
from celestea_cli.model.plan import Edit, Plan, Splice, Write
from celestea_cli.model.stamp import Stamp


def plan_no_active_session(context: RepairContext) -> Plan:
    splice = JsonEditor(context.home.once(read_layout).registry).replace("/active_session", None)
    why = f"clear the active session {quoted(context.findings[0].subject or '')}"
    return Plan((Edit(context.path, context.stamp(context.path), (splice,), why=why),))


def plan_registration(context: RepairContext) -> Plan:
    layout, known = context.home.once(read_layout), context.home.once(recorded_projects)
    hidden = [session for session in layout.sessions.values() if why_hidden(session, layout)]
    names = dict.fromkeys(session.workspace.name for session in hidden if session.workspace.project is None)
    return registration(context.home, [known[name] for name in names if name in known], context.stamp)


def registration(home: Home, projects: Sequence[str], stamp_of: Callable[[Path], Stamp | None] = Stamp.of) -> Plan:
    layout, path = home.once(read_layout), home.locate("celestea.workspaces")
    if path is None or not projects:
        return Plan()
    rows, why = [{"path": project} for project in projects], f"register {', '.join(map(quoted, projects))}"
    if layout.registry.is_missing or (stamp := stamp_of(path)) is None:
        return Plan((Write(path, None, encode({"workspaces": rows, "active_session": None}, indent=2), why=why),))
    return Plan((Edit(path, stamp, (_with_rows(layout.registry, rows),), why=why),))


def _with_rows(registry: Document, rows: list[dict[str, str]]) -> Splice:
    editor = JsonEditor(registry)
    if "workspaces" not in registry.fields:
        return editor.add("", rows, "workspaces")
    if not registry.fields["workspaces"]:
        return editor.replace("/workspaces", rows)
    additions = [editor.add("/workspaces", row) for row in rows]
    return replace(additions[0], new=b"".join(addition.new for addition in additions))


NO_ACTIVE_SESSION = Repair(plan_no_active_session, (DANGLING_ACTIVE,))
REGISTRATION = Repair(plan_registration, (UNREGISTERED_WORKSPACE, NO_WORKSPACES), per="home")
