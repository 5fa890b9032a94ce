"""Collect findings without letting a million bad lines fill the memory."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.base import adapter_of
from celestea_cli.doctor.catalog import Selection
from celestea_cli.manifest.home import Home
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Finding, Fix, Severity

MOST_PER_RULE_AND_FILE = 100

_ABOUT_CONTENT = ("syntax/", "schema/", generic_rules.PAST_LIMIT.id, generic_rules.MISSING.id)
_HARMLESS_TO_CONTENT = {
    generic_rules.BOM.id,
    generic_rules.UTF16.id,
    generic_rules.INVALID_UTF8.id,
    generic_rules.LONE_SURROGATE.id,
    generic_rules.WINDOWS_PATH.id,
}
_OUT_OF_REACH = "it lies outside the home that was named, so celestea will not change it from here"


class Omitted(Struct):
    """Findings that are counted but not listed."""

    rule: str
    path: Path
    severity: Severity
    count: int = 0


class Tally:
    def __init__(self, home: Home, selection: Selection) -> None:
        self.findings: list[Finding] = []
        self.omitted: dict[tuple[str, Path, Severity], Omitted] = {}
        self.unsound: set[Path] = set()
        """Files whose content is in doubt, whichever rules were selected."""
        self._home = home
        self._selection = selection
        self._listed: dict[tuple[str, Path], int] = {}
        self._stand_ins: dict[Path, Finding | None] = {}

    def add(self, finding: Finding) -> int | None:
        """Count a finding, and return its index if it is listed."""
        if _casts_doubt(finding):
            self.unsound.add(finding.path)
        if self._home.is_whole and _asks_for_rescue(finding):
            if finding.path not in self._stand_ins:
                self._stand_ins[finding.path] = adapter_of(self._home.app).stand_in(self._home, finding.path)
            elif self._stand_ins[finding.path]:
                return None
            finding = self._stand_ins[finding.path] or finding
        rule, path = key = finding.rule, finding.path
        if self._selection.hides(finding):
            return None
        if self._listed.get(key, 0) == MOST_PER_RULE_AND_FILE:
            kind = (rule, path, finding.severity)
            self.omitted.setdefault(kind, Omitted(*kind)).count += 1
            return None
        self._listed[key] = self._listed.get(key, 0) + 1
        if finding.fix and not self._home.may_change(path):
            finding = replace(finding, fix=None, hint=_OUT_OF_REACH)
        self.findings.append(replace(finding, app=self._home.app.id))
        return len(self.findings) - 1

    def add_all(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.add(finding)

    def extend_message(self, index: int, words: str) -> None:
        self.findings[index] = replace(self.findings[index], message=self.findings[index].message + words)


def _asks_for_rescue(finding: Finding) -> bool:
    is_damage = finding.rule.startswith((*_ABOUT_CONTENT, "link/"))
    return is_damage and finding.severity is not Severity.NOTE and finding.fix is not Fix.SAFE


def _casts_doubt(finding: Finding) -> bool:
    about_content = finding.rule.startswith(_ABOUT_CONTENT)
    return about_content and finding.severity is not Severity.NOTE and finding.rule not in _HARMLESS_TO_CONTENT
