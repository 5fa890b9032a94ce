"""`celestea prompts show`."""

from typing import Annotated

from typer import Option

from celestea_cli.apps.celestea.prompts_assembly import assemble
from celestea_cli.cli import options
from celestea_cli.manifest.roots import Scope
from celestea_cli.render.prompts import print_assembly
from celestea_cli.sessions.catalog import read_catalog, resolve


def show(
    workspace: Annotated[
        str | None, Option("--workspace", metavar="W", help="For this workspace, by its name or its folder.")
    ] = None,
    session: Annotated[
        str | None, Option("--session", metavar="SESSION", help="For this session: an id, the start of one, or a path.")
    ] = None,
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> None:
    """The prompt is the one that the session names, else the workspace's default, else the global default. A
    section's text comes from the last level that has one: built-in, global, workspace, then that prompt.

    Built-in texts are inside the app, so they appear as placeholders, and variables are not filled in. A broken file
    counts as empty, as it does for Celestea, and is named.
    """
    found = options.open_home("celestea", Scope(home, data_dir, app))
    chosen = resolve(session, read_catalog([found]), [found.app]).session if session is not None else None
    print_assembly(assemble(found, workspace, chosen), as_json=as_json, quiet=quiet)
