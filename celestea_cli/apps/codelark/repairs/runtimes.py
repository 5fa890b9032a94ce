"""Give a bridge session back the name of its agent."""

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.codelark.checks.runtimes import NO_ACTIVE_RUNTIME
from celestea_cli.common.words import counted
from celestea_cli.formats.documents import require_document
from celestea_cli.formats.json_edits import JsonEditor
from celestea_cli.model.errors import BusyError
from celestea_cli.model.plan import Edit, Plan
from celestea_cli.model.stamp import Stamp


def plan_active_runtime(case: RepairContext) -> Plan:
    editor, stamp = JsonEditor(require_document(case.path)), case.stamp(case.path)
    if Stamp.of(case.path) != stamp:
        raise BusyError(f"{case.path} changed while celestea was working on it; stop the bridge and try again")
    splices = tuple(editor.add(finding.pointer or "", finding.subject, "activeRuntime") for finding in case.findings)
    return Plan((Edit(case.path, stamp, splices, why=f"restore the agent of {counted(len(splices), 'session')}"),))


ACTIVE_RUNTIME = Repair(plan_active_runtime, (NO_ACTIVE_RUNTIME,))
