"""Declare the options that commands share. The manifest names those that each command takes."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from msgspec import Struct
from typer import Argument, Option

from celestea_cli.model.errors import UsageError
from celestea_cli.render.tables import Format
from celestea_cli.render.text import known_secrets

_WHERE = "Which data"
_WHICH = "Which sessions"
_WRITING = "Writing"
_OUTPUT = "Output"
_HOME = "Use only this home, which may be a copy. Nothing outside it is changed. Repeat it to read several."
_DATA_DIR = "The folder of Celestea's workspaces.json, if that is not its home."
_PROJECT = "The root of a Reasonix project that none of its files names. May be repeated."
_MANIFEST = "Work on the apps that this manifest describes instead."
_AS = "The kind of the files given, as `celestea paths` lists."
_FORCE = "Write although a live pid suggests that the app runs. Never overrides a held lock or an open file."


def user_path(text: str) -> Path:
    """Read a path that the user typed.

    The shell leaves the `~` of `--home=~/x` alone, and an unset variable must not mean the working directory.
    """
    if not text.strip():
        raise UsageError("a path is empty")
    path = Path(text).expanduser() if text.startswith(("~/", f"~{os.sep}")) or text == "~" else Path(text)
    known_secrets().add(paths=[path])  # Whatever is read there may quote a key of the home around it.
    return path


user_path.__name__ = "path"  # Help labels an argument with the name of its parser.


def option(usage: str, about: str, panel: str | None = None, **more: Any) -> Any:
    """Declare an option from its usage, such as `--quiet -q` or `--home DIR`."""
    names = [word for word in usage.split() if word.startswith("-")]
    metavar = None if usage.endswith(names[-1]) else usage.split()[-1]
    return Option(*names, metavar=metavar, help=about, rich_help_panel=panel, **more)


def format_option(formats: tuple[str, ...]) -> Any:
    """Declare --format with the choices that the manifest gives a command."""
    about = f"{', '.join(formats[:-1])} or {formats[-1]}."
    choices = StrEnum("Format", list(formats))  # type: ignore[misc]
    return Annotated[choices, option("--format FORMAT", about, _OUTPUT, case_sensitive=False)]


class SharedOptions(Struct, kw_only=True):
    """The values of the shared options. One that the command does not take has its default."""

    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", parser=user_path, help="Check only these files or folders; - is stdin."),
    ] = None
    as_: Annotated[str | None, option("--as FILE-ID", _AS, _WHERE)] = None
    manifest: Annotated[Path | None, option("--manifest FILE", _MANIFEST, _WHERE, parser=user_path)] = None
    homes: Annotated[list[Path] | None, option("--home DIR", _HOME, _WHERE, parser=user_path)] = None
    data_dir: Annotated[Path | None, option("--data-dir DIR", _DATA_DIR, _WHERE, parser=user_path)] = None
    project: Annotated[list[Path] | None, option("--project DIR", _PROJECT, _WHERE, parser=user_path)] = None
    app: Annotated[str | None, option("--app APP", "Only this app's data.", _WHERE)] = None
    workspace: Annotated[str | None, option("--workspace NAME", "Only this workspace, by name or by path.", _WHICH)] = (
        None
    )
    model: Annotated[str | None, option("--model NAME", "Only sessions whose model's name holds this.", _WHICH)] = None
    since: Annotated[str | None, option("--since DATE", "Last written on or after this: 2026-09-20, 7d.", _WHICH)] = (
        None
    )
    until: Annotated[str | None, option("--until DATE", "Last written on or before this.", _WHICH)] = None
    tz: Annotated[str | None, option("--tz ZONE", "The time zone of dates; by default the local one.", _WHICH)] = None
    dry_run: Annotated[bool, option("--dry-run -n", "Show the plan as a diff, and change nothing.", _WRITING)] = False
    force: Annotated[bool, option("--force", _FORCE, _WRITING)] = False
    format: Format = Format.TABLE
    json: Annotated[bool, option("--json", "Print one JSON document.", _OUTPUT)] = False
    quiet: Annotated[bool, option("--quiet -q", "Print nothing when all is well.", _OUTPUT)] = False

    def __post_init__(self) -> None:
        self.format = Format(self.format)
        if self.json and self.format is Format.PROMETHEUS:
            raise UsageError("--json and --format prometheus cannot both be printed")
        self.json = self.json or self.format is Format.JSON
        self.format = Format.JSON if self.json else self.format
