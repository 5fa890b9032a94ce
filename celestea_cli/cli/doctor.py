"""`celestea doctor`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from celestea_cli.cli import options
from celestea_cli.doctor.catalog import choose
from celestea_cli.doctor.run import diagnose
from celestea_cli.doctor.targets import find_targets
from celestea_cli.manifest.roots import Scope
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.errors import ExitStatus
from celestea_cli.model.findings import Severity
from celestea_cli.render.json_output import print_json
from celestea_cli.render.report import Invocation, print_report, report_document
from celestea_cli.render.terminal import progress_bar


def doctor(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", parser=options.user_path, help="Check only these files or folders; - is stdin."),
    ] = None,
    file_id: Annotated[
        str | None, Option("--as", metavar="FILE-ID", help="The kind of the files given, as `celestea paths` lists.")
    ] = None,
    select: Annotated[list[str] | None, Option(metavar="RULE", help="Only this rule or group. Repeatable.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="RULE", help="Not this rule or group. Repeatable.")] = None,
    fail_on: Annotated[
        Severity, Option(case_sensitive=False, help="Exit 1 for findings this bad or worse.")
    ] = Severity.ERROR,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Use at most this many processes.")] = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Do not fold repeated findings.")] = False,
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> ExitStatus:
    """Finds each app's data as that app does, and judges every file as the app would.

    An error means that the app will not start, cannot read something or will destroy data, or that a secret is open
    to others. A warning means that it silently ignores or misreads something. A note means that nothing is wrong.
    """
    scope = Scope(home, data_dir, app)
    selection = choose(select or (), ignore or ())
    targets = find_targets(load_manifest().apps, scope, paths or (), file_id)
    options.mask_secrets_of(target.home for target in targets)
    with progress_bar("Checking", quiet=quiet) as progress:
        report = diagnose(targets, selection, jobs, progress)
    named = [*map(str, paths or ()), *(["--as", file_id] if file_id else [])]
    invocation = Invocation(options.scope_words(scope), named)
    if as_json:
        print_json(report_document(report, fail_on, invocation))
    elif not (quiet and report.passes(fail_on)):
        print_report(report, invocation, verbose=verbose)
    return ExitStatus.DONE if report.passes(fail_on) else ExitStatus.FINDINGS
