"""What a user asks of the ledgers: the dimensions to group by, and the rows to keep."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, tzinfo

from msgspec import Struct

from celestea_cli.common.times import Period
from celestea_cli.model.errors import UsageError

CALENDAR = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
"""The dimensions that are read from a row's time, each with the format of its labels."""
DIMENSIONS = (
    *CALENDAR,
    *("model", "provider", "host", "workspace", "session", "turn"),
    *("kind", "status", "error", "outcome", "app", "home"),
)
BARE_MODEL = "bare model"
"""A further label, for an app that writes the provider in front of a model's id."""


class Query(Struct, frozen=True):
    by: tuple[str, ...] = ()
    zone: tzinfo = UTC
    period: Period = Period()
    kinds: tuple[str, ...] = ()
    """The kinds of row to keep, or all if there are none."""
    only: dict[str, Sequence[str]] = {}
    """For some dimensions, the values to keep."""

    @property
    def filtered(self) -> list[str]:
        """The dimensions by which rows are kept or left out."""
        return ["kind", *self.only] if self.kinds else [*self.only]

    def keeps(self, labels: Mapping[str, str]) -> bool:
        if self.kinds and labels["kind"] not in self.kinds:
            return False
        only = self.only.items()
        return all(any(is_named(by, name, it) for name in names_of(labels, by) for it in wanted) for by, wanted in only)


def names_of(labels: Mapping[str, str], dimension: str) -> set[str]:
    """Return each name by which a filter may pick these rows in one dimension."""
    label = labels[dimension]
    return {label, labels.get(BARE_MODEL, label)} if dimension == "model" else {label}


def is_named(dimension: str, value: str, typed: str) -> bool:
    """Tell whether the user's word names this value. Two sessions or workspaces may differ only in letter case."""
    return value == typed or (dimension in ("model", "provider") and value.casefold() == typed.casefold())


def words_in(typed: Iterable[str]) -> tuple[str, ...]:
    words = (word for text in typed for word in text.lower().replace(",", " ").replace("，", " ").split() or [""])
    return tuple(dict.fromkeys(words))


def check_choices(option: str, words: Iterable[str], known: Sequence[str]) -> None:
    for word in words:
        if word not in known:
            raise UsageError(f"{option} cannot be '{word}'; choose from {', '.join(known)}")
