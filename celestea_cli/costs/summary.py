"""Sum any app's ledgers, a piece to each process. The app gives only its rows, through a `CostSource`."""

import re
from abc import ABC, abstractmethod
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import lru_cache, partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from msgspec import Struct, field

from celestea_cli.common.parallel import spread
from celestea_cli.common.times import Period, iso_seconds, moment_at
from celestea_cli.costs.overlap import without_repeats
from celestea_cli.costs.query import CALENDAR, DIMENSIONS, Query, names_of
from celestea_cli.costs.reader import Damage, Span, split
from celestea_cli.costs.totals import UNDATED, Sum
from celestea_cli.manifest.home import Home

NOT_RECORDED = "(not recorded)"
LAST_SECOND = 253_402_000_000  # Late in the year 9999, in every zone.

Key = tuple[str, ...]
_Stretch = tuple[bool, bool, bool, date | None]
"""A stretch of time within which a query treats all rows alike. A later one compares greater."""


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
    is_joined: bool = False
    """The spans are known not to overlap, and count as one file."""


class Summary(Struct):
    period: Period = Period()
    groups: dict[Key, Sum] = {}
    totals: Sum = field(default_factory=Sum)
    damage: Damage = field(default_factory=Damage)
    rows_read: int = 0
    """Whether or not the query takes them."""
    undated: int = 0
    """Rows that the query would take, but that cannot be placed in or out of its period."""
    unread: int = 0
    """Skipped lines that may hold a call of the period."""
    repeated: int = 0
    """Lines that were left out because another file holds them too."""
    currencies: set[str] = set()
    """Those of the rows that pass the filters, in any period."""
    seen: set[tuple[str, str]] = set()
    """Each (dimension, value) that a filter was tried on."""

    def add(self, key: Key, part: Sum) -> None:
        if (group := self.groups.get(key)) is None:
            self.groups[key] = part
        else:
            group.absorb(part)

    def skip(self, path: Path, number: int, line: bytes, reason: str) -> None:
        """Record a line that cannot be summed. Rows start with their time, so a torn one can mostly be placed."""
        self.damage.skipped_lines += 1
        self.damage.note(path, number, f"skipped: {reason}")
        stamp = re.search(r'"ts" ?: ?(?:([0-9]{1,11})[,.]|"([^"]+)")', line.decode(errors="replace"))
        ts = (float(stamp[1]) if stamp[1] else iso_seconds(stamp[2])) if stamp else None
        # Where its time is gone too, it is known to belong only to a sum of all time.
        is_of_period = self.period == Period() if ts is None else self.period.holds(ts)
        self.unread += is_of_period


class CostSource(ABC, Generic[R]):
    """An app's usage records. They pass in batches, so that only the app's own loop touches every row."""

    kinds: ClassVar[tuple[str, ...]] = ()
    """The known values of `--kind`."""
    recorded: ClassVar[frozenset[str]] = frozenset(DIMENSIONS)
    """The dimensions of which its rows tell."""
    remarks: ClassVar[Mapping[str, str]] = {}
    """What to know before trusting a dimension."""
    time_field: ClassVar[str] = "ts"
    """The attribute by which dated rows are quickest to put in order."""
    signature: ClassVar[bytes] = b""
    """A pattern that the start of its files holds. A named file goes to the last app whose pattern fits."""

    @abstractmethod
    def home_ledgers(self, home: Home) -> Ledgers:
        """Find the home's rows, or raise NoDataError."""

    def named_ledgers(self, span: Span, named: Sequence[Span]) -> Ledgers:
        """Find the rows of one of the files that were named on the command line."""
        return Ledgers([span])

    def family(self, path: Path) -> str:
        """Name the files that may share rows with this one, or return "" if any may."""
        return ""

    def estimating(self, home: Home | None, pricing: Path | None) -> "CostSource[R]":
        """Return a source that also prices unpriced calls, by this table or else by the home's."""
        return self

    def prepare(self, pieces: Sequence[Span], dimensions: set[str], carried: dict[object, Any]) -> None:
        """Look through the pieces in order, if a label depends on later rows. `carried` passes to the next account."""

    @abstractmethod
    def batches(self, span: Span, dimensions: set[str], summary: Summary) -> Iterator[tuple[dict[str, str], list[R]]]:
        """Yield calls that share a label in each dimension, with those labels. Count `rows_read` and `damage`."""

    @abstractmethod
    def total(self, rows: list[R]) -> Sum:
        """Add up some of the rows of one batch, and note their first and last times."""


def split_by(rows: list[R], fields: Collection[str]) -> Iterable[list[R]]:
    """Group the rows that agree in these attributes, in their order."""
    if not fields:
        return [rows]
    parts: defaultdict[object, list[R]] = defaultdict(list)
    for key, run in groupby(rows, attrgetter(*fields)):
        parts[key] += run
    return parts.values()


