"""Move redundant recovery copies, with all their sidecars, into the journal."""

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.reasonix.checks.recovery import RECOVERY_COPY
from celestea_cli.apps.reasonix.layout import family_of
from celestea_cli.apps.reasonix.sessions.recovery_copies import judge_copies
from celestea_cli.model.plan import Plan, Remove, joined
from celestea_cli.model.stamp import Stamp


def plan_removal(context: RepairContext) -> Plan:
    """Plan to remove the redundant copies. They are judged again, since a finding does not say what covers one."""
    named = {finding.path for finding in context.findings}
    plans = []
    for copy in judge_copies(context.home):
        family = family_of(copy.path) if copy.path in named and copy.is_redundant else []
        if family and all(map(context.home.may_change, family)):
            stamps = [context.files[path].stamp if path in context.files else Stamp.of(path) for path in family]
            why = "move a redundant recovery copy to the journal"
            steps = tuple(Remove(path, stamp, why=why) for path, stamp in zip(family, stamps, strict=True))
            plans.append(Plan(steps))
    return joined(plans)


REMOVAL = Repair(plan_removal, (RECOVERY_COPY,), per="home")
