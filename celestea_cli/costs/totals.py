"""A running sum of usage records, in whole tokens and whole billionths of each currency."""

from math import inf
from operator import add

from msgspec import Struct

UNKNOWN_MODEL = "(unknown model)"
BILLION = 10**9
COUNTERS = ("prompt_tokens", "completion_tokens", "total_tokens", "cache_read", "reasoning_tokens")
PARTS = ("in", "out", "cache", "total")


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
        """Word the cost as `0.001040 CNY`, `at least 1.000000 CNY + 2.000000 USD` or `unknown`."""
        known = " + ".join(f"{format_amount(amount)} {currency}" for currency, amount in self.totals.items())
        return f"at least {known}" if known and self.unknown else known or "unknown"


def format_amount(billionths: int) -> str:
    """Write an amount with six decimals, as in `0.001040`, or with up to nine if it has them."""
    units, fraction = divmod(abs(billionths), BILLION)
    decimals = f"{fraction:09}".rstrip("0").ljust(6, "0")
    return f"{'-' if billionths < 0 else ''}{units}.{decimals}"
