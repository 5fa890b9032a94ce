"""Which rows a sum takes, and how it groups them."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, tzinfo

from msgspec import Struct

from celestea_cli.common.times import Period
from celestea_cli.model.errors import UsageError

CALENDAR = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
"""The dimensions that are read from a row's time, each with the format of its labels."""
DIMENSIONS = ("session", "workspace", "model", "provider", "turn", "kind", *CALENDAR)


class Query(Struct, frozen=True):
    by: tuple[str, ...] = ()
    zone: tzinfo = UTC
    period: Period = Period()
    kinds: tuple[str, ...] = ()
    """The kinds of row to keep, or all if there are none."""
    only: dict[str, Sequence[str]] = {}
    """For some dimensions, the values to keep."""

    def keeps(self, labels: Mapping[str, str]) -> bool:
        if self.kinds and labels["kind"] not in self.kinds:
            return False
        return all(any(is_named(name, labels[name], it) for it in wanted) for name, wanted in self.only.items())


def is_named(dimension: str, value: str, typed: str) -> bool:
    """Tell whether the user's word names this value. Two sessions or workspaces may differ only in letter case."""
    return value == typed or (dimension in ("model", "provider") and value.casefold() == typed.casefold())


def parse_choices(option: str, typed: Iterable[str], known: Sequence[str]) -> tuple[str, ...]:
    words = [word for text in typed for word in text.lower().replace(",", " ").replace("，", " ").split() or [""]]
    for word in words:
        if word not in known:
            raise UsageError(f"{option} cannot be '{word}'; choose from {', '.join(known)}")
    return tuple(dict.fromkeys(words))
