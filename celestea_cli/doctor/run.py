"""Check the files that were found, and gather the findings into a report."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.base import Check, adapter_of
from celestea_cli.apps.leaks import LeakSearch
from celestea_cli.common.parallel import Progress, spread
from celestea_cli.doctor.catalog import Selection
from celestea_cli.doctor.checks.copies import check_lost_settings, with_copies
from celestea_cli.doctor.checks.journal import check_journal
from celestea_cli.doctor.checks.secrets import check_leaks, secrets_to_find
from celestea_cli.doctor.context import Unit, inspect
from celestea_cli.doctor.tally import Omitted, Tally
from celestea_cli.doctor.targets import Target
from celestea_cli.manifest.home import DataFile
from celestea_cli.manifest.roots import has_marker
from celestea_cli.model import generic_rules
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Severity

# Opening and judging a file costs about as much as reading this many bytes of one.
_FILE_WEIGHT = 16 << 10


class BaselineStatus(Struct, frozen=True):
    """How a report stands to its baseline."""

    path: Path
    known: int
    """The findings that were left out, which with `--update-baseline` are all."""
    accepted: int = 0
    """Those of them that were new to the baseline."""
    updated: bool = False
    losses: list[Finding] = []
    """Those that an update accepts."""


class Report(Struct, frozen=True):
    targets: Sequence[Target]
    findings: list[Finding]
    """The worst first."""
    omitted: list[Omitted]
    by_target: list[list[Finding]]
    baseline: BaselineStatus | None = None

    @property
    def files_checked(self) -> int:
        return sum(len(target.found.files) for target in self.targets)

    @property
    def unchecked(self) -> list[Finding]:
        return list(filter(generic_rules.stopped_a_check, self.findings))

    def homes_of(self, findings: Iterable[Finding]) -> dict[Finding, Path | None]:
        """Map findings to their homes. A finding may be about a file outside its home, such as a project's."""
        whole = [(it.home, found) for it, found in zip(self.targets, self.by_target, strict=True) if it.home.is_whole]
        known = {finding: home.path for home, found in whole for finding in found}
        deepest_first = sorted((home.path for home, _ in whole), key=lambda path: -len(path.parts))
        return {it: known.get(it) or next(filter(it.path.is_relative_to, deepest_first), None) for it in findings}

    def severities(self) -> Counter[Severity]:
        counts = Counter(finding.severity for finding in self.findings)
        for omitted in self.omitted:
            counts[omitted.severity] += omitted.count
        return counts

    def passes(self, fail_on: Severity) -> bool:
        return not self.unchecked and all(severity.rank < fail_on.rank for severity in self.severities())


def diagnose(
    targets: Sequence[Target], selection: Selection, jobs: int | None = None, progress: Progress | None = None
) -> Report:
    secrets = set() if generic_rules.LEAKED_SECRET.id in selection.excluded else secrets_to_find(targets)
    search = LeakSearch(secrets) if secrets else None
    units = [unit for target in targets for unit in _units(target, selection, search)]
    weights = [sum(file.size + _FILE_WEIGHT for file in unit.files) for unit in units]
    first = next((target for target in targets if target.home.is_whole), None)
    by_home = {id(target.home): _check_roots(target, selection, is_first=target is first) for target in targets}
    omitted: list[Omitted] = []
    cleared: set[str] = set()
    done, total = 0, sum(weights)
    for index, (found, counted, keyless) in spread(inspect, units, weights, jobs):
        by_home[id(units[index].home)] += found
        omitted += counted
        cleared.update(keyless)
        done += weights[index]
        if progress:
            progress(done, total)
    for target in targets:
        tally = Tally(target.home, selection)
        tally.add_all(check_leaks(target, search, cleared, jobs))
        tally.add_all(check_lost_settings(target.home, by_home[id(target.home)]))
        by_home[id(target.home)] = with_copies(target, by_home[id(target.home)] + tally.findings)
        omitted += tally.omitted.values()
    by_target = [_worst_first(found) for found in by_home.values()]
    omitted.sort(key=lambda it: (str(it.path), it.rule))
    return Report(targets, _worst_first(chain.from_iterable(by_target)), omitted, by_target)


def _worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(
        dict.fromkeys(findings),
        key=lambda it: (-it.severity.rank, str(it.path), it.line or 0, it.offset or 0, it.rule, it.message),
    )


def owners_by_kind(checks: Iterable[Check]) -> dict[str, Check]:
    """Map each kind of file to the check that is given it. Two claims are a bug, as one check would never run."""
    owners: dict[str, Check] = {}
    for check in checks:
        for file_id in check.file_ids:
            if owners.setdefault(file_id, check) != check:
                raise ValueError(f"both {owners[file_id].run.__name__} and {check.run.__name__} claim {file_id}")
    return owners


def _units(target: Target, selection: Selection, search: LeakSearch | None) -> Iterator[Unit]:
    home = target.home
    checks = adapter_of(home.app).declared("checks", Check)
    owners = owners_by_kind(checks)
    groups: dict[tuple[Check | None, Path | None], list[DataFile]] = defaultdict(list)
    for check in checks:
        if check.per == "home" and home.is_whole:
            groups[check, None] = []
    for file in target.found.files:
        owner = owners.get(file.spec.id)
        scopes = {"home": None, "place": file.base, "file": file.temp_of or file.path}
        groups[owner, scopes[owner.per if owner else "file"]].append(file)
    for (owner, _), files in groups.items():
        yield Unit(home, selection, owner, files, search)


def _check_roots(target: Target, selection: Selection, *, is_first: bool) -> list[Finding]:
    home = target.home
    tally = Tally(home, selection)
    for folder, reason in target.found.unreadable.items():
        message = f"the folder cannot be listed ({reason}), so its files were not checked"
        hint = "plug in the drive that it leads to, or mend the link" if os.path.islink(folder) else None
        tally.add(generic_rules.UNREADABLE.at(folder, message, hint=hint or generic_rules.UNREADABLE.hint))
    tally.add_all(check_journal(home, with_records=is_first))
    used = {os.path.realpath(root.path) for root in home.roots.values()}
    others = [path for root in home.roots.values() if not root.machine_wide for path in root.passed_over]
    for other in dict.fromkeys(others):
        if os.path.realpath(other) not in used and has_marker(home.app, other):
            message = f"it also holds {home.app.name} data, which the app does not see while it uses {home.path}"
            tally.add(
                generic_rules.OTHER_HOME.at(other, message, hint="check it with " + Command("doctor", home=other))
            )
    return tally.findings
