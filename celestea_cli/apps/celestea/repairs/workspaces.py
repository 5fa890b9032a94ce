"""Repairs of workspaces.json."""

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.celestea.checks.visibility import NO_WORKSPACES, UNREGISTERED_WORKSPACE
from celestea_cli.apps.celestea.checks.workspaces import DANGLING_ACTIVE
from celestea_cli.apps.celestea.layout import read_layout
from celestea_cli.apps.celestea.sessions.discovery import why_hidden
from celestea_cli.apps.celestea.sessions.projects import recorded_projects, registration
from celestea_cli.common.words import quoted
from celestea_cli.formats.json_edits import JsonEditor
from celestea_cli.model.plan import Edit, Plan


def plan_no_active_session(context: RepairContext) -> Plan:
    splice = JsonEditor(context.home.once(read_layout).registry).replace("/active_session", None)
    why = f"clear the active session {quoted(context.findings[0].subject or '')}"
    return Plan((Edit(context.path, context.stamp(context.path), (splice,), why=why),))


def plan_registration(context: RepairContext) -> Plan:
    layout, known = context.home.once(read_layout), context.home.once(recorded_projects)
    hidden = [session for session in layout.sessions.values() if why_hidden(session, layout)]
    names = dict.fromkeys(session.workspace.name for session in hidden if session.workspace.project is None)
    return registration(context.home, [known[name] for name in names if name in known], context.stamp)


NO_ACTIVE_SESSION = Repair(plan_no_active_session, (DANGLING_ACTIVE,))
REGISTRATION = Repair(plan_registration, (UNREGISTERED_WORKSPACE, NO_WORKSPACES), per="home")
