"""`celestea workspaces ls` and `celestea workspaces relink`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from celestea_cli.apps.celestea.migrations.relink import plan_relink
from celestea_cli.cli import options
from celestea_cli.cli.writing import DryRunFlag, ForceFlag, conclude, request_for
from celestea_cli.manifest.roots import Scope, absolute
from celestea_cli.model.errors import ExitStatus, UsageError
from celestea_cli.render.tables import Format
from celestea_cli.render.workspaces import print_workspaces
from celestea_cli.sessions.workspaces import list_workspaces
from celestea_cli.store.writer import writing


def ls(
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    projects: options.ProjectOption = None,
    app: options.AppOption = None,
    form: options.FormatOption = Format.TABLE,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> None:
    """Lists the workspaces that each app has registered, and those that only their sessions still name. The size is
    that of the sessions' files, attachments included, and never of the project.

    A missing folder may only be on a drive that is unplugged. If it has moved, use `celestea workspaces relink`.
    """
    listing = list_workspaces(options.open_homes(Scope(home, data_dir, app, tuple(projects or ()))))
    print_workspaces(listing, options.chosen_format(form, as_json), quiet=quiet)


def relink(
    old: Annotated[
        str, Argument(metavar="OLD", help="The project's old path, a folder above several, or a workspace's name.")
    ],
    new: Annotated[Path, Argument(metavar="NEW", parser=options.user_path, help="Where that folder is now.")],
    dry_run: DryRunFlag = False,
    force: ForceFlag = False,
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> ExitStatus:
    """Move the project first: this changes only Celestea's records of it. Paths match by whole parts, so app is not
    app-docker.

    If the folder's name has changed, the workspace's data under the home moves to that name, and the active session,
    checkpoints, permissions, tool settings and goals follow. The usage ledger and grants are never changed, so grants
    must be given again. A name that is already taken is refused.
    """
    if not old.strip():
        raise UsageError("OLD is empty")
    old, new = os.path.expanduser(old), absolute(new)
    found = options.open_home("celestea", Scope(home, data_dir, app))
    command = shlex.join(["workspaces", "relink", old, str(new)])
    with writing(request_for(command, [found], dry_run=dry_run, force=force)) as writer:
        found.memo.clear()
        for plan in plan_relink(found, old, new):
            writer.apply(plan)
    nothing = f"Nothing to change: no workspace is left to move from {old}, and {new} is linked already."
    return conclude(writer.outcome, as_json=as_json, quiet=quiet, nothing=nothing)
