"""Run `celestea demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from celestea_cli.apps.base import adapter_of
from celestea_cli.cli import options
from celestea_cli.cli.run import Run
from celestea_cli.doctor.catalog import Selection
from celestea_cli.doctor.run import diagnose
from celestea_cli.doctor.targets import home_target
from celestea_cli.manifest.roots import absolute
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.advice import DOCTOR_FIX, Command
from celestea_cli.model.findings import Severity
from celestea_cli.render.json_output import print_json
from celestea_cli.render.report import print_report, report_document
from celestea_cli.render.terminal import Page
from celestea_cli.store.atomic import write_file
from celestea_cli.store.folders import empty_folder

_TO_TRY = (
    DOCTOR_FIX,
    Command("sessions restore", all=True),
    Command("sessions ls"),
    Command("sessions search", "whole cents"),
    Command("ledger sum"),
    Command("migrate v4-to-v5"),
    Command("migrate codelark"),
    Command("undo"),
)


def demo(
    run: Run,
    folder: Annotated[
        Path | None,
        Argument(metavar="DIR", parser=options.user_path, help="A new or empty folder; by default a temporary one."),
    ] = None,
) -> None:
    """Writes made-up data of all three apps into one folder, with the kinds of damage that people meet. Then it
    checks the folder, and lists commands to try on it.

    Your own data is neither read nor changed. The folder stays until you remove it.
    """
    home = absolute(empty_folder(folder))
    for app in load_manifest().apps:
        for name, file in adapter_of(app).demo_files(home).items():
            write_file(home / name, file.content, file.mode)
    run.homes = [home]
    report = diagnose([home_target(found) for found in run.open_homes()], Selection())
    commands = [run.aim(command).line for command in _TO_TRY]
    if run.json:
        print_json({"home": home, "doctor": report_document(report, Severity.ERROR), "commands": commands})
    elif not run.quiet:
        print_report(report)
        page = Page()
        page.line()
        page.line(("This data is made up, so try anything on it:", "bold"))
        for command in commands:
            page.line("  ", (command, "cyan"))
