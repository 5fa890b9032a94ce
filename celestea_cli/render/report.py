"""Show doctor's report, for people and as JSON."""

import platform
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from celestea_cli import __version__
from celestea_cli.apps.base import adapter_of
from celestea_cli.common.words import counted, position, sized
from celestea_cli.doctor.run import BaselineStatus, Report
from celestea_cli.doctor.targets import Target
from celestea_cli.model.advice import DOCTOR_FIX, UNSAFE_FIX, UNSAFE_PREVIEW, Command
from celestea_cli.model.findings import Finding, Fix, Severity
from celestea_cli.render.outcome import print_changes, print_summary
from celestea_cli.render.terminal import Page
from celestea_cli.render.text import aimed, concerning

if TYPE_CHECKING:
    from celestea_cli.store.writer import Outcome

SEVERITY_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.NOTE: "blue"}

_FILES_PER_RULE = 8
_MESSAGES_PER_RULE = 3
_PLACES_SHOWN = 5


def report_document(report: Report, fail_on: Severity) -> dict[str, Any]:
    roots = {
        (target.home.app.id, root.path): None
        for target in report.targets
        for root in target.home.roots.values()
        if not root.machine_wide
    }
    return {
        "ok": report.passes(fail_on),
        "version": __version__,
        "host": platform.node(),
        "checked_at": datetime.now(UTC),
        "roots": [{"app": app, "path": path} for app, path in roots],
        "files_checked": report.files_checked,
        "findings": finding_documents(report.findings, report),
        "omitted": [{"rule": rule, "path": path, "count": count} for (rule, path), count in _omitted(report).items()],
    } | ({"baseline": report.baseline} if report.baseline else {})


def _omitted(report: Report) -> Counter[tuple[str, Path]]:
    counts: Counter[tuple[str, Path]] = Counter()
    for entry in report.omitted:
        counts[entry.rule, entry.path] += entry.count
    return counts


def finding_documents(findings: Sequence[Finding], report: Report) -> list[dict[str, Any]]:
    homes = report.homes_of(findings)
    return [structs.asdict(finding) | {"home": homes[finding]} for finding in findings]


def print_report(
    report: Report, outcome: "Outcome | None" = None, *, verbose: bool = False, previews_unsafe: bool = False
) -> None:
    page = Page()
    print_roots(page, report.targets)
    print_findings(page, report, verbose=verbose)
    if outcome:
        page.line()
        print_changes(page, outcome)
        print_summary(page, outcome, nothing="No repair applies." if report.findings else "Nothing to fix.")
    print_verdict(page, report, previews_unsafe=previews_unsafe)


def print_roots(page: Page, targets: Sequence[Target]) -> None:
    for target in targets:
        home, files = target.home, target.found.files
        counts = dict(adapter_of(home.app).counts(home)) if home.is_whole else {}
        amounts = [counted(number, noun) for noun, number in (counts | {"file": len(files)}).items()]
        shown = {root.path: root for root in reversed(home.roots.values()) if not root.machine_wide}
        for root in reversed(shown.values()):
            label = home.app.name if root.path == home.path else f"{home.app.name} {root.name}"
            page.line((label, "bold"), f"  {root.path}", (f"  ({root.reason})", "dim"))
        if not shown:
            page.line((home.app.name, "bold"))
        page.line(f"  {', '.join(amounts)}, {sized(sum(file.size for file in files))}")


