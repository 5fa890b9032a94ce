"""Reset version-check.json to what CodeLark already reads it as."""

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.codelark.checks.version_check import BLANK_STATE, LOST_STATE
from celestea_cli.formats.json_edits import encode
from celestea_cli.model.plan import Plan, Write


def plan_reset(case: RepairContext) -> Plan:
    content = encode(BLANK_STATE, indent=2) + b"\n"
    return Plan((Write(case.path, case.stamp(case.path), content, why="reset it to three nulls"),))


RESET = Repair(plan_reset, (LOST_STATE,))
