"""What a run of `ledger archive` did."""

from pathlib import Path
from typing import Any

from celestea_cli.apps.celestea.ledger.archive import gap_warning, moment
from celestea_cli.apps.celestea.ledger.archive_update import Update
from celestea_cli.model.words import counted, sized
from celestea_cli.render.json_output import print_json
from celestea_cli.render.terminal import Page, say


def print_update(update: Update, *, dry_run: bool, as_json: bool, quiet: bool) -> None:
    """Only the run that finds a gap warns of it, so that cron speaks once."""
    for gap in update.new_gaps:
        say(f"celestea: warning: {gap_warning(gap)}")
    if update.repair:
        say(f"celestea: {'with' if dry_run else 'after'} the repair, {update.repair}")
    if as_json:
        print_json(_document(update, dry_run))
    elif not quiet:
        page, verb = Page(), "Would archive" if dry_run else "Archived"
        page.line(f"{verb} {counted(update.rows_added, 'new row')}." if update.rows_added else "No new rows.")
        if update.unfinished:
            page.line("The ledger's last line is unfinished, and is left for the next run.")
        if update.size:
            page.line(f"The archive {'would hold' if dry_run else 'holds'} {sized(update.size)} in ", _folder(update))


def _folder(update: Update) -> tuple[str, str]:
    return str(update.archive.folder), "cyan"


def _document(update: Update, dry_run: bool) -> dict[str, Any]:
    gaps = [*update.old_gaps, *update.new_gaps]
    return {
        "dry_run": dry_run,
        "operation": None,
        "changes": [_change(path, update) for path in update.written],
        "notes": [*map(gap_warning, update.new_gaps), *filter(None, [update.repair])],
        "failures": [],
        "ledger": update.archive.ledger,
        "archive": update.archive.folder,
        "rows_added": update.rows_added,
        "bytes_added": update.bytes_added,
        "bytes": update.size,
        "unfinished_line": update.unfinished,
        "gaps": [{"after": moment(gap.after), "before": moment(gap.before)} for gap in gaps],
    }


def _change(path: Path, update: Update) -> dict[str, Any]:
    if update.repair:
        return {"action": "write", "path": path, "why": "repair the archive", "source": None}
    action, why = ("append", "the new rows") if path == update.archive.rows_path else ("write", "how far they reach")
    return {"action": action, "path": path, "why": why, "source": None}
