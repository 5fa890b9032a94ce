"""One run of doctor against a baseline: what it reports, and what the baseline becomes."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.common.folders import is_out_of_reach
from celestea_cli.common.words import counted
from celestea_cli.doctor.baseline.file import Baseline, Known, KnownHome, Mask, read_baseline, write_baseline
from celestea_cli.doctor.baseline.identity import identify, match
from celestea_cli.doctor.baseline.inventory import compare_ledger, compare_names
from celestea_cli.doctor.baseline.losses import Census
from celestea_cli.doctor.baseline.our_changes import OurChanges
from celestea_cli.doctor.catalog import Selection
from celestea_cli.doctor.run import BaselineStatus, Report
from celestea_cli.doctor.tally import MOST_PER_RULE_AND_FILE, Omitted
from celestea_cli.doctor.targets import Target
from celestea_cli.manifest.roots import Scope, absolute, has_marker, resolve_homes, select_apps
from celestea_cli.manifest.spec import AppSpec
from celestea_cli.model import generic_rules
from celestea_cli.model.errors import NoDataError
from celestea_cli.model.findings import Finding
from celestea_cli.sessions.catalog import trackers_of
from celestea_cli.store.locks import hold_own_lock

T = TypeVar("T")


class DoctorRun(Struct, frozen=True):
    """What doctor was asked to look at."""

    apps: Sequence[AppSpec]
    scopes: Sequence[Scope]
    paths: Sequence[Path]
    selection: Selection
    jobs: int | None


class Watch:
    def __init__(self, path: Path, run: DoctorRun, mask: Mask, *, updates: bool) -> None:
        self._path, self._run, self._mask, self._updates = absolute(path), run, mask, updates
        self._apps = {app.id: app for app in select_apps(run.apps, run.scopes[0].app)}
        self._trackers = {app.id: tracker for app in self._apps.values() for tracker in trackers_of(app)}
        self._moves: dict[str, str] = {}
        self._load()

    def _load(self) -> None:
        self._baseline = read_baseline(self._path, may_be_new=self._updates)
        self._homes = {(home.app, home.path): home for home in self._baseline.homes}

    def tolerate_no_data(self, find: Callable[[], list[Target]], scope: Scope) -> list[Target]:
        """Find the targets. Where a remembered home is gone, finding none is a finding and no error."""
        try:
            return find()
        except NoDataError:
            if not self._gone([], [scope]):
                raise
            return []

    def conclude(self, report: Report, warn: Callable[[str], None], *, dry_run: bool) -> Report:
        """Return the report without its known findings, and with what has been lost."""
        with ExitStack() as stack:
            if not dry_run:
                with suppress(OSError, RuntimeError):  # The verdict does not depend on our state folder.
                    stack.enter_context(hold_own_lock(f"baseline {os.path.realpath(self._path)}", wait=True))
            self._load()  # Another run may have written it since.
            return self._compare(report, warn, dry_run=dry_run)

    def _compare(self, report: Report, warn: Callable[[str], None], *, dry_run: bool) -> Report:
        gone = self._gone(report.targets, self._run.scopes)
        losses = [_home_finding(home) for home in gone]
        for target in report.targets:
            losses += self._compare_home(target) if target.home.is_whole else []
        accepted = [self._follow_move(it) for it in self._baseline.findings]
        unchecked = report.unchecked  # No baseline accepts these: what they hide may be new.
        findings, current = self._identify(report)
        unmatched, used = match(accepted, current, cache(self._source))
        total = sum(it.omitted or 1 for it in current)
        new = unmatched.total()
        if not self._updates:
            news = [(findings[at], current[at], count) for at, count in unmatched.items()]
            remaining = _only_new(report, losses + unchecked, news)
            if not dry_run:
                self._remember(Baseline(accepted, list(self._homes.values())), warn)
            return replace(remaining, baseline=BaselineStatus(self._path, total - new))
        was_looked_for = self._coverage(report.targets, gone)
        kept = [it for index, it in enumerate(accepted) if index not in used and not was_looked_for(it)]
        if not dry_run:
            homes = [home for home in self._homes.values() if home not in gone]
            write_baseline(self._path, Baseline(kept + current, homes), self._mask)
        status = BaselineStatus(self._path, total + len(losses), new + len(losses), not dry_run, losses)
        return replace(report, findings=unchecked, omitted=[], baseline=status)

    def _remember(self, baseline: Baseline, warn: Callable[[str], None]) -> None:
        """Write what this run has seen, if that is news."""
        try:
            if baseline != self._baseline:
                write_baseline(self._path, baseline, self._mask)
        except OSError as error:
            warn(f"cannot write {self._path}: {error.strerror}; what is new since it was written is not watched")

    def _gone(self, targets: Sequence[Target], scopes: Sequence[Scope]) -> list[KnownHome]:
        if generic_rules.HOME_VANISHED.id in self._run.selection.excluded:
            return []
        found = {(target.home.app.id, str(target.home.path)) for target in targets if target.home.is_whole}
        absent = [it for key, it in self._homes.items() if key not in found and it.app in self._apps]
        return [it for it in absent if any(self._expects(it, scope) for scope in scopes)]

    def _expects(self, home: KnownHome, scope: Scope) -> bool:
        """Whether this run would have checked the home, had it been there."""
        app, path = self._apps[home.app], Path(home.path)
        if self._run.paths:
            return path in map(absolute, self._run.paths) and not has_marker(app, path)
        if scope.home:
            return path == absolute(scope.home)
        with suppress(NoDataError):
            if resolve_homes([app], scope)[0].path == path:
                return True
        return not has_marker(app, path)  # The search for a home passes over one that has been emptied.

    def _compare_home(self, target: Target) -> list[Finding]:
        home, now = target.home, time.time_ns()
        key = app, path = home.app.id, str(home.path)
        known = self._homes.setdefault(key, KnownHome(app, path, now))
        if (tracker := self._trackers.get(app)) is None:
            return []
        home.forget()  # Another run may have remembered sessions that began after this one looked.
        ours = OurChanges(tracker, known.taken_ns)
        findings: list[Finding] = []

        def unaccepted(lost: dict[T, Finding]) -> list[T]:
            """Report these losses, and return those that are to be remembered."""
            shown = {it: finding for it, finding in lost.items() if finding.rule not in self._run.selection.excluded}
            findings.extend(replace(finding, app=app) for finding in shown.values())
            # What could not be looked at is not known to be lost, so an update goes on remembering it.
            seen = {it for it in shown if not is_out_of_reach(shown[it].path, target.found.unreadable)}
            return [it for it in lost if not (self._updates and it in seen)]

        census = Census(home, tracker, known.sessions, ours, self._run.jobs)
        self._moves |= census.moves
        sessions = unaccepted({loss.kept: loss.finding for loss in census.losses})
        replaced = {loss.now for loss in census.losses if loss.kept in sessions}
        sessions += [it for it in census.present.values() if not it.disposable and it not in replaced]
        names = []
        for roster in tracker.rosters:
            listed, unlisted = compare_names(home, roster, known.names, ours, self._mask)
            names += listed + unaccepted(unlisted)
        rows, lost_rows = compare_ledger(home, known.ledger, ours)
        rows = rows + unaccepted(lost_rows)
        found = replace(known, sessions=sorted(sessions), names=sorted(names), ledger=sorted(rows))
        if found != known or self._updates:
            self._homes[key] = replace(found, taken_ns=now)
        return findings

    def _follow_move(self, known: Known) -> Known:
        for folder in (known.path, os.path.dirname(known.path)):
            if folder in self._moves:
                return replace(known, path=self._mask(self._moves[folder]) + known.path.removeprefix(folder))
        return known

    def _source(self, known: Known) -> str:
        """Name the history that a finding is about. A log that is rotated into a segment is still the same one."""
        tracker = self._trackers.get(known.app)
        return str((tracker and tracker.owner(Path(known.path))) or known.path)

    def _identify(self, report: Report) -> tuple[list[Finding], list[Known]]:
        """Return each finding and its entry. A count of omitted ones goes with a listed finding of its kind."""
        files = (file for target in report.targets for file in target.found.files)
        documents = {file.path for file in files if file.spec.format in ("json", "toml")}
        homes = {
            finding: self._whole_home(target)
            for target, found in zip(report.targets, report.by_target, strict=True)
            for finding in found
        }
        findings = [it for it in report.findings if not generic_rules.stopped_a_check(it)]
        entries = [identify(it, homes.get(it, ""), self._mask, in_document=it.path in documents) for it in findings]
        samples = {(finding.rule, finding.path): index for index, finding in enumerate(findings)}
        for omitted in (it for it in report.omitted if (it.rule, it.path) in samples):
            index, severity = samples[omitted.rule, omitted.path], omitted.severity
            findings.append(replace(findings[index], severity=severity))
            unplaced = replace(entries[index], line=0, offset=0, about="", wording="")
            entries.append(replace(unplaced, severity=severity, omitted=omitted.count))
        return findings, entries

    def _whole_home(self, target: Target) -> str:
        return str(target.home.path) if target.home.is_whole and target.home.app.id in self._trackers else ""

    def _coverage(self, targets: Sequence[Target], gone: list[KnownHome]) -> Callable[[Known], bool]:
        """Return a test of whether this run would have found an accepted finding, were it still there."""
        homes = {(it.home.app.id, self._whole_home(it)) for it in targets} | {(it.app, it.path) for it in gone}
        files = {(it.home.app.id, str(file.path)) for it in targets for file in it.found.files}
        folders = [(it.home.app.id, folder) for it in targets for folder in it.home.folders]

        def was_looked_for(known: Known) -> bool:
            if known.rule in self._run.selection.excluded:
                return False
            if known.home and (known.app, known.home) in homes:
                return True
            if (known.app, known.path) in files:  # A file that is named alone is not checked against others.
                return not known.home or known.rule.startswith("syntax/")
            return not known.home and any(
                app == known.app and Path(known.path).is_relative_to(it) for app, it in folders
            )

        return was_looked_for


def _home_finding(home: KnownHome) -> Finding:
    held = f", with {counted(len(home.sessions), 'session')}" if home.sessions else ""
    message = f"the home is gone or empty; it was there at the baseline{held}"
    return replace(generic_rules.HOME_VANISHED.at(Path(home.path), message), app=home.app)


def _only_new(report: Report, losses: list[Finding], new: list[tuple[Finding, Known, int]]) -> Report:
    findings, omitted = list(losses), []
    for finding, entry, count in new:
        if not entry.omitted:
            findings.append(finding)
            continue
        message = f"{counted(count, 'new finding')} of this kind beyond the {MOST_PER_RULE_AND_FILE} that are listed"
        findings.append(
            replace(finding, message=message, line=None, column=None, offset=None, pointer=None, subject=None)
        )
        if count > 1:
            omitted.append(Omitted(finding.rule, finding.path, finding.severity, count - 1))
    findings.sort(key=lambda it: -it.severity.rank)
    return replace(report, findings=findings, omitted=omitted)