def print_findings(page: Page, report: Report, *, verbose: bool) -> None:
    by_file: dict[Path, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in report.findings:
        by_file[finding.path][finding.rule].append(finding)
    files_with: Counter[str] = Counter()
    homes, omitted = report.homes_of(report.findings), _omitted(report)
    for path, by_rule in by_file.items():
        files_with.update(by_rule.keys())
        shown = [rule for rule in by_rule if verbose or files_with[rule] <= _FILES_PER_RULE]
        if shown:
            page.line()
            page.line((short_path(path, report.targets), "bold underline"))
        for rule in shown:
            with concerning(homes[by_rule[rule][0]]):
                _print_rule(page, by_rule[rule], omitted[rule, path], verbose)
    folded = {rule: count - _FILES_PER_RULE for rule, count in files_with.items() if count > _FILES_PER_RULE}
    if folded and not verbose:
        page.line()
        rest = ", ".join(f"{rule} in {counted(count, 'more file')}" for rule, count in folded.items())
        page.paragraph(f"Not shown: {rest}. Add --verbose to see them.", style="dim")


def print_verdict(page: Page, report: Report, *, previews_unsafe: bool) -> None:
    counts = report.severities()
    worst = max(counts, key=lambda severity: severity.rank, default=Severity.NOTE)
    amounts = ", ".join(counted(counts[severity], severity) for severity in reversed(Severity) if counts[severity])
    files = counted(report.files_checked, "file")
    page.line()
    if report.baseline:
        _print_standing(page, report.baseline)
    if worst is Severity.NOTE and not report.unchecked:
        state = "new" if report.baseline and report.baseline.known else "wrong"
        page.line((f"Nothing {state} in {files}", "bold green"), f" ({amounts})." if amounts else ".")
        return
    page.line((amounts, SEVERITY_STYLES[worst]), f" in the {files} checked.")
    if unchecked := {finding.path for finding in report.unchecked}:
        page.line(f"{counted(len(unchecked), 'path')} could not be checked in full.")
    by_home: dict[Path | None, list[Finding]] = defaultdict(list)
    for finding, home in report.homes_of(report.findings).items():
        if finding.severity is not Severity.NOTE:
            by_home[home].append(finding)
    fixes = [aimed(command, home) for home, found in by_home.items() if (command := _fix_for(found, previews_unsafe))]
    for line in dict.fromkeys(fixes or [aimed(Command("explain", report.findings[0].rule))]):
        page.line("Next: ", (line, "cyan"))


def _print_standing(page: Page, standing: BaselineStatus) -> None:
    for loss in standing.losses:
        page.line(f"{'Accepted' if standing.updated else 'Would accept'} the loss at {loss.path}: {loss.message}.")
    if standing.updated:
        page.line(f"Updated the baseline {standing.path}, accepting {counted(standing.accepted, 'new finding')}.")
    elif standing.accepted:
        page.line(f"The baseline {standing.path} would accept {counted(standing.accepted, 'new finding')}.")
    if known := standing.known - standing.accepted:
        page.line((f"Left out {counted(known, 'known finding')}, listed in {standing.path}.", "dim"))


def short_path(path: Path, targets: Sequence[Target]) -> str:
    """Shorten a path to one within the home, when the report is about one."""
    homes = list({target.home.path for target in targets if target.home.is_whole})
    if len(homes) == 1 and path != homes[0] and path.is_relative_to(homes[0]):
        return str(path.relative_to(homes[0]))
    return str(path)


def _print_rule(page: Page, findings: list[Finding], omitted: int, verbose: bool) -> None:
    distinct = list({finding.message: finding for finding in reversed(findings)}.values())
    shown = findings if verbose else [finding for finding in findings if finding in distinct][:_MESSAGES_PER_RULE]
    for finding in shown:
        label = (f"  {finding.severity:<7}", SEVERITY_STYLES[finding.severity])
        page.line(label, f" {finding.rule}", (f"  {_place(finding)}".rstrip(), "dim"))
        page.paragraph(finding.message, indent=4)
    rest = [finding for finding in findings if finding not in shown]
    if rest or omitted:
        lines = list(dict.fromkeys(f"{finding.line}" for finding in rest if finding.line))
        more = ", ..." if omitted or len(lines) > _PLACES_SHOWN else ""
        where = f", at {'line' if len(lines) == 1 else 'lines'} {', '.join(lines[:_PLACES_SHOWN])}{more}"
        page.paragraph(f"and {len(rest) + omitted:,} more like it{where if lines else ''}", indent=4, style="dim")
    for hint in dict.fromkeys(aimed(finding.hint, finding.path) for finding in shown):
        page.paragraph(hint, indent=4, lead="> ")


def _place(finding: Finding) -> str:
    column = f", column {finding.column}" if finding.line and finding.column else ""
    return position(finding.line, finding.offset) + column or finding.pointer or ""


def _fix_for(findings: Sequence[Finding], previews_unsafe: bool) -> Command | None:
    fixes = {finding.fix for finding in findings}
    if Fix.UNSAFE in fixes and previews_unsafe:
        return UNSAFE_FIX
    if Fix.SAFE in fixes:
        return DOCTOR_FIX
    return UNSAFE_PREVIEW if Fix.UNSAFE in fixes else None
