"""Run `celestea ledger sum`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from celestea_cli.apps.base import first_offer
from celestea_cli.cli import options
from celestea_cli.cli.run import Run
from celestea_cli.common.times import parse_period, zone_named
from celestea_cli.common.words import counted, suggestion
from celestea_cli.costs.budget import Verdict, judge, parse_budgets, unbudgeted
from celestea_cli.costs.query import Query, is_named, parse_dimensions
from celestea_cli.costs.summary import CostSource, Ledgers, Summary, sum_ledgers
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus, InputError
from celestea_cli.render import ledger as render
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Format
from celestea_cli.render.terminal import say, warn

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
        parse_dimensions(by or ()),
        zone,
        parse_period(since, until, zone),
        source.parse_kinds(kind or ()),
        {name: wanted for name, wanted in filters.items() if wanted},
    )
    ledgers = _open(run, app_id, source, files)
    summary = sum_ledgers(source, ledgers.spans, query)
    if files and summary.damage.skipped_lines and not summary.rows_read:
        raise InputError(f"no usage ledger rows were found; {next(render.damage_lines(summary.damage))}")
    verdicts = judge(limits, summary.totals)
    warnings = [*ledgers.warnings, *_doubts(summary, query, verdicts if limits else None)]
    if ledgers.begins_rotated and not run.quiet:
        warnings.append(_ROTATED)
    exceeded = any(verdict.exceeded for verdict in verdicts)
    if run.format is Format.JSON:
        print_json(render.sum_document(summary, query, verdicts, warnings))
    else:
        if exceeded or not run.quiet:
            _print(summary, query, verdicts, run.format)
        for message in (*warnings, *render.damage_lines(summary.damage)):
            warn(message)
    return ExitStatus.FINDINGS if exceeded else ExitStatus.DONE


def _open(run: Run, app_id: str, source: CostSource[Any], files: Sequence[Path] | None) -> Ledgers:
    if not files:
        return source.home_ledgers(run.open_home(app_id))
    if run.home or run.data_dir or run.app:  # Its keys are still masked.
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
    if verdicts is not None and (currencies := unbudgeted(verdicts, summary.totals)):
        yield f"no budget covers the costs in {', '.join(currencies)}"


def _print(summary: Summary, query: Query, verdicts: Sequence[Verdict], form: Format) -> None:
    render.print_sums(summary, query, form)
    remarks = [*render.remarks_on(summary, query.zone), *(render.verdict_text(it, summary.totals) for it in verdicts)]
    if form is Format.CSV:
        for remark in remarks:
            say(remark)
    else:
        render.print_remarks(remarks, form)
