"""The real command line plus a made-up group that has every kind of parameter, and awkward text."""

from typing import Annotated, Literal

from msgspec.structs import replace
from typer import Argument, Option

from celestea_cli.manifest.spec import CommandSpec, Example, GroupSpec, load_manifest
from tools.interface import describe


def copy(
    run,
    target: Annotated[str, Argument(metavar="DIR", help="Where to.")],
    sessions: Annotated[list[str], Argument(metavar="SESSION", help="Which.")],
    view: Annotated[Literal["studio", "model"], Option(help="It's `a`: $(b) \\[c] 会话.")] = "studio",
    title: Annotated[str | None, Option("--title", "-t", metavar="TEXT", help=".a title")] = None,
    secret: Annotated[bool, Option(hidden=True)] = False,
):
    """.SH is text here, as are C:\\new and <name>."""


def sample_interface():
    manifest = load_manifest()
    command = CommandSpec(
        "trial copy",
        "Copy a session's log",
        f"{__name__}:copy",
        (Example("celestea trial copy out 'a b'", "Copy one"),),
        {0: "done"},
        reads=("celestea.session-*",),
        writes=("celestea.session-meta",),
        options=("home",),
    )
    groups = (*manifest.groups, GroupSpec("trial", "Try: things"))
    return describe(replace(manifest, groups=groups, commands=(*manifest.commands, command)))
