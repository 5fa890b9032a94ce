"""The account that `migrate v4-to-v5` gives of every source."""

from collections import Counter
from itertools import groupby
from pathlib import Path

from celestea_cli.apps.reasonix.migrations import sources
from celestea_cli.apps.reasonix.migrations.upgrade import Upgrade
from celestea_cli.model.words import counted, sized
from celestea_cli.render.outcome import print_summary
from celestea_cli.render.tables import Column, Format, print_table
from celestea_cli.render.terminal import Page
from celestea_cli.store.writer import Outcome

_FIELDS = ("path", "head", "format", "outcome", "target", "reason")
_COLUMNS = (Column("outcome"), Column("format"), Column("source", shrinks=True), Column("target", shrinks=True))


def print_upgrade(result: Upgrade, outcome: Outcome, state: Path, form: Format) -> None:
    rows = result.sources
    if form is not Format.TABLE:
        cells = [[str(value) if (value := getattr(row, name)) else None for name in _FIELDS] for row in rows]
        print_table([Column(name) for name in _FIELDS], cells, form)
        return
    page = Page()
    for folder, inside in groupby(rows, lambda row: row.path.parent):
        group = list(inside)
        page.line((str(folder.relative_to(state) if folder.is_relative_to(state) else folder), "bold underline"))
        print_table(_COLUMNS, [(row.outcome, row.format, _name(row), row.target) for row in group], form)
        for row in (row for row in group if row.reason):
            style = "red" if row.outcome is sources.Outcome.FAILED else "dim"
            page.paragraph(f"{_name(row)}: {row.reason}", indent=2, style=style, lead="- ")
        page.line()
    counts = Counter(row.outcome for row in rows)
    amounts = ", ".join(f"{counts[kind]:,} {kind}" for kind in sources.Outcome if counts[kind])
    page.line((counted(len(rows), "source"), "bold"), f": {amounts}." if amounts else ".")
    if outcome.dry_run and result.bytes_needed:
        style = "" if result.bytes_needed < result.bytes_free else "bold red"
        page.line((f"It needs about {sized(result.bytes_needed)}; {sized(result.bytes_free)} is free.", style))
    print_summary(page, outcome, nothing="Nothing to change.")


def _name(row: sources.Row) -> str:
    return row.path.name + (f"#{row.head}" if row.head else "")
