"""Run `celestea ledger sum`."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from math import isfinite
from pathlib import Path
from typing import Annotated, Any

from msgspec import structs
from typer import Argument

from celestea_cli.cli.commands.ledger_accounts import home_accounts, named_accounts
from celestea_cli.cli.options import option, user_path
from celestea_cli.cli.run import Run
from celestea_cli.common.times import moment_at, parse_period, zone_named
from celestea_cli.common.words import counted, is_cut_from, suggestion
from celestea_cli.costs.budget import Verdict, judge, parse_budgets
from celestea_cli.costs.query import CALENDAR, DIMENSIONS, Query, check_choices, is_named, words_in
from celestea_cli.costs.reader import Damage
from celestea_cli.costs.summary import NOT_RECORDED, Account, Summary, sum_ledgers
from celestea_cli.costs.totals import BILLION, COUNTERS, ESTIMATE, FLAT_RATE, PARTS, Sum, format_amount, format_amounts
from celestea_cli.manifest.roots import select_apps
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus, InputError, UsageError
from celestea_cli.render.cost_metrics import cost_gauges
from celestea_cli.render.json_output import print_json
from celestea_cli.render.metrics import print_metrics
from celestea_cli.render.tables import Cell, Column, Format, escape_markdown, print_table
from celestea_cli.render.terminal import Page, say, warn
from celestea_cli.render.text import safe_line

_ROWS = "Which rows"
_ROTATED = (
    "older rows may be gone: the ledger has been rotated, and each rotation replaces the one before; "
    + Command("ledger archive")
    + " keeps them from now on"
)
_ROTATED_EARLY = "older rows may be gone: the ledger had been rotated before it was first archived"
_APART = {FLAT_RATE: "flat rate", ESTIMATE: "estimate"}
_TOKEN_TITLES = ("input", "output", "cached")
_Words = list[str] | None


def sum_(
    run: Run,
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", parser=user_path, help="Sum these ledgers instead; - is standard input."),
    ] = None,
    by: Annotated[
        _Words,
        option(
            "--by NAMES",
            "Group by day (the default), week, month, model, provider, host, workspace, session, turn, kind, "
            "status, error, outcome, app or home, or by several joined with commas.",
        ),
    ] = None,
    tz: Annotated[
        str | None, option("--tz ZONE", "The zone of dates, such as UTC or Asia/Shanghai. Default: local.")
    ] = None,
    budget: Annotated[
        _Words, option("--budget AMOUNT", "Exit 1 if the cost is above this, such as 10 or 10USD. May be repeated.")
    ] = None,
    estimate: Annotated[
        str | None,
        option(
            "--estimate [PRICING]",
            "Also price Celestea's unpriced calls, apart, by this table. Default: the home's pricing.json.",
        ),
    ] = None,
    since: Annotated[
        str | None, option("--since DATE", "From this date on, such as 2026-09-20, today, 'last month' or 7d.", _ROWS)
    ] = None,
    until: Annotated[str | None, option("--until DATE", "To the end of this date.", _ROWS)] = None,
    session: Annotated[_Words, option("--session ID", "Only this session, or those that start so.", _ROWS)] = None,
    workspace: Annotated[_Words, option("--workspace NAME", "Only this workspace.", _ROWS)] = None,
    model: Annotated[_Words, option("--model ID", "Only this model.", _ROWS)] = None,
    provider: Annotated[_Words, option("--provider ID", "Only this provider.", _ROWS)] = None,
    kind: Annotated[_Words, option("--kind KINDS", "Only these kinds, such as ok,error or subagent.", _ROWS)] = None,
) -> ExitStatus:
    """Reads Celestea's ledger with what `celestea ledger archive` has kept, and Reasonix's usage files. Costs are
    exact, and each currency is summed apart. Where a call's cost is unknown, the sum is shown as "at least". A call
    that several files hold counts once. Filters may be repeated.

    A budget without a currency holds for each currency on its own. It is not met if a cost is unknown, or if no cost
    is in its currency.

    With --app celestea --tz UTC --kind ok,error the figures are those of Celestea's own usage report.
    """
    zone, limits = zone_named(tz), parse_budgets(budget or ())
    filters = {"session": session, "workspace": workspace, "model": model, "provider": provider}
    only: dict[str, Sequence[str]] = {name: wanted for name, wanted in filters.items() if wanted}
    by = by or ["app,model" if run.format is Format.PROMETHEUS else "day"]  # Each day would be one more series.
    query = Query(words_in(by), zone, parse_period(since, until, zone), words_in(kind or ()), only)
    check_choices("--by", query.by, DIMENSIONS)
    if "turn_total" in query.kinds:
        raise UsageError("turn_total rows restate other rows and are never summed; use --by turn")
    warnings: list[str] = []
    accounts = list(named_accounts(run, files, estimate) if files else home_accounts(run, estimate, warnings))
    summary, query = _sum_by_prefix(accounts, query, warnings)
    if files and summary.damage.skipped_lines and not summary.rows_read:
        raise InputError(f"no usage ledger rows were found; {next(damage_lines(summary.damage))}")
    if accounts:
        kinds = [*(it for account in accounts for it in account.source.kinds), *_seen(summary, "kind")]
        check_choices("--kind", query.kinds, list(dict.fromkeys(kinds)))
        warnings += (warning for account in accounts for warning in account.ledgers.warnings)
    verdicts = judge(limits, summary)
    warnings += _doubts(summary, query, verdicts if limits else None) if accounts else ()
    if not run.quiet:
        rotated = (_ROTATED_EARLY if it.ledgers.is_joined else _ROTATED for it in accounts if it.ledgers.begins_rotated)
        warnings += dict.fromkeys(rotated)
    is_met, notes = all(verdict.is_met for verdict in verdicts), list(dict.fromkeys(_notes(accounts, summary, query)))
    if estimate is not None and (rest := sum(summary.totals.unknown.values()) - summary.totals.estimated) > 0:
        notes.append(f"No estimate for {counted(rest, 'call')}: one needs Celestea's tokens, and prices as numbers.")
    if run.format is Format.JSON:
        print_json(sum_document(summary, query, verdicts, warnings) | {"notes": notes})
    else:
        if run.format is Format.PROMETHEUS:
            print_metrics("ledger", cost_gauges(summary, query.by, verdicts, len(warnings)))
        elif not (is_met and run.quiet):
            _print(summary, query, [*notes, *(verdict_text(it, summary.totals) for it in verdicts)], run.format)
        for message in (*warnings, *damage_lines(summary.damage)):
            warn(message)
    return ExitStatus.DONE if is_met else ExitStatus.FINDINGS


def _seen(summary: Summary, dimension: str) -> list[str]:
    return sorted(value for name, value in summary.seen if name == dimension and value != NOT_RECORDED)


def _sum_by_prefix(accounts: Sequence[Account], query: Query, warnings: list[str]) -> tuple[Summary, Query]:
    """Sum, and sum again if a --session turns out to be no whole id but the start of some."""
    summary, sessions = sum_ledgers(accounts, query), []
    known, wanted = _seen(summary, "session"), list(query.only.get("session", ()))
    for typed in wanted:
        started = [it for it in known if typed and (it.startswith(typed) or it.partition("/")[2].startswith(typed))]
        started += [it for it in known if is_cut_from(typed, it)]
        if typed not in known and len(started) > 1:
            warnings.append(f"'{typed}' starts {counted(len(started), 'session')}; --by session shows each")
        sessions += [typed] if typed in known or not started else started
    if sessions == wanted:
        return summary, query
    query = structs.replace(query, only=query.only | {"session": sessions})
    return sum_ledgers(accounts, query), query


def _notes(accounts: Sequence[Account], summary: Summary, query: Query) -> Iterator[str]:
    kinds = {it for account in accounts for it in account.source.kinds}
    for account in accounts:
        (app,) = select_apps(load_manifest().apps, account.app)
        if query.kinds and kinds.difference(account.source.kinds).issuperset(query.kinds):
            yield f"{app.name} has no kind {' or '.join(query.kinds)}, so its calls are left out."
        for name in (*query.by, *query.only):
            if name not in (*account.source.recorded, *CALENDAR, "app", "home"):
                yield f"{app.name} records no {name}{', so its calls are left out' if name in query.only else ''}."
            elif name in account.source.remarks:
                yield account.source.remarks[name]
    if summary.repeated:
        yield f"Counted once: {counted(summary.repeated, 'line')} that more than one file holds."


def _doubts(summary: Summary, query: Query, verdicts: Sequence[Verdict] | None) -> Iterator[str]:
    for name, wanted in query.only.items():
        values = _seen(summary, name)
        for typed in wanted:
            if not any(is_named(name, value, typed) for value in values):
                yield f"no row has the {name} '{typed}'{suggestion(typed, values)}"
    if summary.undated:
        yield f"left out {counted(summary.undated, 'row')} with no usable time"
    if verdicts is not None and (currencies := summary.totals.costs.keys() - {it.currency for it in verdicts}):
        yield f"no budget covers the costs in {', '.join(sorted(currencies))}"


def _print(summary: Summary, query: Query, closing: Sequence[str], form: Format) -> None:
    if form is Format.CSV:
        _print_csv(summary, query)
    elif summary.groups:
        _print_readable(summary, query, form)
        print()
    remarks = [*remarks_on(summary, query.zone), *closing]
    if form is Format.CSV:
        for remark in remarks:
            say(remark)
    elif form is Format.MARKDOWN:
        print("\n\n".join(escape_markdown(safe_line(remark)) for remark in remarks))
    else:
        page = Page()
        for remark in remarks:
            page.paragraph(remark)


def sum_document(summary: Summary, query: Query, verdicts: Sequence[Verdict], warnings: Sequence[str]) -> Any:
    damage = summary.damage
    return {
        "timezone": str(query.zone),
        "skipped_lines": damage.skipped_lines,
        "recovered_records": damage.recovered_records,
        "odd_records": damage.odd_records,
        "repeated_lines": summary.repeated,
        "damage": [{"path": it.path, "line": it.line, "reason": it.reason} for it in damage.examples],
        "warnings": list(warnings),
        "rows": [
            {"key": dict(zip(query.by, key, strict=True)), **_sum_fields(group, query.zone)}
            for key, group in summary.groups.items()
        ],
        "totals": _sum_fields(summary.totals, query.zone),
        "budgets": [
            {
                "currency": it.currency,
                "limit": it.limit / BILLION,
                "spent": it.spent / BILLION,
                "exceeded": it.exceeded,
                "met": it.is_met,
                "doubt": it.doubt,
            }
            for it in verdicts
        ],
    }


def _sum_fields(group: Sum, zone: tzinfo) -> dict[str, Any]:
    return {
        "records": group.records,
        "tokens": dict(zip(COUNTERS, group.tokens, strict=True)),
        "cost": {
            currency: {
                part: None if amount is None else amount / BILLION
                for part, amount in zip(PARTS, group.parts(currency), strict=True)
            }
            for currency in group.totals
        },
        **{what: {name: it / BILLION for name, it in group.amounts_apart(what).items()} for what in _APART},
        "estimated_records": group.estimated,
        "unknown_cost_records": sum(group.unknown.values()),
        "unknown_cost_models": sorted(group.unknown),
        "cost_complete": not group.unknown,
        "first": moment_at(group.first, zone) if isfinite(group.first) else None,
        "last": moment_at(group.last, zone) if isfinite(group.last) else None,
    }


def remarks_on(summary: Summary, zone: tzinfo) -> Iterator[str]:
    """Say what the table's numbers cover, and what they leave out."""
    totals = summary.totals
    if not summary.groups:
        yield f"No calls {'match' if summary.rows_read else 'are recorded'} (time zone {zone})."
        return
    yield f"Cost: {totals.cost_text}, for {counted(totals.records, 'call')}."
    if isfinite(totals.first):
        first, last = (moment_at(ts, zone) for ts in (totals.first, totals.last))
        yield f"Period: {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}, time zone {zone}."
    else:
        yield f"Period: unknown, time zone {zone}."
    if totals.unknown:
        models = ", ".join(f"{model} ({count:,})" for model, count in sorted(totals.unknown.items()))
        yield f"Cost unknown or incomplete for {counted(sum(totals.unknown.values()), 'call')}: {models}."
    if flat := totals.amounts_apart(FLAT_RATE):
        yield f"Flat-rate plans covered calls worth {format_amounts(flat)}, which is not part of the cost."
    if estimate := totals.amounts_apart(ESTIMATE):
        calls = counted(totals.estimated, "unpriced call")
        yield f"Estimate at today's prices for {calls}: {format_amounts(estimate)}, which is not part of the cost."


