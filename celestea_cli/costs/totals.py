"""A running sum of usage records, in whole tokens and whole billionths of each currency."""

import unicodedata
from functools import lru_cache
from math import inf
from operator import add

from msgspec import Struct

UNKNOWN_MODEL = "(unknown model)"
BILLION = 10**9
COUNTERS = ("prompt_tokens", "completion_tokens", "total_tokens", "cache_read", "reasoning_tokens")
PARTS = ("in", "out", "cache", "total")
UNDATED = -1.0
FLAT_RATE, ESTIMATE = "subscription_equivalent", "estimate"
WHOLE = float(2**52)
"""From here to 2**53 the doubles are exactly the whole numbers, so adding an amount to this rounds it at no cost."""

_CODES = {"RMB": "CNY", "¥": "CNY", "元": "CNY", "人民币": "CNY", "$": "USD", "US$": "USD", "€": "EUR", "£": "GBP"}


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
    has_undated: bool = False
    unsplit: frozenset[str] = frozenset()
    """The currencies in which some row records only a total, so that the other PARTS are not known."""
    apart: dict[tuple[str, str], int] = {}
    """Amounts that are no recorded spending, by FLAT_RATE or ESTIMATE and by currency."""
    estimated: int = 0
    """How many of the unknown rows the ESTIMATE covers."""

    def set_times(self, times: list[float]) -> None:
        times.sort()
        if times[0] == UNDATED:
            self.has_undated, times = True, [it for it in times if it != UNDATED]
        self.first, self.last = (times[0], times[-1]) if times else (inf, -inf)

    def absorb(self, other: "Sum") -> None:
        self.records += other.records
        self.tokens = tuple(map(add, self.tokens, other.tokens))
        for currency, parts in other.costs.items():
            self.costs[currency] = tuple(map(add, self.costs.get(currency, (0, 0, 0, 0)), parts))
        for model, count in other.unknown.items():
            self.unknown[model] = self.unknown.get(model, 0) + count
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        for key, amount in other.apart.items():
            self.apart[key] = self.apart.get(key, 0) + amount
        self.unsplit |= other.unsplit
        self.estimated += other.estimated

    def parts(self, currency: str) -> tuple[int | None, ...]:
        """Return the PARTS of the cost in one currency, with None for each that is not known."""
        if currency not in self.costs:
            return (None,) * len(PARTS)
        return (None, None, None, self.costs[currency][-1]) if currency in self.unsplit else self.costs[currency]

    def amounts_apart(self, what: str) -> dict[str, int]:
        return {currency: amount for (name, currency), amount in sorted(self.apart.items()) if name == what}

    @property
    def totals(self) -> dict[str, int]:
        return {currency: parts[-1] for currency, parts in sorted(self.costs.items())}

    @property
    def cache_hit_rate(self) -> float | None:
        prompt, _, _, cached, _ = self.tokens
        return cached / prompt if prompt else None

    @property
    def cost_text(self) -> str:
        """Word the cost as `0.001040 CNY`, `at least 1.000000 CNY + 2.000000 USD` or `unknown`."""
        known = format_amounts(self.totals)
        if self.unknown:
            return f"at least {known}" if known else "unknown"
        return known or "nothing beyond a flat rate"


@lru_cache(256)
def currency_code(typed: str) -> str:
    """Return the ISO code for a currency as people write it. An unknown one is only put in capitals."""
    name = unicodedata.normalize("NFKC", typed).strip().upper()
    return _CODES.get(name, name)


def format_amounts(amounts: dict[str, int]) -> str:
    return " + ".join(f"{format_amount(amount)} {currency}" for currency, amount in amounts.items())


def format_amount(billionths: int) -> str:
    """Write an amount with six decimals, as in `0.001040`, or with up to nine if it has them."""
    units, fraction = divmod(abs(billionths), BILLION)
    decimals = f"{fraction:09}".rstrip("0").ljust(6, "0")
    return f"{'-' if billionths < 0 else ''}{units}.{decimals}"
