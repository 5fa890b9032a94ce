"""The table of workspaces."""

from celestea_cli.model.sessions import Status
from celestea_cli.model.words import counted, sized
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Cell, Column, Format, print_table
from celestea_cli.render.terminal import Page, say_skipped
from celestea_cli.sessions.workspaces import ListedWorkspace, Listing

_FOLDER = {True: "exists", False: "missing", None: "unknown"}


def print_workspaces(listing: Listing, form: Format, *, quiet: bool) -> None:
    if form is Format.JSON:
        print_json(listing)
        return
    say_skipped(listing.skipped)
    workspaces = listing.workspaces
    if quiet and not any(it.registered and it.exists is False for it in workspaces):
        return
    if form is Format.TABLE and not workspaces:
        Page().line("No workspaces.")
        return
    statuses = [
        status
        for status in Status
        if form is Format.CSV or status is Status.ACTIVE or any(it.by_status[status] for it in workspaces)
    ]
    columns = [
        Column("app"),
        Column("workspace", style="cyan"),
        *(Column(status.value, right=True) for status in statuses),
        Column("bytes" if form is Format.CSV else "size", right=True),
        Column("registered"),
        Column("folder"),
        Column("path"),
    ]
    print_table(columns, (_cells(workspace, statuses, form) for workspace in workspaces), form)
    if form is Format.TABLE:
        named = counted(sum(it.name is not None for it in workspaces), "workspace")
        sessions = counted(sum(it.sessions for it in workspaces), "session")
        Page().line(f"{named}, {sessions}, {sized(sum(it.bytes for it in workspaces))}.")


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
