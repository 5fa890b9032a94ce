"""Run `celestea ledger sum`."""

import shutil
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from math import isfinite
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from celestea_cli.apps.base import first_offer
from celestea_cli.cli import options
from celestea_cli.cli.run import Run
from celestea_cli.common.times import parse_period, zone_named
from celestea_cli.common.words import counted, suggestion
from celestea_cli.costs.budget import Verdict, judge, parse_budgets
from celestea_cli.costs.reader import Damage
from celestea_cli.costs.summary import (
    CALENDAR,
    DIMENSIONS,
    CostSource,
    Ledgers,
    Query,
    Summary,
    is_named,
    parse_choices,
    sum_ledgers,
)
from celestea_cli.costs.totals import BILLION, COUNTERS, PARTS, Sum, format_amount
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus, InputError
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Cell, Column, Format, escape_markdown, print_table
from celestea_cli.render.terminal import Page, say, warn
from celestea_cli.render.text import safe_line

_ROWS = "Which rows"
_ROTATED = (
    "older rows may be gone: the ledger has been rotated, and each rotation replaces the one before; "
    + Command("ledger archive")
    + " keeps them from now on"
)
_Words = list[str] | None


def sum_(
    run: Run,
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", parser=options.user_path, help="Sum these ledgers instead; - is standard input."),
    ] = None,
    by: Annotated[
        _Words,
        Option(
            metavar="NAMES",
            help="Group by day (the default), week, month, model, provider, workspace, session, turn or kind, "
            "or by several joined with commas.",
        ),
    ] = None,
    tz: Annotated[
        str | None, Option(metavar="ZONE", help="The zone of dates, such as UTC or Asia/Shanghai. Default: local.")
    ] = None,
    budget: Annotated[
        _Words, Option(metavar="AMOUNT", help="Exit 1 if the cost is above this, such as 10 or 10USD. May be repeated.")
    ] = None,
    since: Annotated[
        str | None,
        Option(metavar="DATE", help="From this date on, such as 2026-09-20, today or 7d.", rich_help_panel=_ROWS),
    ] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="To the end of this date.", rich_help_panel=_ROWS)] = None,
    session: Annotated[_Words, Option(metavar="ID", help="Only this session.", rich_help_panel=_ROWS)] = None,
    workspace: Annotated[_Words, Option(metavar="NAME", help="Only this workspace.", rich_help_panel=_ROWS)] = None,
    model: Annotated[_Words, Option(metavar="ID", help="Only this model.", rich_help_panel=_ROWS)] = None,
    provider: Annotated[_Words, Option(metavar="ID", help="Only this provider.", rich_help_panel=_ROWS)] = None,
    kind: Annotated[
        _Words,
        Option(metavar="KINDS", help="Any of ok, error and extraction, joined with commas.", rich_help_panel=_ROWS),
    ] = None,
) -> ExitStatus:
    """Reads the ledger, its rotated file and what `celestea ledger archive` has kept. Costs are exact, and each
    currency is summed apart. Where a call's cost is unknown, the sum is shown as "at least". Filters may be repeated.

    A budget without a currency holds for each currency on its own. Only known costs count against a budget.

    With --tz UTC --kind ok,error the figures are those of Celestea's own usage report.
    """
    zone, limits = zone_named(tz), parse_budgets(budget or ())
    app_id, source = first_offer(lambda it: it.cost_source(), run.app)
    filters = {"session": session, "workspace": workspace, "model": model, "provider": provider}
    query = Query(
        parse_choices("--by", by or (), DIMENSIONS) or ("day",),
        zone,
        parse_period(since, until, zone),
        source.parse_kinds(kind or ()),
        {name: wanted for name, wanted in filters.items() if wanted},
    )
    ledgers = _open(run, app_id, source, files)
    summary = sum_ledgers(source, ledgers.spans, query)
    if files and summary.damage.skipped_lines and not summary.rows_read:
        raise InputError(f"no usage ledger rows were found; {next(damage_lines(summary.damage))}")
    verdicts = judge(limits, summary.totals)
    warnings = [*ledgers.warnings, *_doubts(summary, query, verdicts if limits else None)]
    if ledgers.begins_rotated and not run.quiet:
        warnings.append(_ROTATED)
    exceeded = any(verdict.exceeded for verdict in verdicts)
    if run.format is Format.JSON:
        print_json(sum_document(summary, query, verdicts, warnings))
    else:
        if exceeded or not run.quiet:
            _print(summary, query, verdicts, run.format)
        for message in (*warnings, *damage_lines(summary.damage)):
            warn(message)
    return ExitStatus.FINDINGS if exceeded else ExitStatus.DONE


def _open(run: Run, app_id: str, source: CostSource[Any], files: Sequence[Path] | None) -> Ledgers:
    if not files:
        return source.home_ledgers(run.open_home(app_id))
    if run.homes or run.data_dir or run.app:  # Its keys are still masked.
        run.open_home(app_id)
    run.paths = list(files)
    return source.named_ledgers(files)


def _doubts(summary: Summary, query: Query, verdicts: Sequence[Verdict] | None) -> Iterator[str]:
    for name, wanted in query.only.items():
        values = sorted(value for dimension, value in summary.seen if dimension == name)
        for typed in wanted:
            if not any(is_named(name, value, typed) for value in values):
                yield f"no row has the {name} '{typed}'{suggestion(typed, values)}"
    if summary.undated:
        yield f"left out {counted(summary.undated, 'row')} with no usable time"
    if verdicts is not None and (currencies := summary.totals.costs.keys() - {it.currency for it in verdicts}):
        yield f"no budget covers the costs in {', '.join(sorted(currencies))}"


def _print(summary: Summary, query: Query, verdicts: Sequence[Verdict], form: Format) -> None:
    if form is Format.CSV:
        _print_csv(summary, query)
    elif summary.groups:
        _print_readable(summary, query, form)
        print()
    remarks = [*remarks_on(summary, query.zone), *(verdict_text(it, summary.totals) for it in verdicts)]
    if form is Format.CSV:
        for remark in remarks:
            say(remark)
    elif form is Format.MARKDOWN:
        print("\n\n".join(escape_markdown(safe_line(remark)) for remark in remarks))
    else:
        page = Page()
        for remark in remarks:
            page.paragraph(remark)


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
