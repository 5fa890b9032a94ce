"""Print the result of `ledger sum`."""

import shutil
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from math import isfinite
from typing import Any

from celestea_cli.common.words import counted
from celestea_cli.costs.budget import Verdict
from celestea_cli.costs.query import CALENDAR, Query
from celestea_cli.costs.reader import Damage
from celestea_cli.costs.summary import Summary
from celestea_cli.costs.totals import BILLION, COUNTERS, PARTS, Sum, format_amount
from celestea_cli.render.tables import Cell, Column, Format, escape_markdown, print_table
from celestea_cli.render.terminal import Page
from celestea_cli.render.text import safe_line

_EIGHTHS = " ▏▎▍▌▋▊▉"
_SHORTEST_BAR, _LONGEST_BAR = 6, 24


def sum_document(summary: Summary, query: Query, verdicts: Sequence[Verdict], warnings: Sequence[str]) -> Any:
    damage = summary.damage
    return {
        "timezone": str(query.zone),
        "skipped_lines": damage.skipped_lines,
        "recovered_records": damage.recovered_records,
        "odd_records": damage.odd_records,
        "damage": [{"path": it.path, "line": it.line, "reason": it.reason} for it in damage.examples],
        "warnings": list(warnings),
        "rows": [
            {"key": dict(zip(query.by, key, strict=True)), **_sum_fields(group, query.zone)}
            for key, group in summary.groups.items()
        ],
        "totals": _sum_fields(summary.totals, query.zone),
        "budgets": [
            {"currency": it.currency, "limit": it.limit / BILLION, "spent": it.spent / BILLION, "exceeded": it.exceeded}
            for it in verdicts
        ],
    }


def _sum_fields(group: Sum, zone: tzinfo) -> dict[str, Any]:
    return {
        "records": group.records,
        "tokens": dict(zip(COUNTERS, group.tokens, strict=True)),
        "cost": {
            currency: {part: amount / BILLION for part, amount in zip(PARTS, parts, strict=True)}
            for currency, parts in sorted(group.costs.items())
        },
        "unknown_cost_records": sum(group.unknown.values()),
        "unknown_cost_models": sorted(group.unknown),
        "cost_complete": not group.unknown,
        "first": datetime.fromtimestamp(group.first, zone) if isfinite(group.first) else None,
        "last": datetime.fromtimestamp(group.last, zone) if isfinite(group.last) else None,
    }


def print_sums(summary: Summary, query: Query, form: Format) -> None:
    if form is Format.CSV:
        _print_csv(summary, query)
    elif summary.groups:
        _print_readable(summary, query, form)
        print()


def print_remarks(remarks: Sequence[str], form: Format) -> None:
    if form is Format.MARKDOWN:
        print("\n\n".join(escape_markdown(safe_line(remark)) for remark in remarks))
        return
    page = Page()
    for remark in remarks:
        page.paragraph(remark)


def remarks_on(summary: Summary, zone: tzinfo) -> Iterator[str]:
    """Say what the table's numbers cover, and what they leave out."""
    totals = summary.totals
    if not totals.records:
        yield f"No calls {'match' if summary.rows_read else 'are recorded'} (time zone {zone})."
        return
    yield f"Cost: {totals.cost_text}, for {counted(totals.records, 'call')}."
    if isfinite(totals.first):
        first, last = (datetime.fromtimestamp(ts, zone) for ts in (totals.first, totals.last))
        yield f"Period: {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}, time zone {zone}."
    else:
        yield f"Period: unknown, time zone {zone}."
    if totals.unknown:
        models = ", ".join(f"{model} ({count:,})" for model, count in sorted(totals.unknown.items()))
        yield f"Cost unknown or incomplete for {counted(sum(totals.unknown.values()), 'call')}: {models}."


