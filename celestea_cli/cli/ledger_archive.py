"""`celestea ledger archive`."""

import os
from typing import Annotated

from typer import Option

from celestea_cli.apps.celestea.ledger.archive import live_paths
from celestea_cli.apps.celestea.ledger.archive_update import update_archive
from celestea_cli.cli import options
from celestea_cli.manifest.roots import Scope
from celestea_cli.model.errors import NoDataError
from celestea_cli.render.ledger_archive import print_update
from celestea_cli.store.ledger_archive import Archive


def archive(
    dry_run: Annotated[bool, Option("--dry-run", "-n", help="Say what would be copied, and write nothing.")] = False,
    repair: Annotated[bool, Option("--repair", help="If the archive is damaged, go on with its sound rows.")] = False,
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> None:
    """Celestea keeps two ledger files of about 16 MiB, and overwrites the older one at each rotation. This copies
    their new rows to celestea's own state folder, where `celestea ledger sum` finds them.

    It only reads the app's files, so cron may run it at any time. Run it at least once between two rotations;
    otherwise it warns that rows may be missing.

    A damaged archive is neither summed nor added to. --repair keeps a copy of it, restores the rows that the app's
    files still hold, and records a gap for the others.
    """
    found = options.open_home("celestea", Scope(home, data_dir, app))
    ledger = found.locate("celestea.usage-ledger")
    if ledger is None or not any(map(os.path.lexists, (*live_paths(ledger), Archive.of(ledger).folder))):
        raise NoDataError(f"there is no usage ledger to archive at {ledger or found.path}")
    print_update(update_archive(ledger, dry_run=dry_run, repair=repair), dry_run=dry_run, as_json=as_json, quiet=quiet)
