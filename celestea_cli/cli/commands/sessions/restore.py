"""Run `celestea sessions restore`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Argument

from celestea_cli.apps.base import adapter_of
from celestea_cli.apps.session_restorer import Copy, SessionRestorer
from celestea_cli.backups.settings import home_at
from celestea_cli.cli.options import option, user_path
from celestea_cli.cli.run import Run
from celestea_cli.common.words import counted, quoted
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import Scope, absolute, has_marker, resolve_homes
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus, NoDataError, UsageError
from celestea_cli.render.outcome import print_changes, print_summary
from celestea_cli.render.tables import Column, Format, print_table
from celestea_cli.render.terminal import Page, say_skipped
from celestea_cli.sessions.catalog import Catalog, SessionHandle, resolve, sources_of
from celestea_cli.sessions.copies import Copies
from celestea_cli.sessions.restore import Restore
from celestea_cli.store.backups import backups_of

_COLUMNS = (Column("app"), Column("session"), Column("turns", right=True), Column("found in"))
_FROM = "Look only in this copy of a home, which is never changed."


def restore(
    run: Run,
    ids: Annotated[
        list[str] | None, Argument(metavar="[SESSION]...", help="Ids or their starts, in the home or in a copy of it.")
    ] = None,
    everything: Annotated[
        bool, option("--all -a", "All that was lost, but nothing that you trashed, deleted or compacted.")
    ] = False,
    source: Annotated[Path | None, option("--from DIR", _FROM, parser=user_path)] = None,
    as_new: Annotated[bool, option("--as-new", "Leave the session as it is, and write a new one.")] = False,
) -> ExitStatus:
    """Looks in celestea's backups, the app's trash, archive and caches, what a compaction left, and the conflict
    copies of sync tools. Turns are matched by what they say: lost ones go back in their place, and newer ones stay
    after them. If two copies have parted, or the format allows no insertion, a new session holds all.

    A session that you name also comes back from the trash or the archive, and gets back its compacted turns.
    With --all --dry-run, the table answers what you have lost. A second run changes nothing.
    """
    if bool(ids) == everything:
        raise UsageError("name the sessions to restore, or give --all" + (", but not both" if everything else ""))
    places = _homes_with_sources(run, source)
    homes = [home for home, _ in places]
    command = Command("sessions restore", *(ids or ()), all=everything, from_=source, as_new=as_new)
    with run.changing(homes, command) as writer:
        found = [
            Copies(restorer, home, sources)
            for home, sources in places
            for restorer in adapter_of(home.app).declared("sessions.restore", SessionRestorer)  # type: ignore[type-abstract]
        ]
        wanted = [_named(typed, found) for typed in ids or ()]
        jobs = [Restore(copies, writer, is_named=bool(ids), as_new=as_new) for copies in found]
        for copies, job in zip(found, jobs, strict=True):
            writer.concern(copies.home)
            job.restore(copies.lineages([copy for owner, copy in wanted if owner is copies] if ids else None))
    restored = [row for job in jobs for row in job.restored]
    skipped = list(dict.fromkeys(gap for job in jobs for gap in job.skipped))
    say_skipped(skipped)
    if restored and not (run.json or run.quiet):  # The table follows the diffs, which would bury it.
        print_changes(page := Page(), writer.outcome)
        page.line()
        rows = [(it.app, it.id, it.turns, it.kind, str(it.source)) for it in restored]
        print_table([*_COLUMNS, Column("path", shrinks=True)], rows, Format.TABLE)
        page.line()
        print_summary(page, writer.outcome, nothing="")
        return ExitStatus.FINDINGS if writer.outcome.failures else ExitStatus.DONE
    backups = counted(sum(len(sources) - 1 for _, sources in places), "backup")
    looked = f"in {absolute(source)}" if source else f"in the apps' own folders or in {backups}; --from looks elsewhere"
    extra = {"restored": restored, "skipped": skipped}
    return run.conclude(writer.outcome, nothing=f"Nothing to restore: no lost turn was found {looked}.", extra=extra)


def _homes_with_sources(run: Run, folder: Path | None) -> list[tuple[Home, list[Home]]]:
    """Return each home in scope with the places to look in. One that has vanished whole counts, if it has a copy."""
    run.scope.require_folders()
    Scope(folder).require_folders()
    existing: dict[str, Home] = {}
    with suppress(NoDataError):
        existing = {home.app.id: home for home in run.open_homes()}
    places = []
    for app in run.apps:
        if app.id not in existing and run.home and existing:
            continue
        home = existing.get(app.id) or resolve_homes([app], replace(run.scope, app=app.id))[0]
        if folder:
            folders = [folder] if run.app or has_marker(app, folder) else []
        else:
            folders = [backup.path for backup in backups_of(home)]
        sources = [replace(home_at(app, it), is_source=True) for it in folders]
        run.secrets.add(homes=sources)
        if sources or (app.id in existing and not folder):
            places.append((home, sources if folder else [home, *sources]))
    if not places and folder:
        raise NoDataError(
            f"{absolute(folder)} does not look like a copy of this home; name the folder of the home itself"
        )
    return places or [(home, [home]) for home in run.open_homes()]


def _named(typed: str, found: Sequence[Copies]) -> tuple[Copies, Copy]:
    known = [(copies, copy) for copies in found for copy in copies.nameable()]
    readers = {copies.home.app.id: sources_of(copies.home.app)[0] for copies in found}
    handles = [SessionHandle(copy.home, readers[copy.home.app.id], copy.session) for _, copy in known]
    named = resolve(typed, Catalog(handles, []), [copies.home.app for copies in found]).session
    for copies, copy in known:
        if (copy.session.path, copy.session.id) == (named.path, named.id):
            return copies, copy
    raise UsageError(f"{quoted(typed)} is not in this home; give the session's id, and its home with --from")
