"""A running sum of ledger rows, in whole tokens and whole millionths of each currency."""

from math import inf
from operator import add

from msgspec import Struct, structs

from celestea_cli.apps.celestea.ledger.arithmetic import DEFAULT_CURRENCY, format_micros, to_micros
from celestea_cli.apps.celestea.ledger.entries import UNDATED, Entry

UNKNOWN_MODEL = "(unknown model)"
ALIKE = ("kind", "model", "price", "billed_unknown", "priced_by", "status")
"""The fields that the rows given to `sum_alike` share."""

# From 2**52 to 2**53 the doubles are exactly the whole numbers, so adding an amount to this rounds it at no cost.
# The factor is a hair above a million, so that halves go up; up to _SAFE_MICROS it changes nothing else.
_WHOLE = float(2**52)
_TO_MICROS = 1e6 * (1 + 2**-50)
_SAFE_MICROS = 10**12


class Sum(Struct, gc=False):
    records: int = 0
    tokens: tuple[int, ...] = (0, 0, 0, 0, 0)
    """The COUNTERS."""
    costs: dict[str, tuple[int, ...]] = {}
    """The PARTS, by currency."""
    unknown: dict[str, int] = {}
    """How many rows have no cost, or one that may be too low, by model."""
    first: float = inf
    last: float = -inf

    def absorb(self, other: "Sum") -> None:
        self.records += other.records
        self.tokens = tuple(map(add, self.tokens, other.tokens))
        for currency, parts in other.costs.items():
            self.costs[currency] = tuple(map(add, self.costs.get(currency, (0, 0, 0, 0)), parts))
        for model, count in other.unknown.items():
            self.unknown[model] = self.unknown.get(model, 0) + count
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)

    @property
    def totals(self) -> dict[str, int]:
        return {currency: parts[-1] for currency, parts in sorted(self.costs.items())}

    @property
    def cache_hit_rate(self) -> float | None:
        prompt, _, _, cached, _ = self.tokens
        return cached / prompt if prompt else None

    @property
    def cost_text(self) -> str:
        """`0.001040 CNY`, `at least 1.000000 CNY + 2.000000 USD` or `unknown`."""
        known = " + ".join(f"{format_micros(micros)} {currency}" for currency, micros in self.totals.items())
        return f"at least {known}" if known and self.unknown else known or "unknown"


def sum_alike(entries: list[Entry]) -> Sum:
    """Every row passes through this loop, which is why it calls nothing of ours."""
    prompt = completion = tokens = cached = reasoning = costless = 0
    read = written = cache = total = _WHOLE
    for entry in entries:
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
    result, sample = Sum(len(entries), (prompt, completion, tokens, cached, reasoning)), entries[0]
    if costless < len(entries):
        parts = tuple(int(part - _WHOLE) for part in (read, written, cache, total))
        result.costs[_currency(sample)] = parts if max(parts) <= _SAFE_MICROS else _large_costs(entries)
    if unknown := _unknown_among(entries, costless):
        result.unknown[sample.model or UNKNOWN_MODEL] = unknown
    if times := sorted([entry.ts for entry in entries if entry.ts != UNDATED]):
        result.first, result.last = times[0], times[-1]
    return result


def _large_costs(entries: list[Entry]) -> tuple[int, ...]:
    columns = zip(*(structs.astuple(entry.cost) for entry in entries if entry.cost), strict=True)
    return tuple(sum(map(to_micros, column)) for column in columns)


def _currency(entry: Entry) -> str:
    """It was typed by hand, in pricing.json."""
    return ((entry.price and entry.price.currency) or "").strip().upper() or DEFAULT_CURRENCY


def _unknown_among(entries: list[Entry], costless: int) -> int:
    sample = entries[0]
    if sample.billed_unknown or sample.priced_by == "unpriced":
        return len(entries)
    if sample.kind == "extraction" and sample.status == "error":  # One that failed unmetered is written as zeros.
        return sum(it.cost is None or it.usage is None or not any(structs.astuple(it.usage)) for it in entries)
    return costless
