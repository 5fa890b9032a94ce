"""Run `celestea migrate ls`, and each migration that has no handler of its own."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.base import Migration, adapter_of
from celestea_cli.cli.run import Run
from celestea_cli.cli.tree import HandlerFactory
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.spec import AppSpec, CommandSpec, load_manifest
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import CommandError, ExitStatus
from celestea_cli.model.plan import Plan
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Column, Format, print_home_table

_COLUMNS = (
    Column("migration", style="cyan"),
    Column("app"),
    Column("applies"),
    Column("reason", shrinks=True, explains=True),
)
_ANSWERS = {True: "yes", False: "no", None: "unknown"}


class _Row(Struct, frozen=True):
    name: str
    app: str
    applies: bool | None
    reason: str
    home: Path | None = None


def ls(run: Run) -> ExitStatus:
    """Only reads. Run one with `celestea migrate NAME`, and add --dry-run to see its plan first."""
    homes = run.open_homes()
    rows: list[_Row] = []
    for app in run.apps:
        rows += [row for home in homes if home.app is app for row in _rows(app, home)] or _rows(app, None)
    if run.format is Format.JSON:
        print_json({"migrations": rows})
    elif not run.quiet or any(row.applies is not False for row in rows):
        cells = [(row.home, (row.name, row.app, _ANSWERS[row.applies], row.reason)) for row in rows]
        print_home_table(_COLUMNS, cells, run.format, several=run.has_several_homes)
    return ExitStatus.FINDINGS if any(row.applies is None for row in rows) else ExitStatus.DONE


def _rows(app: AppSpec, home: Home | None) -> Iterator[_Row]:
    for migration in adapter_of(app).declared("migrations", Migration):
        if home is None:
            yield _Row(migration.name, app.id, False, f"no {app.name} data was found")
            continue
        try:
            assessment = migration.assess(home)
        except (CommandError, OSError) as error:  # One app's damage must not hide the other apps' answers.
            yield _Row(migration.name, app.id, None, str(error), home.path)
        else:
            yield _Row(migration.name, app.id, assessment.applies, assessment.reason, home.path)


@HandlerFactory
def planned(command: CommandSpec) -> Callable[..., ExitStatus]:
    """Make the handler of a migration that gives its plans in order."""
    app_id, migration, plans = _migration_of(command)

    def handler(run: Run) -> ExitStatus:
        found = run.open_home(app_id)
        with run.changing([found], Command(command.path)) as writer:
            for plan in plans(found):
                writer.apply(plan)
        return run.conclude(writer.outcome, nothing=migration.nothing)

    handler.__doc__ = migration.help
    return handler


def _migration_of(command: CommandSpec) -> tuple[str, Migration, Callable[[Home], Iterable[Plan]]]:
    """Find a command's migration. Only the app whose files it writes is asked, so that no other's code is loaded."""
    owners = {file_id.partition(".")[0] for file_id in command.writes}
    for app in (app for app in load_manifest().apps if app.id in owners):
        for migration in adapter_of(app).declared("migrations", Migration):
            if migration.name == command.path.split()[-1] and migration.plan:
                return app.id, migration, migration.plan
    raise LookupError(f"no app whose files `{command.path}` writes has a Migration of that name with a plan")
