"""`doctor --fix`: check, repair, and check again until nothing more can be done."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.base import Repair, RepairContext, adapter_of, declared_in
from celestea_cli.apps.changes import HomeWriter, Share
from celestea_cli.common.folders import real_path
from celestea_cli.doctor.checks.faults import may_be_edited
from celestea_cli.doctor.run import Report
from celestea_cli.doctor.targets import Target
from celestea_cli.formats.encoding import open_text
from celestea_cli.manifest.home import DataFile
from celestea_cli.manifest.spec import FileSpec
from celestea_cli.model.errors import InputError
from celestea_cli.model.findings import Finding, Fix
from celestea_cli.model.plan import Append, Chmod, Edit, Plan, Step, Write, joined
from celestea_cli.store.paths import touched_paths

# One repair can uncover another, as a restored registry does its sessions. The bound is for two that undo each other.
_MOST_ROUNDS = 8


def fix_all(examine: Callable[[], Report], writer: HomeWriter, *, unsafe: bool) -> tuple[Report, list[Finding]]:
    """Repair in rounds, and return what remains and what was fixed. `examine` must look at the disk afresh each time.

    A dry run goes through the same rounds, but fixes nothing, so all that it found at first remains.
    """
    report = examine()
    untouched = report if writer.outcome.dry_run else None
    addressed: list[Finding] = []
    for _ in range(_MOST_ROUNDS):
        plan, findings, shares = plan_repairs(report, unsafe=unsafe)
        untold = tuple(failure for failure in plan.failures if failure not in writer.outcome.failures)
        writer.apply(replace(plan, failures=untold), shares)
        if not plan.steps:
            break
        addressed += findings
        del report, shares  # They list every file, which for a large home is most of the memory in use.
        report = examine()
    if untouched:
        return untouched, []
    remaining = set(report.findings)
    return report, [finding for finding in dict.fromkeys(addressed) if finding not in remaining]


def plan_repairs(report: Report, *, unsafe: bool) -> tuple[Plan, list[Finding], list[Share]]:
    """Return the plan, the findings that it sets out to mend, and the homes that it changes."""
    plans: list[Plan] = []
    addressed: list[Finding] = []
    shares: list[Share] = []
    for target, found in zip(report.targets, report.by_target, strict=True):
        offered = [finding for finding in found if finding.fix is Fix.SAFE or (unsafe and finding.fix)]
        kinds: dict[Path, FileSpec | None] = {}
        for repair, context in _contexts(target, offered, unsafe):
            plans.append(plan := _plan(repair, context))
            if plan.steps:
                addressed += context.findings
                paths = [*(finding.path for finding in context.findings), *(step.path for step in plan.steps)]
                kinds |= {path: context.files[path].spec if path in context.files else None for path in paths}
        if kinds:
            shares.append((target.home, kinds))
    plan = joined(plans)
    by_path: dict[Path, list[Step]] = defaultdict(list)
    for step in plan.steps:
        by_path[real_path(step.path)].append(step)
    return replace(plan, steps=tuple(map(_merged, by_path.values()))), addressed, shares


def _contexts(target: Target, findings: list[Finding], unsafe: bool) -> Iterator[tuple[Repair, RepairContext]]:
    if not findings:
        return
    files = {file.path: file for file in target.found.files}
    repairs = [*adapter_of(target.home.app).declared("repairs", Repair), *declared_in(f"{__package__}.repairs", Repair)]
    repairs.sort(key=lambda repair: (not repair.file_ids, not repair.format))  # The most particular first.
    groups: dict[tuple[Repair, Path | None], list[Finding]] = defaultdict(list)
    for finding in findings:
        if repair := next((repair for repair in repairs if _fits(repair, finding, files.get(finding.path))), None):
            groups[repair, finding.path if repair.per == "file" else None].append(finding)
    for (repair, _), group in groups.items():
        yield repair, RepairContext(target.home, group, files, unsafe)


def _fits(repair: Repair, finding: Finding, file: DataFile | None) -> bool:
    return (
        any(rule.id == finding.rule for rule in repair.rules)
        and (not repair.file_ids or (file is not None and file.spec.id in repair.file_ids))
        and (not repair.format or (file is not None and file.spec.format == repair.format))
        and (not repair.takes or repair.takes(finding))
    )


def _plan(repair: Repair, context: RepairContext) -> Plan:
    """Plan one repair. One that cannot be planned becomes a failure, and spares the others."""
    try:
        plan = repair.plan(context)
        for step in plan.steps:
            if not context.home.may_change(step.path):
                return Plan(notes=(f"left alone, since it lies outside the home that was named: {step.path}",))
            _require_writable(step)
            if isinstance(step, Edit) and not step.binary:
                with open_text(step.path) as text:
                    if not may_be_edited(step.path, text.encoding):
                        raise InputError(f"it is {text.encoding.family} that does not convert without loss")
    except (InputError, OSError) as error:
        return Plan(failures=(f"cannot repair {context.path}: {getattr(error, 'strerror', None) or error}",))
    return plan


def _require_writable(step: Step) -> None:
    """Refuse a step that the system would, since a failure while writing takes every repair back."""
    for path in touched_paths([step])[0]:
        if isinstance(step, Chmod):
            if hasattr(os, "geteuid") and os.geteuid() not in (0, path.stat().st_uid):
                raise InputError(f"{path} belongs to another user")
            continue
        place = path if isinstance(step, Append) else next(filter(os.path.exists, path.parents))
        if not os.access(place, os.W_OK):
            raise InputError(f"{place} is read-only")


def _merged(steps: Sequence[Step]) -> Step:
    """Combine the steps for one path. Whatever cannot be combined is found again in the next round."""
    # A file that is reached by two names is planned for twice, and must still be changed once.
    edits = list({(step.splices, step.new_lines): step for step in steps if isinstance(step, Edit)}.values())
    chmod = next((step for step in steps if isinstance(step, Chmod)), None)
    others = [step for step in steps if not isinstance(step, Edit | Chmod)]
    step = others[0] if others and not (edits and isinstance(others[0], Append)) else _as_one(edits) or steps[0]
    if chmod and isinstance(step, Edit | Write):
        return replace(step, mode=chmod.mode, why=f"{step.why}; {chmod.why}")
    return step


def _as_one(edits: Sequence[Edit]) -> Edit | None:
    if len(edits) < 2:
        return edits[0] if edits else None
    endings = [edit.new_lines for edit in edits if edit.new_lines is not None]
    return replace(
        edits[0],
        splices=tuple(splice for edit in edits for splice in edit.splices),
        new_lines=b"".join(endings) if endings else None,
        keep_mtime=any(edit.keep_mtime for edit in edits),
        why="; ".join(dict.fromkeys(edit.why for edit in edits)),
    )
