"""`celestea migrate v4-to-v5`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from celestea_cli.apps.reasonix.migrations.sources import SourceOutcome
from celestea_cli.apps.reasonix.migrations.upgrade import upgrade
from celestea_cli.cli import options
from celestea_cli.cli.writing import DryRunFlag, ForceFlag, request_for
from celestea_cli.manifest.roots import Scope
from celestea_cli.model.errors import ExitStatus
from celestea_cli.render.json_output import print_json
from celestea_cli.render.outcome import outcome_document
from celestea_cli.render.tables import Format
from celestea_cli.render.terminal import progress_bar
from celestea_cli.render.upgrade import print_upgrade
from celestea_cli.store.writer import writing


def v4_to_v5(
    only: Annotated[
        list[Path] | None,
        Option(metavar="PATH", parser=options.user_path, help="Only the sessions at or below this path. Repeatable."),
    ] = None,
    dry_run: DryRunFlag = False,
    force: ForceFlag = False,
    home: options.HomeOption = None,
    project: options.ProjectOption = None,
    app: options.AppOption = None,
    form: options.FormatOption = Format.TABLE,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> ExitStatus:
    """Imports every older Reasonix session into the Desktop app's v5 store, attaches it to its workspace, and leaves
    the receipts that the app itself would. The sources are never changed, and a second run imports nothing twice.

    Run it with --dry-run first: that accounts for every source and says how much disk space is needed.
    """
    form = options.chosen_format(form, as_json)
    found = options.open_home("reasonix", Scope(home, None, app, tuple(project or ())))
    request = request_for("migrate v4-to-v5", [found], dry_run=dry_run, force=force)
    with writing(request) as writer, progress_bar("Importing", quiet=quiet) as progress:
        found.memo.clear()
        result = upgrade(found, writer, only or (), progress)
    outcome = writer.outcome
    outcome.changes = list(dict.fromkeys(outcome.changes))
    has_failed = bool(outcome.failures) or any(row.outcome is SourceOutcome.FAILED for row in result.sources)
    if form is Format.JSON:
        sizes = {"bytes_needed": result.bytes_needed, "bytes_free": result.bytes_free}
        print_json({"sources": result.sources, **sizes, **outcome_document(outcome)})
    elif has_failed or not quiet:
        print_upgrade(result, outcome, found.root("state"), form)
    return ExitStatus.FINDINGS if has_failed else ExitStatus.DONE