class Account(Struct, frozen=True):
    """The rows of one home, or of one named file."""

    source: CostSource[Any]
    ledgers: Ledgers
    app: str = ""
    home: str = ""


def sum_ledgers(accounts: Sequence[Account], query: Query) -> Summary:
    """Sum the rows that the query takes, into groups that are sorted by key."""
    pieces, carried = list(_pieces(accounts)), dict[object, Any]()
    for account in accounts:
        account.source.prepare([piece for owner, piece in pieces if owner is account], {*query.by}, carried)
    summary, damages = Summary(repeated=sum(piece.repeats.count(1) for _, piece in pieces)), {}
    for index, part in spread(partial(_sum_piece, query), pieces, [piece.end - piece.start for _, piece in pieces]):
        for key, group in part.groups.items():
            summary.add(key, group)
        summary.rows_read += part.rows_read
        summary.undated += part.undated
        summary.unread += part.unread
        summary.seen |= part.seen
        summary.currencies |= part.currencies
        damages[index] = part.damage
    for index, (_, piece) in enumerate(pieces):
        summary.damage.absorb(damages[index], piece)
    summary.groups = dict(sorted(summary.groups.items()))
    for group in summary.groups.values():
        summary.totals.absorb(group)
    return summary


def _pieces(accounts: Sequence[Account]) -> Iterator[tuple[Account, Span]]:
    """Cut the files into pieces, and mark the lines that an earlier file has."""
    families: defaultdict[tuple[str, str], list[tuple[Account, list[Span]]]] = defaultdict(list)
    mixed = {it.app for it in accounts for span in it.ledgers.spans if not it.source.family(span.path)}
    for account in accounts:
        spans = account.ledgers.spans
        for file in [spans] if account.ledgers.is_joined else ([span] for span in spans):
            family = "" if account.app in mixed else account.source.family(file[0].path)
            families[account.app, family].append((account, [piece for span in file for piece in split(span)]))
    for files in families.values():
        for (account, _), pieces in zip(files, without_repeats([it for _, it in files]), strict=True):
            yield from ((account, piece) for piece in pieces)


def _sum_piece(query: Query, piece: tuple[Account, Span]) -> Summary:
    (account, span), summary, day_of = piece, Summary(query.period), _calendar(query)
    source, period, dimensions = account.source, query.period, {*query.by, *query.filtered} - CALENDAR.keys()
    given = dict.fromkeys(dimensions, NOT_RECORDED) | {"app": account.app, "home": account.home}

    def stretch_of(ts: float) -> _Stretch:
        return ts != UNDATED, ts >= period.start, ts >= period.end, day_of(ts)

    for own, batch in source.batches(span, dimensions & source.recorded - {"app", "home"}, summary):
        labels = given | own
        for name in query.filtered:
            summary.seen.update((name, it) for it in names_of(labels, name))
        if not query.keeps(labels):
            continue
        for count, part in _totals_by_time(source, batch, stretch_of):
            summary.currencies.update(part.costs, [currency for _, currency in part.apart])
            if part.has_undated and period != Period():
                summary.undated += count
            elif part.has_undated or period.holds(part.first):
                day = None if part.has_undated else day_of(part.first)
                summary.add(tuple([labels[it] if it in labels else _date_label(it, day) for it in query.by]), part)
    return summary


def _totals_by_time(
    source: CostSource[R], batch: list[R], stretch_of: Callable[[float], _Stretch]
) -> Iterator[tuple[int, Sum]]:
    """Yield the number of rows and the sum for each stretch of time. Most batches lie within one."""
    whole = source.total(batch)
    if not whole.has_undated and stretch_of(whole.first) == stretch_of(whole.last):
        yield len(batch), whole
        return
    rows, start = sorted(batch, key=attrgetter("ts" if whole.has_undated else source.time_field)), 0
    while start < len(rows):
        end = bisect(rows, stretch_of(rows[start].ts), start, key=lambda row: stretch_of(row.ts))
        yield end - start, source.total(rows[start:end])
        start = end


@lru_cache(4096)
def _date_label(dimension: str, day: date | None) -> str:
    return day.strftime(CALENDAR[dimension]) if day else "(unknown date)"


def _calendar(query: Query) -> Callable[[float], date | None]:
    """Return a function that tells the day of a time, if the query needs one."""
    if set(query.by).isdisjoint(CALENDAR):
        return lambda ts: None

    @lru_cache(4096)
    def day_of_minute(minute: float) -> date | None:
        return None if minute < 0 else moment_at(minute * 60, query.zone).date()

    return lambda ts: day_of_minute(ts // 60)