def verdict_text(verdict: Verdict, totals: Sum) -> str:
    spent = f"{'at least ' if totals.unknown else ''}{format_amount(verdict.spent)}"
    state = (
        "Over budget" if verdict.exceeded else "Known costs are within budget" if totals.unknown else "Within budget"
    )
    return f"{state}: {spent} of {format_amount(verdict.limit)} {verdict.currency}."


def damage_lines(damage: Damage) -> Iterator[str]:
    yield from (f"{it.path}:{it.line}: {it.reason}" for it in damage.examples)
    if damage.skipped_lines:
        yield f"skipped all or part of {counted(damage.skipped_lines, 'line')}, so the true sums may be higher"
    if damage.odd_records:
        yield f"summed {counted(damage.odd_records, 'row')} with missing or unusable fields"
    if damage.recovered_records:
        yield f"recovered {counted(damage.recovered_records, 'row')} from damaged lines"


def _print_csv(summary: Summary, query: Query) -> None:
    currencies = list(summary.totals.totals)
    costs = [f"cost_{part}_{safe_line(currency)}" for currency in currencies for part in PARTS]
    titles = [*query.by, "records", *COUNTERS, "cache_hit_rate", *costs, "unknown_cost_records", "cost_complete"]

    def cells(group: Sum) -> Iterator[Cell]:
        yield from (group.records, *group.tokens, group.cache_hit_rate)
        for currency in currencies:
            yield from map(format_amount, group.costs[currency]) if currency in group.costs else [None] * len(PARTS)
        yield from (sum(group.unknown.values()), "false" if group.unknown else "true")

    print_table(list(map(Column, titles)), ([*key, *cells(it)] for key, it in summary.groups.items()), Format.CSV)


def _print_readable(summary: Summary, query: Query, form: Format) -> None:
    currencies = list(summary.totals.totals) or [""]
    costs = [safe_line(f"cost {currency}".strip()) for currency in currencies]
    titles = [
        "calls",
        "input",
        "output",
        "cached",
        *(map(escape_markdown, costs) if form is Format.MARKDOWN else costs),
    ]
    columns = [Column(name, shrinks=name not in CALENDAR, style="cyan") for name in query.by]
    columns += [Column(title, right=True) for title in titles]
    rows = [[*key, *_figures(group, currencies, form)] for key, group in summary.groups.items()]
    footer = ["Total", *[""] * (len(query.by) - 1), *_figures(summary.totals, currencies, form)]
    if form is Format.TABLE:
        # Amounts in different currencies have no common scale.
        by_cost = len(summary.totals.costs) == 1
        sizes = [sum(it.totals.values() if by_cost else it.tokens[:2]) for it in summary.groups.values()]
        used = sum(max(map(len, cells)) + 2 for cells in zip([*query.by, *titles], *rows, footer, strict=True))
        width = min(max(shutil.get_terminal_size().columns - used, _SHORTEST_BAR), _LONGEST_BAR)
        largest = max(sizes) or 1
        for row, size in zip(rows, sizes, strict=True):
            row.append(_bar(size / largest, width))
        columns.append(Column("" if by_cost else "tokens", style="green"))
        footer.append("")
    print_table(columns, rows, form, footer)


def _figures(group: Sum, currencies: Sequence[str], form: Format) -> list[str]:
    tokens = [_short(count) if form is Format.TABLE else f"{count:,}" for count in group.tokens[:2]]
    rate, totals = group.cache_hit_rate, group.totals
    lead, nothing = ("at least ", "-" if totals else "unknown") if group.unknown else ("", "-")
    costs = [lead + format_amount(totals[currency]) if currency in totals else nothing for currency in currencies]
    return [f"{group.records:,}", *tokens, "-" if rate is None else f"{rate:.0%}", *costs]


def _short(count: int) -> str:
    """Shorten a count to three digits, as in `950`, `12.3k` or `457M`."""
    rounded = float(f"{count:.3g}")
    for size, unit in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return f"{rounded / size:g}{unit}"
    return str(count)


def _bar(share: float, width: int) -> str:
    whole, eighths = divmod(max(round(share * width * 8), share > 0), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip()
