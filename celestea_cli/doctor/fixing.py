"""`doctor --fix`: check, repair, and check again until nothing more can be done."""

from collections.abc import Callable

from celestea_cli.doctor.planning import plan_repairs
from celestea_cli.doctor.run import Report
from celestea_cli.model.findings import Finding
from celestea_cli.store.writer import Writer

# One repair can uncover another, as a restored registry does its sessions. The bound is for two that undo each other.
_MOST_ROUNDS = 8


def fix_all(examine: Callable[[], Report], writer: Writer, *, unsafe: bool) -> tuple[Report, list[Finding]]:
    """What remains, and what was fixed. `examine` must look at the disk afresh each time.

    A dry run goes through the same rounds, but fixes nothing, so all that it found at first remains.
    """
    report = examine()
    untouched = report if writer.outcome.dry_run else None
    addressed: list[Finding] = []
    for _ in range(_MOST_ROUNDS):
        plan, findings = plan_repairs(report, unsafe=unsafe)
        writer.apply(plan)
        if not plan.steps:
            break
        addressed += findings
        del report  # It lists every file, which for a large home is most of the memory in use.
        report = examine()
    if untouched:
        return untouched, []
    remaining = set(report.findings)
    return report, [finding for finding in dict.fromkeys(addressed) if finding not in remaining]