def verdict_text(verdict: Verdict, totals: Sum) -> str:
    spent = f"{'at least ' if totals.unknown else ''}{format_amount(verdict.spent)}"
    amounts = f"{spent} of {format_amount(verdict.limit)} {verdict.currency}".strip()
    if verdict.doubt and not verdict.exceeded:
        return f"Budget not met, because {verdict.doubt}: {amounts}."
    return f"{'Over' if verdict.exceeded else 'Within'} budget: {amounts}."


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
    apart = sorted(summary.totals.apart)
    titles += (f"{what}_{safe_line(currency)}" for what, currency in apart)

    def cells(group: Sum) -> Iterator[Cell]:
        yield from (group.records, *group.tokens, group.cache_hit_rate)
        for currency in currencies:
            yield from (None if it is None else format_amount(it) for it in group.parts(currency))
        yield from (sum(group.unknown.values()), "false" if group.unknown else "true")
        yield from (format_amount(group.apart[key]) if key in group.apart else None for key in apart)

    print_table(list(map(Column, titles)), ([*key, *cells(it)] for key, it in summary.groups.items()), Format.CSV)


def _print_readable(summary: Summary, query: Query, form: Format) -> None:
    currencies = list(summary.totals.totals) or [""]
    costs = [safe_line(f"cost {currency}".strip()) for currency in currencies]
    apart = sorted(summary.totals.apart)
    costs += (safe_line(f"{_APART[what]} {currency}") for what, currency in apart)
    titles = ["calls", *_TOKEN_TITLES, *(map(escape_markdown, costs) if form is Format.MARKDOWN else costs)]
    by_cost = len(summary.totals.costs) == 1  # Amounts in different currencies have no common scale.
    columns = [Column(name, shrinks=name not in CALENDAR, style="cyan") for name in query.by]
    columns += [Column(title, right=True, optional=title in _TOKEN_TITLES) for title in titles]
    columns.append(Column("" if by_cost else "tokens", style="green", bar=True))
    rows: list[list[Cell]] = [
        [*key, *_figures(it, currencies, apart, form), sum(it.totals.values() if by_cost else it.tokens[:2])]
        for key, it in summary.groups.items()
    ]
    footer = ["Total", *[""] * (len(query.by) - 1), *_figures(summary.totals, currencies, apart, form), ""]
    print_table(columns, rows, form, footer)


def _figures(group: Sum, currencies: Sequence[str], apart: Sequence[tuple[str, str]], form: Format) -> list[str]:
    tokens = [_short(count) if form is Format.TABLE else f"{count:,}" for count in group.tokens[:2]]
    rate, totals = group.cache_hit_rate, group.totals
    lead, nothing = ("at least ", "-" if totals else "unknown") if group.unknown else ("", "-")
    costs = [lead + format_amount(totals[currency]) if currency in totals else nothing for currency in currencies]
    costs += (format_amount(group.apart[key]) if key in group.apart else "-" for key in apart)
    return [f"{group.records:,}", *tokens, "-" if rate is None else f"{rate:.0%}", *costs]


def _short(count: int) -> str:
    """Shorten a count to three digits, as in `950`, `12.3k` or `457M`."""
    rounded = float(f"{count:.3g}")
    for size, unit in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return f"{rounded / size:g}{unit}"
    return str(count)
