"""`celestea doctor`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from celestea_cli.apps.known_secrets import secrets_in
from celestea_cli.cli import options
from celestea_cli.cli.other_manifest import with_manifest
from celestea_cli.cli.writing import DryRunFlag, ForceFlag
from celestea_cli.doctor.catalog import choose
from celestea_cli.doctor.external import load_apps
from celestea_cli.doctor.fix import fix_all
from celestea_cli.doctor.run import Report, diagnose
from celestea_cli.doctor.targets import Target, find_targets
from celestea_cli.manifest.roots import Scope
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.errors import ExitStatus, UsageError
from celestea_cli.model.findings import Severity
from celestea_cli.render.json_output import print_json
from celestea_cli.render.masking import known_secrets, mask
from celestea_cli.render.outcome import outcome_document
from celestea_cli.render.report import Invocation, finding_documents, print_report, report_document
from celestea_cli.render.terminal import progress_bar
from celestea_cli.store.writer import Request, writing


def doctor(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", parser=options.user_path, help="Check only these files or folders; - is stdin."),
    ] = None,
    file_id: Annotated[
        str | None, Option("--as", metavar="FILE-ID", help="The kind of the files given, as `celestea paths` lists.")
    ] = None,
    fix: Annotated[bool, Option("--fix", help="Apply the safe fixes, then report what remains.")] = False,
    unsafe: Annotated[bool, Option("--unsafe", help="With --fix: also the fixes that choose for you.")] = False,
    select: Annotated[list[str] | None, Option(metavar="RULE", help="Only this rule or group. Repeatable.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="RULE", help="Not this rule or group. Repeatable.")] = None,
    fail_on: Annotated[
        Severity, Option(case_sensitive=False, metavar="LEVEL", help="Exit 1 from this up: note, warning or error.")
    ] = Severity.ERROR,
    baseline: Annotated[
        Path | None,
        Option(metavar="FILE", parser=options.user_path, help="Report only what is new, or lost, since this baseline."),
    ] = None,
    update_baseline: Annotated[
        bool, Option("--update-baseline", help="With --baseline: accept the current findings and sessions.")
    ] = False,
    manifest: Annotated[
        Path | None,
        Option(metavar="FILE", parser=options.user_path, help="Check the apps that this manifest describes instead."),
    ] = None,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Use at most this many processes.")] = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Do not fold repeated findings.")] = False,
    dry_run: DryRunFlag = False,
    force: ForceFlag = False,
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> ExitStatus:
    """Finds each app's data as that app does, and judges every file as the app would.

    An error stops the app from starting or reading, makes it destroy data, or exposes a secret. A warning is about
    something that the app gets wrong or leaves out without saying so. A note means that nothing is wrong.

    A safe fix loses nothing that the app could use and changes only the faulty bytes. `celestea undo` takes any fix
    back.

    With --baseline, findings that the file lists are left out, and a session that has vanished or shrunk since then is
    an error, unless a compaction or an operation of celestea explains it.

    With --manifest, any app's data is checked against that manifest and its schemas, with the generic checks and fixes.
    """
    if not fix and (unsafe or dry_run or force):
        raise UsageError("--unsafe, --dry-run and --force go with --fix; without it, doctor only reads")
    if update_baseline and not baseline:
        raise UsageError("--update-baseline goes with --baseline FILE")
    scope = Scope(home, data_dir, app)
    selection = choose(select or (), ignore or ())
    apps = load_apps(manifest) if manifest else load_manifest().apps
    find = partial(find_targets, apps, scope, paths or (), file_id)
    watch = None
    if baseline:
        from celestea_cli.doctor.baseline.watch import Run, Watch

        watch = Watch(baseline, Run(apps, scope, paths or (), selection), mask, updates=update_baseline)
        find = partial(watch.tolerate_no_data, find)

    def examine(targets: list[Target]) -> Report:
        with progress_bar("Checking", quiet=quiet) as progress:
            return diagnose(targets, selection, jobs, progress)

    named = [*map(str, paths or ()), *(["--as", file_id] if file_id else [])]
    invocation = Invocation(options.scope_words(scope), named, previews_unsafe=unsafe and dry_run, manifest=manifest)
    targets = find()
    named_files = (file for target in targets if not target.home.is_whole for file in target.found.files)
    homes = [target.home for target in targets]
    known_secrets().add(apps=apps if manifest else (), homes=homes, secrets=secrets_in(named_files))
    if fix:
        request = _fix_request(targets, manifest, unsafe=unsafe, dry_run=dry_run, force=force)
        del targets, homes  # They list every file, and each round looks again.
        with writing(request) as writer:
            report, fixed = fix_all(lambda: examine(find()), writer, unsafe=unsafe)
        outcome, extra = writer.outcome, outcome_document(writer.outcome)
        extra["fixed"] = finding_documents(fixed, invocation)
    else:
        report, outcome, extra = examine(targets), None, {}
    if watch:
        report = watch.conclude(report, dry_run=dry_run)
    is_well = report.passes(fail_on) and not (outcome and outcome.failures)
    if as_json:
        print_json(report_document(report, fail_on, invocation) | extra | {"ok": is_well})
    elif not (quiet and is_well):
        print_report(report, invocation, outcome, verbose=verbose)
    return ExitStatus.DONE if is_well else ExitStatus.FINDINGS


def _fix_request(targets: list[Target], manifest: Path | None, *, unsafe: bool, dry_run: bool, force: bool) -> Request:
    if any(file.piped is not None for target in targets for file in target.found.files):
        raise UsageError("--fix cannot change what comes through a pipe; name the file itself")
    folders = list(dict.fromkeys(folder for target in targets for folder in target.folders))
    command = with_manifest("celestea doctor --fix" + " --unsafe" * unsafe, manifest)
    confined = all(target.home.confined for target in targets)
    return Request(command=command, homes=folders, confined=confined, dry_run=dry_run, force=force)
