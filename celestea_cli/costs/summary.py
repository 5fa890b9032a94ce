"""Sum any app's ledgers, a piece to each process. The app gives only its rows, through a `CostSource`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, tzinfo
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from msgspec import Struct, field

from celestea_cli.common.parallel import spread
from celestea_cli.common.times import Period
from celestea_cli.costs.reader import Damage, Span, split
from celestea_cli.costs.totals import Sum
from celestea_cli.manifest.home import Home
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


UNDATED = -1.0

Key = tuple[str, ...]


class Row(Protocol):
    @property
    def ts(self) -> float:
        """The time of the call in seconds since 1970, or UNDATED."""


R = TypeVar("R", bound=Row)


class Ledgers(Struct):
    spans: list[Span] = []
    """Oldest first."""
    warnings: list[str] = []
    begins_rotated: bool = False
    """The oldest rows are those of a rotated file, which may have replaced an earlier one."""


class Summary(Struct):
    groups: dict[Key, Sum] = {}
    totals: Sum = field(default_factory=Sum)
    damage: Damage = field(default_factory=Damage)
    rows_read: int = 0
    """Whether or not the query takes them."""
    undated: int = 0
    """Rows that the query would take, but that cannot be placed in or out of its period."""
    seen: set[tuple[str, str]] = set()
    """Each (dimension, value) that a filter was tried on."""

    def add(self, key: Key, part: Sum) -> None:
        if (group := self.groups.get(key)) is None:
            self.groups[key] = part
        else:
            group.absorb(part)


class CostSource(ABC, Generic[R]):
    """An app's usage records. They pass in batches, so that only the app's own loop touches every row."""

    @abstractmethod
    def home_ledgers(self, home: Home) -> Ledgers:
        """Find the home's rows, or raise NoDataError."""

    @abstractmethod
    def named_ledgers(self, paths: Iterable[Path]) -> Ledgers:
        """Open the files that were named on the command line."""

    @abstractmethod
    def parse_kinds(self, typed: Sequence[str]) -> tuple[str, ...]:
        """Read `--kind`, whose words differ from app to app."""

    @abstractmethod
    def batches(self, span: Span, dimensions: set[str], summary: Summary) -> Iterator[tuple[dict[str, str], list[R]]]:
        """Yield calls that share a label in each dimension, with those labels. Count `rows_read` and `damage`."""

    @abstractmethod
    def total(self, rows: list[R]) -> Sum:
        """Add up some of the rows of one batch."""


def sum_ledgers(source: CostSource[Any], spans: Iterable[Span], query: Query) -> Summary:
    """Sum the rows that the query takes, into groups that are sorted by key."""
    pieces = [piece for span in spans for piece in split(span)]
    summary, damages = Summary(), {}
    for index, part in spread(partial(_sum_span, source, query), pieces, [piece.end - piece.start for piece in pieces]):
        for key, group in part.groups.items():
            summary.totals.absorb(group)
            summary.add(key, group)
        summary.rows_read += part.rows_read
        summary.undated += part.undated
        summary.seen |= part.seen
        damages[index] = part.damage
    for index, piece in enumerate(pieces):
        summary.damage.absorb(damages[index], piece)
    summary.groups = dict(sorted(summary.groups.items()))
    return summary


def _sum_span(source: CostSource[R], query: Query, span: Span) -> Summary:
    summary, day_of, has_period = Summary(), _calendar(query), query.period != Period()
    for labels, batch in source.batches(span, {"kind", *query.by, *query.only} - CALENDAR.keys(), summary):
        for name in query.only:
            summary.seen.add((name, labels[name]))
        if not query.keeps(labels):
            continue
        if has_period:
            dated = [row for row in batch if row.ts != UNDATED]
            summary.undated += len(batch) - len(dated)
            batch = [row for row in dated if query.period.holds(row.ts)]
        days = ((day, list(run)) for day, run in groupby(batch, day_of)) if day_of else [(None, batch)]
        for day, rows in days:
            if rows:
                key = tuple(labels[name] if name in labels else _date_label(name, day) for name in query.by)
                summary.add(key, source.total(rows))
    return summary


@lru_cache(4096)
def _date_label(dimension: str, day: date | None) -> str:
    return day.strftime(CALENDAR[dimension]) if day else "(unknown date)"


def _calendar(query: Query) -> Callable[[Row], date | None] | None:
    """Return a function that tells a row's day, if the query needs one."""
    if set(query.by).isdisjoint(CALENDAR):
        return None

    @lru_cache(4096)
    def day_of_minute(minute: float) -> date | None:
        return None if minute < 0 else datetime.fromtimestamp(minute * 60, query.zone).date()

    return lambda row: day_of_minute(row.ts // 60)
