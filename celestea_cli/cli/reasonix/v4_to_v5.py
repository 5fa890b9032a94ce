"""Run `celestea migrate v4-to-v5`."""

import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated

from celestea_cli.apps.reasonix.migrations.v4_to_v5.run import Upgrade, upgrade
from celestea_cli.apps.reasonix.migrations.v4_to_v5.sources import Row, SourceOutcome
from celestea_cli.cli.options import option, user_path
from celestea_cli.cli.run import Run
from celestea_cli.common.words import counted, sized
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus
from celestea_cli.render.json_output import print_json
from celestea_cli.render.outcome import outcome_document, print_summary
from celestea_cli.render.tables import Column, Format, print_table
from celestea_cli.render.terminal import Page, progress_bar, say
from celestea_cli.store.writer import Outcome

_FIELDS = ("path", "head", "format", "outcome", "target", "reason", "title")
_COLUMNS = (Column("outcome"), Column("format"), Column("source", shrinks=True), Column("target"))
_TITLE = Column("title", shrinks=True)
_MOST_UNCHANGED_SHOWN = 20
_WIDE_ENOUGH_FOR_IDS = 110
_SHORT_ID = 11


def v4_to_v5(
    run: Run,
    only: Annotated[
        list[Path] | None,
        option("--only PATH", "Only the sessions at or below this path. Repeatable.", parser=user_path),
    ] = None,
) -> ExitStatus:
    """Imports every older Reasonix session into the Desktop app's v5 store, attaches it to its workspace, and leaves
    the receipts that the app itself would. The sources are never changed, and a second run imports nothing twice.

    Run it with --dry-run first: that accounts for every source and says how much disk space is needed.
    """
    found = run.open_home("reasonix")
    # It takes the app's own locks for each short edit, so that a long import does not hold the app up.
    changing = run.changing([found], Command("migrate v4-to-v5"), guarded=False)
    with changing as writer, progress_bar("Importing", quiet=run.quiet) as progress:
        result = upgrade(found, writer, only or (), progress)
    outcome = writer.outcome
    outcome.changes = list(dict.fromkeys(outcome.changes))
    has_failed = bool(outcome.failures) or any(row.outcome is SourceOutcome.FAILED for row in result.sources)
    if run.format is Format.JSON:
        sizes = {"bytes_needed": result.bytes_needed, "bytes_free": result.bytes_free}
        print_json({"sources": result.sources, **sizes, **outcome_document(outcome)})
    elif has_failed or not run.quiet:
        print_upgrade(result, outcome, found.root("state"), run.format)
    elif outcome.changes:
        for note in outcome.notes:
            say(note)
    return ExitStatus.FINDINGS if has_failed else ExitStatus.DONE


def print_upgrade(result: Upgrade, outcome: Outcome, state: Path, form: Format) -> None:
    rows = result.sources
    if form is not Format.TABLE:
        cells = [[str(value) if (value := getattr(row, name)) else None for name in _FIELDS] for row in rows]
        print_table([Column(name) for name in _FIELDS], cells, form)
        for remark in dict.fromkeys([*outcome.notes, *outcome.failures]):
            say(remark)
        return
    page, folders = Page(), defaultdict[str, list[Row]](list)
    for row in rows:
        folders[str(row.path).rpartition(os.sep)[0]].append(row)
    for folder, inside in sorted(folders.items()):
        page.line((_within(state, folder), "bold underline"))
        _print_folder(page, inside)
        page.line()
    # Last, where thousands of rows cannot push them out of sight.
    if failed := [row for row in rows if row.outcome is SourceOutcome.FAILED]:
        for row in failed:
            page.line(("failed: ", "bold red"), _within(state, str(row.path.parent / _name(row))))
            page.paragraph(row.reason or "", indent=2)
        page.line()
    _print_totals(page, result, is_preflight=outcome.dry_run)
    print_summary(page, outcome, nothing="Nothing was imported." if failed else "Nothing to change.")


def _print_folder(page: Page, rows: list[Row]) -> None:
    notable = [row for row in rows if row.reason or row.outcome is not SourceOutcome.UNCHANGED]
    shown = notable if len(rows) - len(notable) > _MOST_UNCHANGED_SHOWN else rows
    is_narrow = page.console.is_terminal and page.console.width < _WIDE_ENOUGH_FOR_IDS
    cells: list[tuple[str | None, ...]] = []
    for row in shown:
        line = (row.outcome, row.format, _name(row), _target(row, is_narrow))
        cells.append(line if is_narrow else (*line, row.title))
        if is_narrow and row.title:  # There is no room for another column.
            cells.append(("", "", f"  {row.title}", ""))
    if cells:
        print_table(_COLUMNS if is_narrow else (*_COLUMNS, _TITLE), cells, Format.TABLE)
    if folded := len(rows) - len(shown):
        page.line((f"{folded:,} unchanged, which --json and --format csv list", "dim"))
    for row in notable:
        if row.reason and row.outcome is not SourceOutcome.FAILED:
            page.paragraph(f"{_name(row)}: " + row.reason, indent=2, lead="- ")


def _print_totals(page: Page, result: Upgrade, *, is_preflight: bool) -> None:
    counts = Counter(row.outcome for row in result.sources)
    amounts = ", ".join(f"{counts[kind]:,} {kind}" for kind in SourceOutcome if counts[kind])
    page.line((counted(len(result.sources), "source"), "bold"), f": {amounts}." if amounts else ".")
    if is_preflight and result.bytes_needed:
        needed, free = sized(result.bytes_needed), sized(result.bytes_free)
        if result.bytes_needed > result.bytes_free:
            page.line((f"It needs about {needed}, but only {free} is free.", "bold red"))
        else:
            page.line(f"It needs about {needed}; {free} is free.")


def _within(state: Path, path: str) -> str:
    return path.removeprefix(f"{state}{os.sep}")


def _name(row: Row) -> str:
    return row.path.name + (f"#{row.head}" if row.head else "")


def _target(row: Row, is_narrow: bool) -> str | None:
    """Return the id to show for a row's session. Its start is enough for every command that takes one."""
    if row.target == row.path.name:
        return "same id"
    return f"{row.target[:_SHORT_ID]}…" if is_narrow and row.target and len(row.target) > _SHORT_ID else row.target
