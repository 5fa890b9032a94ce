"""Celestea's usage ledger as a source of costs: where its rows lie, how they are labelled and how they add up."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct, structs

from celestea_cli.apps.celestea.ledger.archive import doubt_warnings, gap_warning, ledger_sources, proved_index
from celestea_cli.apps.celestea.ledger.entries import KINDS, LEDGER, Entry, decoder_for, salvage_line
from celestea_cli.apps.celestea.ledger.pricing import read_prices
from celestea_cli.apps.celestea.ledger.rows import (
    BILLIONTHS_PER_MICRO,
    DEFAULT_CURRENCY,
    Price,
    Usage,
    charge,
    to_micros,
)
from celestea_cli.costs.query import Query
from celestea_cli.costs.reader import Span, read_rows
from celestea_cli.costs.summary import Account, CostSource, Ledgers, Summary, split_by, sum_ledgers
from celestea_cli.costs.totals import ESTIMATE, UNKNOWN_MODEL, WHOLE, Sum, currency_code
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import CommandError, NoDataError, UsageError
from celestea_cli.store.ledger_archive import Archive

_FIELDS = {
    "workspace": ("session",),
    "turn": ("session", "turn_id"),
    "host": ("base_url_host",),
    "status": ("http_status",),
    "error": ("error_kind",),
}
"""The fields behind each dimension that is not itself a field."""

# The factor is a hair above a million, so that halves go up; up to _SAFE_MICROS it changes nothing else.
_TO_MICROS = 1e6 * (1 + 2**-50)
_SAFE_MICROS = 10**12


class _Turn(Struct, gc=False):
    last: tuple[float, ...] = ()
    """The step and attempt of its latest row."""
    outcome: str = "(unfinished)"


_NO_TURN = _Turn(outcome="(no turn)")


class CelesteaCosts(CostSource[Entry]):
    kinds = KINDS
    remarks: ClassVar[Mapping[str, str]] = {
        "provider": "Celestea records the provider that it started with, even after a switch; "
        "--by host shows where each call went."
    }

    def __init__(self, prices: Mapping[str, Price] | None = None) -> None:
        self._prices = prices or {}
        self._turns: dict[Span, list[_Turn]] = {}

    def home_ledgers(self, home: Home) -> Ledgers:
        ledgers, path = ledger_sources(home), home.locate(LEDGER)
        if not ledgers.spans:
            place = f" at {path}" if path else ""
            raise NoDataError(f"there is no usage ledger{place}, so nothing is known about costs")
        return ledgers

    def named_ledgers(self, span: Span, named: Sequence[Span]) -> Ledgers:
        archive = Archive(span.path, span.path.parent)
        if span.path == archive.rows_path and archive.index_path.exists():
            index = proved_index(archive, archive.read_index(), b"", b"")
            warnings = [*map(gap_warning, index.gaps), *doubt_warnings(archive, index)]
            return Ledgers([Span(archive.rows_path, 0, index.size)], warnings, index.begins_rotated, is_joined=True)
        rotated = Path(f"{span.path}.1")
        if os.path.isfile(rotated) and not any(it.piped is None and rotated.samefile(it.path) for it in named):
            return Ledgers([span], [f"{rotated} holds older rows; name it too to sum them"])
        return Ledgers([span])

    def estimating(self, home: Home | None, pricing: Path | None) -> "CelesteaCosts":
        path = pricing or (home.locate("celestea.pricing") if home else None)
        if path is None:
            raise UsageError("name the table of prices, as in --estimate pricing.json")
        if not pricing and not path.exists():
            raise NoDataError(f"there is no {path} to estimate from; name a table, as in --estimate pricing.json")
        return CelesteaCosts(read_prices(path))

    def prepare(self, pieces: Sequence[Span], dimensions: set[str], carried: dict[object, Any]) -> None:
        """Find each row's turn, whose outcome is in the `turn_total` after its steps, perhaps in another file."""
        if "outcome" not in dimensions:
            return
        decoder = decoder_for(frozenset(("session", "turn_id", "step", "attempt", "outcome")))
        for piece in pieces:
            batches = read_rows(piece, decoder, partial(salvage_line, piece.path, Summary()))
            self._turns[piece] = [_turn_of(entry, carried) for entries in batches for entry in entries]

    def batches(
        self, span: Span, dimensions: set[str], summary: Summary
    ) -> Iterator[tuple[dict[str, str], list[Entry]]]:
        needed = frozenset(field for name in dimensions for field in _FIELDS.get(name, (name,)))
        turns = iter(self._turns.get(span, ()))
        for entries in read_rows(span, decoder_for(needed), partial(salvage_line, span.path, summary)):
            summary.rows_read += len(entries)
            for entry, turn in zip(entries, turns, strict=False):
                entry.outcome = turn.outcome
            for batch in _calls_alike(entries):
                yield from ((_labels(part[0]), part) for part in split_by(batch, needed - {"kind", "model"}))

    def total(self, rows: list[Entry]) -> Sum:
        """Add up rows of one of the `_calls_alike`. Every row passes through this loop, so it calls nothing of ours."""
        prompt = completion = tokens = cached = reasoning = costless = 0
        read = written = cache = total = WHOLE
        for entry in rows:
            if (usage := entry.usage) is not None:
                prompt += usage.prompt_tokens
                completion += usage.completion_tokens
                tokens += usage.total_tokens
                cached += usage.cache_read
                reasoning += usage.reasoning_tokens
            if (cost := entry.cost) is None:
                costless += 1
            else:
                read += cost.input * _TO_MICROS
                written += cost.output * _TO_MICROS
                cache += cost.cache * _TO_MICROS
                total += cost.total * _TO_MICROS
        result, sample = Sum(len(rows), (prompt, completion, tokens, cached, reasoning)), rows[0]
        if costless < len(rows):
            parts = tuple(int(part - WHOLE) for part in (read, written, cache, total))
            if max(parts) > _SAFE_MICROS:
                columns = zip(*(structs.astuple(entry.cost) for entry in rows if entry.cost), strict=True)
                parts = tuple(sum(map(to_micros, column)) for column in columns)
            currency = _currency(sample.price.currency if sample.price else None)
            result.costs[currency] = tuple(part * BILLIONTHS_PER_MICRO for part in parts)
        if unknown := _unknown_among(rows, costless):
            result.unknown[sample.model or UNKNOWN_MODEL] = unknown
        if costless and (price := self._prices.get(sample.model or "")):
            unpriced = (Usage(*structs.astuple(it.usage)) for it in rows if it.usage and not it.cost)
            if charges := [due[-1] for usage in unpriced if (due := charge(usage, price))]:
                result.apart[ESTIMATE, _currency(price.currency)] = sum(charges) * BILLIONTHS_PER_MICRO
                result.estimated = len(charges)
        result.set_times([entry.ts for entry in rows])
        return result


