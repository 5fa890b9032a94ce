"""Run `celestea doctor`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace

from celestea_cli.apps.known_secrets import secrets_in
from celestea_cli.cli.options import option, user_path
from celestea_cli.cli.run import Run
from celestea_cli.doctor.catalog import choose
from celestea_cli.doctor.external import load_apps
from celestea_cli.doctor.run import Report, diagnose
from celestea_cli.doctor.targets import Target, find_targets
from celestea_cli.manifest.roots import absolute, has_marker
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus, NoDataError, UsageError
from celestea_cli.model.findings import Severity
from celestea_cli.render.json_output import print_json
from celestea_cli.render.metrics import print_metrics
from celestea_cli.render.outcome import outcome_document
from celestea_cli.render.report import finding_documents, print_report, report_document
from celestea_cli.render.report_metrics import report_gauges
from celestea_cli.render.tables import Format
from celestea_cli.render.terminal import progress_bar, warn
from celestea_cli.render.text import mask


def doctor(
    run: Run,
    fix: Annotated[bool, option("--fix", "Apply the safe fixes, then report what remains.")] = False,
    unsafe: Annotated[bool, option("--unsafe", "With --fix: also the fixes that choose for you.")] = False,
    source: Annotated[
        Path | None, option("--from DIR", "A copy of the home to take settings from.", parser=user_path)
    ] = None,
    select: Annotated[list[str] | None, option("--select RULE", "Only this rule or group. Repeatable.")] = None,
    ignore: Annotated[list[str] | None, option("--ignore RULE", "Not this rule or group. Repeatable.")] = None,
    fail_on: Annotated[
        Severity, option("--fail-on LEVEL", "Exit 1 from this up: note, warning or error.", case_sensitive=False)
    ] = Severity.ERROR,
    baseline: Annotated[
        Path | None,
        option("--baseline FILE", "Report only what is new, or lost, since this baseline.", parser=user_path),
    ] = None,
    update_baseline: Annotated[
        bool, option("--update-baseline", "With --baseline: accept the current findings and losses.")
    ] = False,
    jobs: Annotated[int | None, option("--jobs N", "Use at most this many processes.", min=1)] = None,
    verbose: Annotated[bool, option("--verbose -v", "Do not fold repeated findings.")] = False,
) -> ExitStatus:
    """Finds each app's data as that app does, and judges every file as the app would.

    An error stops the app from starting or reading, makes it destroy data, or exposes a secret. A warning is about
    something that the app gets wrong or leaves out without saying so. A note means that nothing is wrong.

    A safe fix loses nothing that the app could use and changes only the faulty bytes. `celestea undo` takes any fix
    back. --unsafe replaces a broken or vanished settings file with the newest valid one in our backups, or in --from.

    With --baseline, findings that the file lists are left out, and each run adds what it sees to the file. A session,
    turn, provider, workspace or ledger row that it has seen and that is gone is an error until it is restored or
    accepted, unless a compaction or an operation of celestea explains it.

    With --manifest, any app's data is checked against that manifest and its schemas, with the generic checks and fixes.
    """
    _require_agreement(
        run, fix=fix, unsafe=unsafe, has_source=bool(source), lacks_baseline=update_baseline and not baseline
    )
    source, paths, manifest = source and absolute(source), run.paths or (), run.manifest
    scopes = [replace(scope, source=source) for scope in run.scopes()]
    selection = choose(select or (), ignore or ())
    apps = load_apps(manifest) if manifest else load_manifest().apps
    watch = None
    if baseline:
        from celestea_cli.doctor.baseline.watch import DoctorRun, Watch

        watch = Watch(baseline, DoctorRun(apps, scopes, paths, selection, jobs), mask, updates=update_baseline)

    def find() -> list[Target]:
        targets = []
        for scope in scopes:
            search = partial(find_targets, apps, scope, paths, run.as_)
            targets += watch.tolerate_no_data(search, scope) if watch else search()
        return targets

    def examine(targets: list[Target]) -> Report:
        with progress_bar("Checking", quiet=run.quiet) as progress:
            return diagnose(targets, selection, jobs, progress)

    targets = find()
    named_files = (file for target in targets if not target.home.is_whole for file in target.found.files)
    homes = [target.home for target in targets]
    if source and not any(has_marker(home.app, source) for home in homes):
        raise NoDataError(f"{source} does not look like a home of {' or '.join(home.app.name for home in homes)}")
    run.secrets.add(apps=apps if manifest else (), homes=homes, secrets=secrets_in(named_files))
    if fix:
        from celestea_cli.doctor.fix import fix_all

        if any(file.piped is not None for target in targets for file in target.found.files):
            raise UsageError("--fix cannot change what comes through a pipe; name the file itself")
        del targets  # They list every file, and each round looks again.
        manifest = absolute(manifest) if manifest else None
        command = Command("doctor", fix=True, unsafe=unsafe, from_=source, manifest=manifest)
        with run.changing(homes, command, manifest=manifest) as writer:
            report, fixed = fix_all(lambda: examine(find()), writer, unsafe=unsafe)
        outcome, extra = writer.outcome, outcome_document(writer.outcome)
        extra["fixed"] = finding_documents(fixed, report)
    else:
        report, outcome, extra = examine(targets), None, {}
    if watch:
        report = watch.conclude(report, warn, dry_run=run.dry_run)
    is_well = report.passes(fail_on) and not (outcome and outcome.failures)
    if run.json:
        print_json(report_document(report, fail_on) | extra | {"ok": is_well})
    elif run.format is Format.PROMETHEUS:
        print_metrics("doctor", report_gauges(report, is_well=is_well, several=run.has_several_homes))
    elif not (run.quiet and is_well) or (report.baseline and report.baseline.losses):
        print_report(report, outcome, verbose=verbose, previews_unsafe=unsafe and run.dry_run)
    return ExitStatus.DONE if is_well else ExitStatus.FINDINGS


def _require_agreement(run: Run, *, fix: bool, unsafe: bool, has_source: bool, lacks_baseline: bool) -> None:
    """Refuse options that do not go together."""
    if run.dry_run and run.format is Format.PROMETHEUS:
        raise UsageError("--dry-run does not go with --format prometheus, which would show the faults as mended")
    if not fix and (unsafe or run.dry_run or run.force):
        raise UsageError("--unsafe, --dry-run and --force go with --fix; without it, doctor only reads")
    if lacks_baseline:
        raise UsageError("--update-baseline goes with --baseline FILE")
    if has_source and run.paths:
        raise UsageError("--from gives settings to a whole home; name that with --home, and no PATH")
    if run.has_several_homes and (has_source or run.paths):
        raise UsageError("PATH and --from go with only one --home")
