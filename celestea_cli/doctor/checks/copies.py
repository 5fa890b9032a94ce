"""Offer a valid copy for each settings file that is broken, and report those that a copy shows to have vanished."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.backups.settings import is_blank, settings_copies, valid_copy
from celestea_cli.doctor.targets import Target
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Fix
from celestea_cli.model.generic_rules import EMPTY, MALFORMED, MISSING, ZEROED
from celestea_cli.store.journal import Status, read_operations
from celestea_cli.store.paths import locator
from celestea_cli.store.states import ABSENT

REPLACEABLE = (MISSING, EMPTY, ZEROED, MALFORMED)
_REPLACEABLE_IDS = {rule.id for rule in REPLACEABLE}


def check_lost_settings(home: Home, found: list[Finding]) -> Iterator[Finding]:
    """Report the losses that only a copy shows, since the app accepts a missing file and some empty ones."""
    reported = {finding.path for finding in found if finding.rule in _REPLACEABLE_IDS}
    for path, (newest, *_) in home.once(settings_copies).items():
        spec, is_gone = newest.spec, not os.path.lexists(path) and os.access(path.parent, os.X_OK)
        if path in reported or spec.restorable != "always" or not (is_gone or is_blank(path)):
            continue
        if valid_copy(home, path) and not (is_gone and _was_removed_by_us(path, newest)):
            rule, state = (MISSING, "does not exist") if is_gone else (EMPTY, "is blank")
            message = f"the file {state}, though a copy of the home has it; {spec.missing}"
            yield rule.at(path, message, severity=spec.corrupt.severity)


def with_copies(target: Target, found: list[Finding]) -> list[Finding]:
    """Give the findings about each broken settings file the fix that a copy allows, or say how to look for one."""
    home, offers = target.home, {}
    bases = [] if home.source else home.folders
    restorable = {file.path for file in target.found.files if file.spec.restorable and file.base in bases}
    for finding in (it for it in found if it.rule in _REPLACEABLE_IDS and home.may_change(it.path)):
        copy = valid_copy(home, finding.path)
        if copy and not _is_dangling(finding.path) and not _has_newer_spare(finding, copy):
            fix = Command("doctor", fix=True, unsafe=True, from_=home.source)
            offers[finding.path] = f"{copy.path} is valid; quit the app, and " + fix + " puts it in its place"
    return [_offered(it, offers.get(it.path), looks_further=it.path in restorable) for it in found]


def _offered(finding: Finding, offer: str | None, *, looks_further: bool) -> Finding:
    if finding.rule not in _REPLACEABLE_IDS:  # No other repair may rebuild a file that can be had whole.
        return replace(finding, fix=None, hint=offer) if offer else finding
    if offer:
        return replace(finding, fix=Fix.UNSAFE, hint=offer, subject=None)
    if looks_further and not finding.fix and not _is_dangling(finding.path):
        return replace(finding, hint=finding.hint + "; " + Command("doctor", from_="DIR") + " looks in a copy for it")
    return finding


def _is_dangling(path: Path) -> bool:
    """Whether a symlink leads to a folder that is not there, such as one on a drive that is not plugged in."""
    return path.is_symlink() and not os.path.isdir(os.path.dirname(os.path.realpath(path)))


def _has_newer_spare(finding: Finding, copy: DataFile) -> bool:
    spare = stamp_if_reachable(finding.path.with_name(finding.subject)) if finding.subject else None
    return bool(spare and copy.stamp and spare.mtime_ns >= copy.stamp.mtime_ns)


def _was_removed_by_us(path: Path, newest: DataFile) -> bool:
    """Whether the last that celestea did to a file, since it was written as this copy has it, was to take it away."""
    real = locator()(path)
    for operation in read_operations()[0]:
        for entry in (it for it in reversed(operation.entries) if real.is_relative_to(it.path)):
            if operation.status is Status.UNDONE:
                if entry.before == ABSENT and entry.path == real and entry.after.size == newest.size:
                    return "doctor" not in operation.command  # Taking back a restore brings back the loss.
            elif entry.after == ABSENT:
                return newest.stamp is None or newest.stamp.mtime_ns <= operation.started_ns
    return False
