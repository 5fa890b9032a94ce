"""Define rules, and the findings that checks make from them."""

from enum import StrEnum
from pathlib import Path
from typing import TypedDict, Unpack

from msgspec import Struct

from celestea_cli.model.advice import DOCTOR_FIX, UNSAFE_PREVIEW

RULE_GROUPS = ("syntax", "schema", "link", "state", "security", "legacy")


class Severity(StrEnum):
    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {severity: rank for rank, severity in enumerate(Severity)}


class Fix(StrEnum):
    """Says how a finding is fixed. A safe fix loses nothing that the app could use; an unsafe one chooses for you."""

    SAFE = "safe"
    UNSAFE = "unsafe"


class Finding(Struct, frozen=True, kw_only=True):
    """One thing that is wrong, or worth knowing, about one file."""

    rule: str
    severity: Severity
    path: Path
    message: str
    hint: str
    app: str = ""
    line: int | None = None
    column: int | None = None
    offset: int | None = None
    pointer: str | None = None
    fix: Fix | None = None
    subject: str | None = None
    """What it is about (an id, a name), where neither the line nor the pointer says so."""


class Details(TypedDict, total=False):
    severity: Severity
    hint: str
    line: int | None
    column: int | None
    offset: int | None
    pointer: str | None
    fix: Fix | None
    subject: str | None


class Rule(Struct, frozen=True, kw_only=True):
    """A kind of finding, with the text that `celestea explain` shows."""

    id: str
    severity: Severity
    """The worst that its findings can be."""
    summary: str
    what: str
    effect: str
    remedy: str
    hint: str
    """The next step, in one line, for a finding that gives no better one."""

    def at(self, path: Path, message: str, **details: Unpack[Details]) -> Finding:
        details.setdefault("severity", self.severity)
        details.setdefault("hint", _FIX_HINTS.get(details.get("fix"), self.hint))
        return Finding(rule=self.id, path=path, message=message, **details)


_FIX_HINTS: dict[Fix | None, str] = {
    Fix.SAFE: "quit the app, then run " + DOCTOR_FIX,
    Fix.UNSAFE: "preview the repair with " + UNSAFE_PREVIEW,
}
