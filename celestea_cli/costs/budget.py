"""Limits on spending. Currencies are never converted or added, and an unknown cost meets no budget."""

import re
import unicodedata
from collections.abc import Iterable

from msgspec import Struct

from celestea_cli.costs.summary import Summary
from celestea_cli.costs.totals import currency_code
from celestea_cli.model.errors import UsageError

_CURRENCY = r"([A-Z$¥€£元人民币]*)"
_AMOUNT = _CURRENCY + r" ?(\d{1,15}|\d{1,3}(?:,\d{3}){1,4}(?=\.)|(?=\.\d))(?:\.(\d{0,9})0*)? ?" + _CURRENCY
_ANY_CURRENCY = ""


class Verdict(Struct, frozen=True):
    currency: str
    limit: int
    spent: int
    doubt: str | None = None
    """Why the budget cannot be called met, although the known costs may be within it."""

    @property
    def exceeded(self) -> bool:
        return self.spent > self.limit

    @property
    def is_met(self) -> bool:
        return not (self.exceeded or self.doubt)


def parse_budgets(typed: Iterable[str]) -> dict[str, int]:
    """Read each `--budget` into a limit in billionths, by currency."""
    limits: dict[str, int] = {}
    for text in typed:
        match = re.fullmatch(_AMOUNT, " ".join(unicodedata.normalize("NFKC", text).upper().split()))
        if not match or (match[1] and match[4]):
            raise UsageError(
                f"'{text}' is not a budget; give an amount to at most nine decimals, such as 10 or 2.50USD"
            )
        currency = currency_code(match[1] or match[4])
        if currency in limits:
            raise UsageError(f"--budget is given twice {f'for {currency}' if currency else 'without a currency'}")
        limits[currency] = int(match[2].replace(",", "") + (match[3] or "").ljust(9, "0"))
    return limits


def judge(limits: dict[str, int], summary: Summary) -> list[Verdict]:
    """Compare the totals with the limits. A limit with no currency holds for each one that has none of its own."""
    totals, in_use = summary.totals, summary.currencies  # Of all periods, so a day without a call in one is no fault.
    unknown = "the cost of some calls is unknown" if totals.unknown else None
    if summary.unread or summary.undated:
        unknown = "damaged lines may hold more calls"
    spent, applied = totals.totals, dict(limits)
    if _ANY_CURRENCY in limits and (spent or not unknown):
        applied = dict.fromkeys(spent, applied.pop(_ANY_CURRENCY)) | applied
    uncovered = spent.keys() - applied.keys()

    def doubt(currency: str) -> str | None:
        if currency and currency not in spent and (uncovered or (in_use and currency not in in_use)):
            return f"no cost is in {currency}, only in {', '.join(sorted(spent or in_use))}"
        return unknown

    return [Verdict(name, limit, spent.get(name, 0), doubt(name)) for name, limit in sorted(applied.items())]
