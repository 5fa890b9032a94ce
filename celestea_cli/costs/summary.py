"""Sum ledgers, a piece to each process."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date, datetime
from functools import lru_cache, partial
from itertools import groupby
from operator import attrgetter

from msgspec import Struct, field

from celestea_cli.apps.celestea.ledger.entries import KINDS, UNDATED, Entry, decoder_for
from celestea_cli.apps.celestea.ledger.source import home_ledgers
from celestea_cli.common.parallel import spread
from celestea_cli.common.times import Period
from celestea_cli.costs.query import CALENDAR, FIELDS, Query, label
from celestea_cli.costs.reader import Damage, Span, read_entries, split
from celestea_cli.costs.totals import ALIKE, Sum, sum_alike
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import CommandError, NoDataError

Key = tuple[str, ...]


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


def sum_ledgers(spans: Iterable[Span], query: Query) -> Summary:
    """The groups come sorted by key."""
    pieces = [piece for span in spans for piece in split(span)]
    summary, damages = Summary(), {}
    for index, part in spread(partial(_sum_span, query), pieces, [piece.end - piece.start for piece in pieces]):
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


def session_cost(home: Home, session_id: str) -> str | None:
    """`0.123456 CNY`, `at least 0.123456 CNY` or `unknown`; None if the ledger has no row for it."""
    try:
        totals = sum_ledgers(home_ledgers(home).spans, Query(only={"session": [session_id]})).totals
    except NoDataError:
        return None
    except (CommandError, OSError):
        return "unknown, as the ledger cannot be read"
    return totals.cost_text if totals.records else None


def _sum_span(query: Query, span: Span) -> Summary:
    summary = Summary()
    needed = frozenset(source for name in (*query.by, *query.only) for source in FIELDS.get(name, ()))
    shared = attrgetter(*{*ALIKE, *needed})
    day_of = _calendar(query)
    for entries in read_entries(span, decoder_for(needed), summary.damage):
        summary.rows_read += len(entries)
        # Rows come in runs, so all but the adding is done once for many.
        batches: defaultdict[object, list[Entry]] = defaultdict(list)
        for key, run in groupby(entries, shared):
            batches[key] += run
        for batch in batches.values():
            if batch[0].kind in KINDS:
                _add_batch(summary, batch, query, day_of)
    return summary


def _add_batch(
    summary: Summary, batch: list[Entry], query: Query, day_of: Callable[[Entry], date | None] | None
) -> None:
    sample = batch[0]
    summary.seen.update((name, label(name, sample)) for name in query.only)
    if not query.keeps(sample):
        return
    if query.period != Period():
        dated = [entry for entry in batch if entry.ts != UNDATED]
        summary.undated += len(batch) - len(dated)
        batch = [entry for entry in dated if query.period.holds(entry.ts)]
    days = ((day, list(run)) for day, run in groupby(batch, day_of)) if day_of else [(None, batch)]
    for day, entries in days:
        if entries:
            summary.add(tuple(label(name, sample, day) for name in query.by), sum_alike(entries))


def _calendar(query: Query) -> Callable[[Entry], date | None] | None:
    """What tells a row's day, if the query needs it."""
    if set(query.by).isdisjoint(CALENDAR):
        return None

    @lru_cache(4096)
    def day_of_minute(minute: float) -> date | None:
        return None if minute < 0 else datetime.fromtimestamp(minute * 60, query.zone).date()

    return lambda entry: day_of_minute(entry.ts // 60)
