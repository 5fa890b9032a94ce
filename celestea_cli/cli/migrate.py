"""`celestea migrate ls`, and Celestea's migrations."""

from collections.abc import Iterator

from msgspec import Struct

from celestea_cli.apps.base import Migration, adapter_of
from celestea_cli.cli import options
from celestea_cli.cli.writing import DryRunFlag, ForceFlag, carry_out, conclude
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import Scope, select_apps
from celestea_cli.manifest.spec import AppSpec, load_manifest
from celestea_cli.model.errors import CommandError, ExitStatus
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Column, Format, print_table

_COLUMNS = (Column("migration", style="cyan"), Column("app"), Column("applies"), Column("reason"))
_ANSWERS = {True: "yes", False: "no", None: "unknown"}


class _Row(Struct, frozen=True):
    name: str
    app: str
    applies: bool | None
    reason: str


def ls(
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    form: options.FormatOption = Format.TABLE,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> ExitStatus:
    """Only reads. Run one with `celestea migrate NAME`, and add --dry-run to see its plan first."""
    form = options.chosen_format(form, as_json)
    homes = {found.app.id: found for found in options.open_homes(Scope(home, data_dir, app))}
    rows = [row for spec in select_apps(load_manifest().apps, app) for row in _rows(spec, homes.get(spec.id))]
    if form is Format.JSON:
        print_json({"migrations": rows})
    elif not quiet or any(row.applies is not False for row in rows):
        print_table(_COLUMNS, [(row.name, row.app, _ANSWERS[row.applies], row.reason) for row in rows], form)
    return ExitStatus.FINDINGS if any(row.applies is None for row in rows) else ExitStatus.DONE


def _rows(app: AppSpec, home: Home | None) -> Iterator[_Row]:
    for migration in adapter_of(app).declared("migrations", Migration):
        if home is None:
            yield _Row(migration.name, app.id, False, f"no {app.name} data was found")
            continue
        try:
            assessment = migration.assess(home)
        except (CommandError, OSError) as error:  # One app's damage must not hide the other apps' answers.
            yield _Row(migration.name, app.id, None, str(error))
        else:
            yield _Row(migration.name, app.id, assessment.applies, assessment.reason)


def workspaces_v1_to_v2(
    dry_run: DryRunFlag = False,
    force: ForceFlag = False,
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> ExitStatus:
    """The first workspaces.json gave each workspace a free-form name, which active_session used. Celestea now knows a
    workspace only by its folder's name. This drops the old names and corrects active_session; all other bytes stay.

    Run it before the app starts, because the app's next save drops the names without correcting active_session.
    """
    from celestea_cli.apps.celestea.migrations.workspaces_v2 import plan_workspaces_v2

    found = options.open_home("celestea", Scope(home, data_dir, app))
    outcome = carry_out("migrate workspaces-v1-to-v2", found, plan_workspaces_v2, dry_run=dry_run, force=force)
    return conclude(outcome, as_json=as_json, quiet=quiet, nothing="Nothing to convert: no workspace has an old name.")


def session_layout(
    dry_run: DryRunFlag = False,
    force: ForceFlag = False,
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> ExitStatus:
    """Older releases kept sessions, archives, trash and prompts inside each project. This moves them under the home,
    across file systems too. Session ids stay the same, and .celestea/skills and .celestea/memory are left alone.

    Whatever has a name that is already taken stays where it is and is reported, and the rest goes on. With --home it
    copies, and leaves the originals.
    """
    from celestea_cli.apps.celestea.migrations.session_layout import plan_session_layout

    found = options.open_home("celestea", Scope(home, data_dir, app))
    outcome = carry_out("migrate session-layout", found, plan_session_layout, dry_run=dry_run, force=force)
    return conclude(outcome, as_json=as_json, quiet=quiet, nothing="Nothing to move.")
