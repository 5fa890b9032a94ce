"""Run `celestea workspaces ls` and `celestea workspaces relink`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument

from celestea_cli.apps.base import Relinker, UnknownProjectError, adapter_of
from celestea_cli.cli import options
from celestea_cli.cli.run import Run
from celestea_cli.common.words import counted, sized
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import absolute
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus, UsageError
from celestea_cli.model.sessions import Status
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Cell, Column, Format, print_home_table
from celestea_cli.render.terminal import Page, say_skipped
from celestea_cli.sessions.workspaces import ListedWorkspace, list_workspaces

_FOLDER = {True: "exists", False: "missing", None: "unknown"}


def ls(run: Run) -> None:
    """Lists the workspaces that each app has registered, and those that only their sessions still name. The size is
    that of all that the app keeps for the workspace, as `celestea du` counts it, and never of the project.

    A missing folder may only be on a drive that is unplugged. If it has moved, use `celestea workspaces relink`.
    """
    listing = list_workspaces(run.open_homes())
    if run.format is Format.JSON:
        print_json(listing)
        return
    say_skipped(listing.skipped)
    workspaces = listing.workspaces
    if run.quiet and not any(it.registered and it.exists is False for it in workspaces):
        return
    if run.format is Format.TABLE and not workspaces:
        Page().line("No workspaces.")
        return
    statuses = [
        status
        for status in Status
        if run.format is Format.CSV or status is Status.ACTIVE or any(it.by_status[status] for it in workspaces)
    ]
    columns = [
        Column("app"),
        Column("workspace", shrinks=True, style="cyan"),
        *(Column(status.value, right=True) for status in statuses),
        Column("bytes" if run.format is Format.CSV else "size", right=True),
        Column("registered", optional=True),
        Column("folder"),
        Column("path", shrinks=True, optional=run.has_several_homes),
    ]
    rows = ((workspace.home, _cells(workspace, statuses, run.format)) for workspace in workspaces)
    print_home_table(columns, rows, run.format, several=run.has_several_homes)
    if run.format is Format.TABLE:
        named = counted(sum(it.name is not None for it in workspaces), "workspace")
        sessions = counted(sum(it.sessions for it in workspaces), "session")
        Page().line(f"{named}, {sessions}, {sized(sum(it.bytes for it in workspaces))}.")


def relink(
    run: Run,
    old: Annotated[
        str, Argument(metavar="OLD", help="The project's old path, a folder above several, or a workspace's name.")
    ],
    new: Annotated[Path, Argument(metavar="NEW", parser=options.user_path, help="Where that folder is now.")],
) -> ExitStatus:
    """Move the project first: this changes only the records of it, in every app that knows it. Paths match by whole
    parts, so app is not app-docker.

    In Celestea, if the folder's name has changed, the workspace's data under the home moves to that name, and the
    active session, checkpoints, permissions, tool settings and goals follow. The usage ledger and grants are never
    changed, so grants must be given again. A name that is already taken is refused.

    In Reasonix, the project's sessions join any that the new path has, and the Desktop app's records follow. OLD and
    NEW may also be the places of a Reasonix home that has moved.
    """
    if not old.strip():
        raise UsageError("OLD is empty")
    old, new = os.path.expanduser(old), absolute(new)
    concerned = _concerned(run.open_homes(), old, new)
    with run.changing([home for home, _ in concerned], Command("workspaces relink", old, new)) as writer:
        for home, plan_relink in concerned:
            for plan in plan_relink(home, old, new):
                writer.apply(plan)
    nothing = f"Nothing to change: no workspace is left to move from {old}, and {new} is linked already."
    return run.conclude(writer.outcome, nothing=nothing)


def _concerned(homes: list[Home], old: str, new: Path) -> list[tuple[Home, Relinker]]:
    """Return the homes that have something to follow, so that no other app has to be stopped."""
    offers = [(home, relinker) for home in homes if (relinker := adapter_of(home.app).relinker())]
    if not offers:
        raise UsageError(f"this command is only for Celestea and Reasonix, not for {homes[0].app.name}")
    if not new.is_dir():
        raise UsageError(f"{new} is not a folder; move the project there first, since relink only follows it")
    idle: list[tuple[Home, Relinker]] = []
    pending: list[tuple[Home, Relinker]] = []
    unknown = []
    for home, relinker in offers:
        try:
            has_work = any(plan.steps or plan.failures for plan in relinker(home, old, new))
            (pending if has_work else idle).append((home, relinker))
        except UnknownProjectError as error:
            unknown.append(str(error))
    if not (pending or idle):
        raise UsageError("; ".join(unknown))
    return pending or idle


def _cells(workspace: ListedWorkspace, statuses: list[Status], form: Format) -> list[Cell]:
    return [
        workspace.app,
        workspace.name if workspace.name or form is Format.CSV else "(none)",
        *(workspace.by_status[status] for status in statuses),
        workspace.bytes if form is Format.CSV else sized(workspace.bytes),
        "yes" if workspace.registered else "no",
        _FOLDER[workspace.exists],
        str(workspace.path) if workspace.path else None,
    ]
