"""The options that commands share, and what they open."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

from celestea_cli.apps.base import adapter_of
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import Scope, find_homes, select_apps
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.errors import UsageError
from celestea_cli.render.masking import known_secrets
from celestea_cli.render.tables import Format
from celestea_cli.render.terminal import say

_WHERE = "Which data"
_OUTPUT = "Output"


def user_path(text: str) -> Path:
    """The shell leaves the `~` of `--home=~/x` alone, and an unset variable must not mean the working directory."""
    if not text.strip():
        raise UsageError("a path is empty")
    path = Path(text).expanduser() if text.startswith("~/") or text == "~" else Path(text)
    known_secrets().add(paths=[path])  # Whatever is read there may quote a key of the home around it.
    return path


HomeOption = Annotated[
    Path | None,
    Option(
        "--home",
        metavar="DIR",
        parser=user_path,
        help="Use only this home, which may be a copy. Nothing outside it is changed.",
        rich_help_panel=_WHERE,
    ),
]
DataDirOption = Annotated[
    Path | None,
    Option(
        "--data-dir",
        metavar="DIR",
        parser=user_path,
        help="The folder of Celestea's workspaces.json, if that is not its home.",
        rich_help_panel=_WHERE,
    ),
]
ProjectOption = Annotated[
    list[Path] | None,
    Option(
        "--project",
        metavar="DIR",
        parser=user_path,
        help="The root of a Reasonix project that none of its files names. May be repeated.",
        rich_help_panel=_WHERE,
    ),
]
AppOption = Annotated[str | None, Option("--app", metavar="APP", help="Only this app's data.", rich_help_panel=_WHERE)]
JsonFlag = Annotated[bool, Option("--json", help="Print one JSON document.", rich_help_panel=_OUTPUT)]
QuietFlag = Annotated[bool, Option("--quiet", "-q", help="Print nothing when all is well.", rich_help_panel=_OUTPUT)]
FormatOption = Annotated[
    Format,
    Option(
        "--format",
        case_sensitive=False,
        metavar="FORMAT",
        help="table, json, csv or markdown.",
        rich_help_panel=_OUTPUT,
    ),
]


def chosen_format(form: Format, as_json: bool) -> Format:
    return Format.JSON if as_json else form


def open_homes(scope: Scope) -> list[Home]:
    homes = find_homes(load_manifest().apps, scope)
    known_secrets().add(homes=homes)
    _say_unmatched_projects(homes, scope)
    return homes


def open_home(app_id: str, scope: Scope) -> Home:
    """For a command that concerns one app."""
    apps = load_manifest().apps
    (app,) = select_apps(apps, app_id)
    if app not in select_apps(apps, scope.app):
        raise UsageError(f"this command is only for {app.name}, so --app cannot be '{scope.app}'")
    (home,) = find_homes([app], scope)
    known_secrets().add(homes=[home])
    _say_unmatched_projects([home], scope)
    return home


def _say_unmatched_projects(homes: Iterable[Home], scope: Scope) -> None:
    if not scope.projects:
        return
    answers = {home.app.name: adapter_of(home.app).unmatched_projects(home) for home in homes}
    unmatched = {name: projects for name, projects in answers.items() if projects is not None}
    owners = " or ".join(f"{name}'s" for name in unmatched) or "any app that was found"
    for project in scope.projects:
        if all(project in projects for projects in unmatched.values()):
            say(f"celestea: --project {project} matches no folder of {owners}; give the path that the project had")


def scope_words(scope: Scope) -> list[str]:
    """The options that would point another command at the same data."""
    given = {"--home": scope.home, "--data-dir": scope.data_dir, "--app": scope.app}
    pairs = [*given.items(), *(("--project", project) for project in scope.projects)]
    return [str(word) for option, value in pairs if value for word in (option, value)]