def session_cost(home: Home, session_id: str) -> str | None:
    """Word what a session cost, or return None if the ledger has no row for it."""
    source = CelesteaCosts()
    try:
        totals = sum_ledgers([Account(source, source.home_ledgers(home))], Query(only={"session": [session_id]})).totals
    except NoDataError:
        return None
    except (CommandError, OSError):
        return "unknown, as the ledger cannot be read"
    return totals.cost_text if totals.records else None


def _calls_alike(entries: list[Entry]) -> Iterable[list[Entry]]:
    """Group the calls of one model that are costed alike. They come in runs, and to compare is cheaper than a key."""
    batches: defaultdict[object, list[Entry]] = defaultdict(list)
    batch: list[Entry] = []
    kind = model = currency = unknown = priced_by = status = None
    for entry in entries:
        price = entry.price
        if (
            entry.kind is not kind
            or entry.model != model
            or (None if price is None else price.currency) != currency
            or entry.billed_unknown is not unknown
            or entry.priced_by != priced_by
            or entry.status is not status
        ):
            if entry.kind == "turn_total":
                continue
            kind, model, currency = entry.kind, entry.model, None if price is None else price.currency
            unknown, priced_by, status = entry.billed_unknown, entry.priced_by, entry.status
            batch = batches[kind, model, currency, unknown, priced_by, status]
        batch.append(entry)
    return batches.values()


def _labels(entry: Entry) -> dict[str, str]:
    session = entry.session or "(unknown session)"
    return {
        "session": session,
        "workspace": session.partition("/")[0] if "/" in session else "(no workspace)",
        "model": entry.model or UNKNOWN_MODEL,
        "provider": entry.provider or "(unknown provider)",
        "turn": f"{session}|{entry.turn_id or '-'}",
        "kind": entry.kind,
        "host": entry.base_url_host or "(unknown host)",
        "status": str(entry.http_status or "(none)"),
        "error": entry.error_kind or ("(unknown error)" if "error" in (entry.kind, entry.status) else "(none)"),
        "outcome": entry.outcome,
    }


def _turn_of(entry: Entry, running: dict[object, _Turn]) -> _Turn:
    key = entry.session, entry.turn_id
    if entry.kind == "extraction" or entry.turn_id is None:
        return _NO_TURN
    if entry.kind == "turn_total":
        turn = running.pop(key, None) or _Turn()
        named = "error" if isinstance(entry.outcome, dict) else entry.outcome
        turn.outcome = named if isinstance(named, str) else "(unknown outcome)"
        return turn
    position = tuple(it for it in (entry.step, entry.attempt) if isinstance(it, int | float))
    # A crashed turn has no total, and its id comes round again after a clear or a compaction.
    if key not in running or position <= running[key].last:
        running[key] = _Turn()
    running[key].last = position
    return running[key]


def _currency(typed: str | None) -> str:
    return currency_code(typed or "") or DEFAULT_CURRENCY


def _unknown_among(entries: list[Entry], costless: int) -> int:
    sample = entries[0]
    if sample.billed_unknown or sample.priced_by == "unpriced":
        return len(entries)
    if sample.kind == "extraction" and sample.status == "error":  # One that failed unmetered is written as zeros.
        return sum(it.cost is None or it.usage is None or not any(structs.astuple(it.usage)) for it in entries)
    return costless
