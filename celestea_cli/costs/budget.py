"""Limits on spending. Currencies are never converted or added, and only known costs count."""

import re
from collections.abc import Iterable

from msgspec import Struct

from celestea_cli.costs.totals import Sum
from celestea_cli.model.errors import UsageError

_AMOUNT = r"([A-Z]*) ?(\d{1,15}|\d{1,3}(?:,\d{3}){1,4}(?=\.)|(?=\.\d))(?:\.(\d{0,6})0*)? ?([A-Z]*)"
_ANY_CURRENCY = ""


class Verdict(Struct, frozen=True):
    currency: str
    limit: int
    spent: int

    @property
    def exceeded(self) -> bool:
        return self.spent > self.limit


def parse_budgets(typed: Iterable[str]) -> dict[str, int]:
    """Read each `--budget` into a limit in billionths, by currency."""
    limits: dict[str, int] = {}
    for text in typed:
        match = re.fullmatch(_AMOUNT, " ".join(text.upper().split()))
        if not match or (match[1] and match[4]):
            raise UsageError(f"'{text}' is not a budget; give an amount to at most six decimals, such as 10 or 2.50USD")
        currency = match[1] or match[4]
        if currency in limits:
            raise UsageError(f"--budget is given twice {f'for {currency}' if currency else 'without a currency'}")
        limits[currency] = int(match[2].replace(",", "") + (match[3] or "").ljust(9, "0"))
    return limits


def judge(limits: dict[str, int], totals: Sum) -> list[Verdict]:
    """Compare the totals with the limits. A limit with no currency holds for each one that has none of its own."""
    spent = totals.totals
    applied = dict.fromkeys(spent, limits[_ANY_CURRENCY]) | limits if _ANY_CURRENCY in limits else limits
    return [Verdict(name, limit, spent.get(name, 0)) for name, limit in sorted(applied.items()) if name]
