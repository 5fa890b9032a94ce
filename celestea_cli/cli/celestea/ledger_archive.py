"""Run `celestea ledger archive`."""

import os
from pathlib import Path
from typing import Annotated, Any

from celestea_cli.apps.celestea.ledger.archive import gap_warning, live_paths, moment
from celestea_cli.apps.celestea.ledger.archive_update import Update, update_archive
from celestea_cli.cli.options import option
from celestea_cli.cli.run import Run
from celestea_cli.common.words import counted, sized
from celestea_cli.model.errors import NoDataError
from celestea_cli.model.plan import Change
from celestea_cli.render.json_output import print_json
from celestea_cli.render.terminal import Page, warn
from celestea_cli.store.ledger_archive import Archive


def archive(
    run: Run,
    dry_run: Annotated[bool, option("--dry-run -n", "Say what would be copied, and write nothing.")] = False,
    repair: Annotated[bool, option("--repair", "If the archive is damaged, go on with its sound rows.")] = False,
) -> None:
    """Celestea keeps two ledger files of about 16 MiB, and overwrites the older one at each rotation. This copies
    their new rows to celestea's own state folder, where `celestea ledger sum` finds them.

    It only reads the app's files, so cron may run it at any time. Run it at least once between two rotations;
    otherwise it warns that rows may be missing.

    A damaged archive is neither summed nor added to. --repair keeps a copy of it, restores the rows that the app's
    files still hold, and records a gap for the others.
    """
    found = run.open_home("celestea")
    ledger = found.locate("celestea.usage-ledger")
    if ledger is None or not any(map(os.path.lexists, (*live_paths(ledger), Archive.of(ledger).folder))):
        if run.quiet and not run.json:
            return
        raise NoDataError(f"there is no usage ledger to archive at {ledger or found.path}")
    update = update_archive(ledger, dry_run=dry_run, repair=repair)
    for gap in update.new_gaps:  # Only the run that finds a gap warns of it, so that cron speaks once.
        warn("warning: " + gap_warning(gap))
    if update.repair:
        warn(f"{'with' if dry_run else 'after'} the repair, " + update.repair)
    if run.json:
        print_json(_document(update, dry_run))
    elif not run.quiet:
        page, verb = Page(), "Would archive" if dry_run else "Archived"
        page.line(f"{verb} {counted(update.rows_added, 'new row')}." if update.rows_added else "No new rows.")
        if update.unfinished:
            page.line("The ledger's last line is unfinished, and is left for the next run.")
        if update.size:
            folder = (str(update.archive.folder), "cyan")
            page.line(f"The archive {'would hold' if dry_run else 'holds'} {sized(update.size)} in ", folder)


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


def _change(path: Path, update: Update) -> Change:
    if path == update.archive.rows_path and not update.repair:
        return Change("append", path, "the new rows")
    return Change("write", path, "repair the archive" if update.repair else "how far they reach")
