"""Reasonix's daily usage files as a source of costs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field, json

from celestea_cli.apps.reasonix.layout import USAGE_FOLDER
from celestea_cli.costs.query import BARE_MODEL
from celestea_cli.costs.reader import Span, read_rows
from celestea_cli.costs.summary import LAST_SECOND, CostSource, Ledgers, Summary, split_by
from celestea_cli.costs.totals import BILLION, FLAT_RATE, UNDATED, UNKNOWN_MODEL, WHOLE, Sum, currency_code
from celestea_cli.formats import jsontext
from celestea_cli.formats.limits import MAX_EXACT_INTEGER, LimitError
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import NoDataError

DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.jsonl")

_SAFE_BILLIONTHS = 10**14
_Count = Annotated[int, Meta(ge=0, le=MAX_EXACT_INTEGER)]


class Usage(Struct, gc=False):
    """The fields of a row that a sum needs, in the app's order, in which they decode fastest."""

    at: Annotated[datetime, Meta(tz=True)] = field(name="ts")
    model: str = ""
    prompt: _Count = 0
    completion: _Count = 0
    reasoning: _Count = 0
    cache_hit: _Count = 0
    total: _Count = 0
    requests: _Count = 0
    cost_amount: Annotated[float, Meta(ge=0, le=1e9)] = -1.0
    """Negative if the row has none."""
    cost_currency: str = ""
    cost_complete: bool = False
    billing_mode: str = ""
    turn: bool = False
    """The row marks a turn, and is no call."""

    @property
    def ts(self) -> float:
        return seconds if 0 <= (seconds := self.at.timestamp()) <= LAST_SECOND else UNDATED

    @property
    def labels(self) -> dict[str, str]:
        model = self.model or UNKNOWN_MODEL
        provider, slash, bare = model.partition("/")
        return {"model": model, BARE_MODEL: bare or model, "provider": provider if slash else "default"}


class UsageWithKind(Usage, gc=False):
    """A row for a query that asks about kinds. Other queries are spared decoding and comparing one more field."""

    usage_source: str = ""

    @property
    def labels(self) -> dict[str, str]:
        return super().labels | {"kind": self.usage_source or "(unknown kind)"}


_NO_TIME = {"ts": "0001-01-01T00:00:00Z"}


