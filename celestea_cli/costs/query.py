"""Which rows a sum takes, and how it groups them."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, tzinfo

from msgspec import Struct

from celestea_cli.apps.celestea.ledger.entries import KINDS, Entry
from celestea_cli.common.times import Period
from celestea_cli.costs.totals import UNKNOWN_MODEL
from celestea_cli.model.errors import UsageError

CALENDAR = ("day", "week", "month")
FIELDS = {
    "session": ("session",),
    "workspace": ("session",),
    "model": ("model",),
    "provider": ("provider",),
    "turn": ("session", "turn_id"),
    "kind": ("kind",),
}
"""What each of the other dimensions is read from."""


class Query(Struct, frozen=True):
    by: tuple[str, ...] = ()
    zone: tzinfo = UTC
    period: Period = Period()
    kinds: tuple[str, ...] = KINDS
    only: dict[str, Sequence[str]] = {}
    """For some dimensions, the values to keep."""

    def keeps(self, entry: Entry) -> bool:
        return entry.kind in self.kinds and all(
            any(is_named(name, label(name, entry), typed) for typed in wanted) for name, wanted in self.only.items()
        )


def is_named(dimension: str, value: str, typed: str) -> bool:
    """Two sessions or workspaces may differ only in letter case."""
    return value == typed or (dimension in ("model", "provider") and value.casefold() == typed.casefold())


def parse_dimensions(typed: Iterable[str]) -> tuple[str, ...]:
    return _choices("--by", typed, (*FIELDS, *CALENDAR)) or ("day",)


def parse_kinds(typed: Sequence[str]) -> tuple[str, ...]:
    if any("turn_total" in text.lower() for text in typed):
        raise UsageError("turn_total rows restate other rows and are never summed; use --by turn")
    return _choices("--kind", typed, KINDS) or KINDS


def _choices(option: str, typed: Iterable[str], known: Sequence[str]) -> tuple[str, ...]:
    words = [word for text in typed for word in text.lower().replace(",", " ").replace("，", " ").split() or [""]]
    for word in words:
        if word not in known:
            raise UsageError(f"{option} cannot be '{word}'; choose from {', '.join(known)}")
    return tuple(dict.fromkeys(words))


def label(dimension: str, entry: Entry, day: date | None = None) -> str:
    session = entry.session or "(unknown session)"
    match dimension:
        case "session":
            return session
        case "workspace":
            return session.partition("/")[0] if "/" in session else "(no workspace)"
        case "model":
            return entry.model or UNKNOWN_MODEL
        case "provider":
            return entry.provider or "(unknown provider)"
        case "turn":
            return f"{session}|{entry.turn_id or '-'}"
        case "kind":
            return entry.kind
    if day is None:
        return "(unknown date)"
    return day.strftime({"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}[dimension])
