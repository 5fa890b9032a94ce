"""Give a bridge session back its agent, and reset version-check.json to what CodeLark already reads it as."""

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.codelark.checks.runtimes import NO_ACTIVE_RUNTIME
from celestea_cli.apps.codelark.checks.version_check import BLANK_STATE, LOST_STATE
from celestea_cli.common.words import counted
from celestea_cli.formats.documents import require_document
from celestea_cli.formats.json_edits import JsonEditor, encode
from celestea_cli.model.errors import BusyError
from celestea_cli.model.plan import Edit, Plan, Write
from celestea_cli.model.stamp import Stamp


def plan_active_runtime(context: RepairContext) -> Plan:
    editor, stamp = JsonEditor(require_document(context.path)), context.stamp(context.path)
    if Stamp.of(context.path) != stamp:
        raise BusyError(f"{context.path} changed while celestea was working on it; stop the bridge and try again")
    splices = tuple(editor.add(finding.pointer or "", finding.subject, "activeRuntime") for finding in context.findings)
    return Plan((Edit(context.path, stamp, splices, why=f"restore the agent of {counted(len(splices), 'session')}"),))


def plan_reset(context: RepairContext) -> Plan:
    content = encode(BLANK_STATE, indent=2) + b"\n"
    return Plan((Write(context.path, context.stamp(context.path), content, why="reset it to three nulls"),))


ACTIVE_RUNTIME = Repair(plan_active_runtime, (NO_ACTIVE_RUNTIME,))
RESET = Repair(plan_reset, (LOST_STATE,))