class ReasonixCosts(CostSource[Usage]):
    kinds = ("executor", "subagent", "compaction")
    recorded = frozenset(("model", "provider", "kind"))
    time_field = "at"
    signature = rb'"(?:usage_)?source"\s*:|"cost_amount"'

    def home_ledgers(self, home: Home) -> Ledgers:
        folder, ledgers = home.root("state") / USAGE_FOLDER, Ledgers()
        # A folder that cannot be listed is an error: to pass over it would give too low a sum.
        for path in sorted(folder.iterdir()) if os.path.lexists(folder) else ():
            if DAY_FILE.fullmatch(path.name):
                if not path.is_file():
                    ledgers.warnings.append(f"left out {path}, which is not a regular file")
                else:
                    ledgers.spans.append(Span(path, 0, path.stat().st_size))
            elif ".jsonl" in path.name and not path.name.startswith("."):
                ledgers.warnings.append(f"left out {path}, as Reasonix does; name it with the other files to sum it")
        if not ledgers.spans and not ledgers.warnings:
            raise NoDataError(f"there are no usage files in {folder}, so nothing is known about costs")
        return ledgers

    def family(self, path: Path) -> str:
        return path.name if DAY_FILE.fullmatch(path.name) else ""

    def batches(
        self, span: Span, dimensions: set[str], summary: Summary
    ) -> Iterator[tuple[dict[str, str], list[Usage]]]:
        shape, fields = (UsageWithKind, ["usage_source"]) if "kind" in dimensions else (Usage, [])
        decoder = json.Decoder(shape, strict=False)  # An amount is a number in quotes.
        for rows in read_rows(span, decoder, partial(_salvage, span.path, summary)):
            summary.rows_read += len(rows)
            for batch in _calls_alike(rows):
                yield from ((part[0].labels, part) for part in split_by(batch, fields))

    def total(self, rows: list[Usage]) -> Sum:
        """Add up rows of one of the `_calls_alike`. Every row passes through these loops, so they call nothing."""
        requests, idle, reasoning, costless, running = len(rows), 0, 0, 0, WHOLE
        for row in rows:
            if row.requests != 1:  # An older release left the number out, and then only tokens show a call.
                requests += (row.requests or 1) - 1
                idle += not (row.requests or row.total)
            if row.reasoning:
                reasoning += row.reasoning
            if row.cost_amount < 0.0:
                costless += row.requests or 1
            else:
                running += row.cost_amount * 1e9
        # Unlike `+=`, `sum` makes no new object at each step.
        prompt, completion = sum([row.prompt for row in rows]), sum([row.completion for row in rows])
        tokens, cached = sum([row.total for row in rows]), sum([row.cache_hit for row in rows])
        result, sample = Sum(requests - idle, (prompt, completion, tokens, cached, reasoning)), rows[0]
        if (amount := int(running - WHOLE)) > _SAFE_BILLIONTHS:
            amount = sum(round(Decimal(repr(row.cost_amount)) * BILLION) for row in rows if row.cost_amount > 0)
        currency = currency_code(sample.cost_currency)
        has_cost = currency and (amount or (sample.cost_complete and costless < requests))
        if sample.billing_mode == FLAT_RATE:
            result.apart = {(FLAT_RATE, currency): amount} if has_cost else {}
        else:
            if has_cost:
                result.costs[currency], result.unsplit = (0, 0, 0, amount), frozenset((currency,))
            if unknown := costless if sample.cost_complete and currency else requests:
                result.unknown[sample.model or UNKNOWN_MODEL] = unknown
        times = sorted([row.at for row in rows])
        result.first, result.last = times[0].timestamp(), times[-1].timestamp()
        if result.first < 0 or result.last > LAST_SECOND:
            result.set_times([row.ts for row in rows])
        return result


def _calls_alike(rows: list[Usage]) -> Iterable[list[Usage]]:
    """Group the calls that are labelled and costed alike. They come in runs, and to compare is cheaper than a key."""
    batches: defaultdict[object, list[Usage]] = defaultdict(list)
    batch: list[Usage] = []
    model = currency = mode = ""
    complete = None
    for row in rows:
        if row.turn:
            continue
        if (
            row.cost_complete is not complete
            or row.model != model
            or row.cost_currency != currency
            or row.billing_mode != mode
        ):
            model, currency, mode, complete = row.model, row.cost_currency, row.billing_mode, row.cost_complete
            batch = batches[model, currency, mode, complete]
        batch.append(row)
    return batches.values()


def _salvage(path: Path, summary: Summary, line: bytes, number: int) -> list[Usage]:
    """Take the usable fields of a line that the decoder refused, and tell `summary` of the rest."""
    try:
        value = jsontext.cleaned(jsontext.parse(line))
    except (jsontext.JsonError, LimitError):
        value = None
    if not isinstance(value, dict) or value.keys().isdisjoint(("source", "model", "total")) or "kind" in value:
        summary.skip(path, number, line, "not a whole usage row")
        return []
    fields = {"ts": None} | {name: it for name, it in value.items() if it is not None}
    odd = [name for name, it in fields.items() if _usage({name: it}) is None]
    row = _usage({name: it for name, it in fields.items() if name not in odd})
    if row and odd and not row.turn:
        summary.damage.note_odd(path, number, odd)
    return [row] if row else []


def _usage(fields: dict[str, Any]) -> Usage | None:
    try:
        return msgspec.convert(_NO_TIME | fields, UsageWithKind, strict=False)
    except msgspec.ValidationError:
        return None
