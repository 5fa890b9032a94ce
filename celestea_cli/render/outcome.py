"""What a writing command did, or would do."""

from typing import TYPE_CHECKING, Any

from celestea_cli.common.overlay import shown
from celestea_cli.common.words import counted
from celestea_cli.model.advice import Command
from celestea_cli.model.plan import Change
from celestea_cli.render.diffs import diff_lines
from celestea_cli.render.terminal import Page

if TYPE_CHECKING:
    from celestea_cli.store.writer import Outcome

_MOST_CHANGES_SHOWN = 200
_DIFF_STYLES = {"-": "red", "+": "green"}


def outcome_document(outcome: "Outcome") -> dict[str, Any]:
    return {
        "dry_run": outcome.dry_run,
        "operation": outcome.operation,
        "changes": outcome.changes,
        "notes": list(dict.fromkeys(outcome.notes)),
        "failures": list(dict.fromkeys(outcome.failures)),
    }


def print_changes(page: Page, outcome: "Outcome") -> None:
    for index, change in enumerate(outcome.changes[:_MOST_CHANGES_SHOWN]):
        print_change(page, change)
        if outcome.previews:
            with shown(outcome.previews[index].before):
                lines = list(diff_lines(outcome.previews[index].step))
            for line in lines:
                page.line("    ", (line, _DIFF_STYLES.get(line[:1], "dim")))
    if len(outcome.changes) > _MOST_CHANGES_SHOWN:
        page.line((f"and {len(outcome.changes) - _MOST_CHANGES_SHOWN:,} more, which --json lists", "dim"))


def print_change(page: Page, change: Change) -> None:
    page.line((f"{change.action:<8}", "bold"), f"{change.source} -> " if change.source else "", str(change.path))
    page.paragraph(change.why, indent=4)


def print_summary(page: Page, outcome: "Outcome", *, nothing: str) -> None:
    for note in dict.fromkeys(outcome.notes):
        page.paragraph(note, lead="note: ")
    for failure in dict.fromkeys(outcome.failures):
        page.paragraph(failure, lead="failed: ", style="red")
    changes = counted(len(outcome.changes), "change")
    if not outcome.changes:
        page.line("Nothing was changed." if outcome.failures else nothing)
    elif outcome.dry_run:
        page.line((f"Dry run: {changes} planned, none made.", "bold"))
    else:
        undo = Command("undo", outcome.operation or "")
        page.line((f"Made {changes}.", "bold green"), " To go back: ", (undo, "cyan"))
