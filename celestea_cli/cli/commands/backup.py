"""Run `celestea backup create`, `ls` and `prune`."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from celestea_cli.backups import contents
from celestea_cli.backups.thinning import Holdings, only_in, surplus
from celestea_cli.cli.options import option, user_path
from celestea_cli.cli.run import Run
from celestea_cli.common.folders import real_path
from celestea_cli.common.times import parse_age
from celestea_cli.common.words import counted, sized
from celestea_cli.manifest.home import lies_in
from celestea_cli.manifest.roots import Scope, absolute, select_apps
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus, UsageError
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Column, Format, print_table
from celestea_cli.render.terminal import Page, say, warn
from celestea_cli.store import backups
from celestea_cli.store.backups import Backup

Place = Annotated[Path | None, option("--to DIR", "A folder for backups besides our own.", parser=user_path)]
DryRun = Annotated[bool, option("--dry-run -n", "Say what would be done, and write nothing.")]


def create(run: Run, to: Place = None, dry_run: DryRun = False) -> ExitStatus:
    """Copies each home to a private folder that --home and --from accept. Files that have not changed are hard links
    to the previous backup. It only reads the app's files, so cron may run it at any time.

    It then keeps the newest backup of each of the last 14 days, and every one that holds turns, ledger rows or a valid
    settings file that no later one has.
    """
    homes, place = run.open_homes(), absolute(to) if to else backups.default_place()
    if to and any(lies_in(place, home.path) for home in homes):
        raise UsageError(f"{place} lies in a home that it would hold a copy of; name a folder outside it")
    made, changes, failures = [], [], []
    for home in homes:
        series = backups.series_in(place, home)
        if dry_run:
            changes.append(("create", series, f"a backup of {home.path}"))
            continue
        with backups.hold_series(series):
            earlier = [it for it in backups.backups_of(home, place) if it.may_be_removed and lies_in(it.path, series)]
            backup, unreadable = contents.create(home, series, earlier[0] if earlier else None)
            made.append(backup)
            changes.append(("create", backup.path, f"{sized(backup.bytes)} from {home.path}"))
            failures += [f"{path} is not in the backup: {reason}" for path, reason in unreadable.items()]
            for old in [] if unreadable else surplus(home.app, [backup, *earlier]):
                backups.discard(old)
                changes.append(("remove", old.path, "later backups hold all that it did"))
    return _conclude(run, made, changes, failures, dry_run=dry_run)


def ls(run: Run, to: Place = None) -> None:
    """Lists backups, newest first, also those of a home that no longer exists. A size counts every file, though most
    are shared with other backups.
    """
    found = _in_scope(run, to)
    if run.json:
        print_json({"backups": list(map(_document, found))})
    elif run.quiet:
        return
    elif found or run.format is not Format.TABLE:
        columns = [
            Column("App"),
            Column("Taken"),
            Column("Size", right=True),
            Column("Home", shrinks=True),
            Column("Path"),
        ]
        size = int if run.format is Format.CSV else sized
        rows = [(it.app, f"{it.taken.astimezone():%Y-%m-%d %H:%M}", size(it.bytes), it.home, it.folder) for it in found]
        print_table(columns, rows, run.format)
    else:
        say("There are no backups; " + Command("backup create") + " makes one.")


def prune(
    run: Run,
    older_than: Annotated[str, option("--older-than AGE", "Remove those older than this, such as 90d.")],
    to: Place = None,
    dry_run: DryRun = False,
) -> ExitStatus:
    """Removes old backups for good, and names what only they held. The newest backup of each home stays."""
    cutoff, found = time.time() - parse_age(older_than), _in_scope(run, to)
    changes = []
    ours = [it for it in found if it.may_be_removed]
    for app, home in dict.fromkeys((it.app, it.home) for it in ours):
        own = [it for it in ours if (it.app, it.home) == (app, home)]
        doomed = [it for it in own if it.taken < own[0].taken and it.taken.timestamp() <= cutoff]
        (spec,) = select_apps(load_manifest().apps, app)
        staying = [Holdings(spec, it) for it in reversed(own) if it not in doomed]
        for backup in doomed:
            only = list(only_in(Holdings(spec, backup), staying))
            why = f"no backup that stays has all of {', '.join(only)}" if only else "later backups hold all that it did"
            changes.append(("remove", backup.path, why))
            if not dry_run:
                with backups.hold_series(backup.path.parent):
                    backups.discard(backup)
    return _conclude(run, [it for it in found if it.path.is_dir()], changes, [], dry_run=dry_run)


def _in_scope(run: Run, to: Path | None) -> list[Backup]:
    apps = {app.id for app in select_apps(load_manifest().apps, run.app)}
    homes = {str(real_path(absolute(home))): home for home in run.homes or ()}
    found = [
        it for it in backups.all_backups(to and absolute(to)) if it.app in apps and (it.home in homes or not homes)
    ]
    for home in homes.keys() - {it.home for it in found}:
        Scope(homes[home]).require_folders()  # One that is gone may still have backups, but else it may be mistyped.
    if not found:
        Scope(source=to).require_folders()
    return [it for it in found if not to or lies_in(it.path, to)]


def _document(backup: Backup) -> dict[str, Any]:
    return {"app": backup.app, "home": backup.home, "path": backup.path, "taken": backup.taken, "bytes": backup.bytes}


def _conclude(
    run: Run, listed: list[Backup], changes: Sequence[tuple[str, Path, str]], failures: list[str], *, dry_run: bool
) -> ExitStatus:
    for failure in failures:
        warn(failure)
    if run.json:
        rows = [{"action": action, "path": path, "why": why, "source": None} for action, path, why in changes]
        outcome = {"dry_run": dry_run, "operation": None, "changes": rows, "notes": [], "failures": failures}
        print_json({"backups": list(map(_document, listed)), **outcome})
    elif not run.quiet:
        page = Page()
        for action, path, why in changes:
            page.line(f"Would {action} " if dry_run else f"{action.title()}d ", (str(path), "cyan"), f": {why}")
        if not changes:
            page.line(f"Nothing to remove from {counted(len(listed), 'backup')}.")
    return ExitStatus.FINDINGS if failures else ExitStatus.DONE
