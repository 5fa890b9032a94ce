"""The options that the `sessions` commands share, and the catalog that they open."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from celestea_cli.cli.options import open_homes
from celestea_cli.common.times import parse_period, zone_named
from celestea_cli.manifest.roots import Scope, absolute, homes_around, select_apps
from celestea_cli.manifest.spec import AppSpec, load_manifest
from celestea_cli.model.errors import NoDataError
from celestea_cli.render.masking import known_secrets
from celestea_cli.sessions.catalog import Catalog, SessionHandle, read_catalog, resolve
from celestea_cli.sessions.listing import Filters

_WHICH = "Which sessions"

SessionArgument = Annotated[
    str, Argument(metavar="SESSION", help="An id, the start of one, or a path to the session's folder or log.")
]
WorkspaceOption = Annotated[
    str | None,
    Option("--workspace", metavar="NAME", help="Only this workspace, by name or by path.", rich_help_panel=_WHICH),
]
ModelOption = Annotated[
    str | None,
    Option("--model", metavar="NAME", help="Only sessions whose model's name holds this.", rich_help_panel=_WHICH),
]
SinceOption = Annotated[
    str | None,
    Option("--since", metavar="DATE", help="Last written on or after this: 2026-09-20, 7d.", rich_help_panel=_WHICH),
]
UntilOption = Annotated[
    str | None, Option("--until", metavar="DATE", help="Last written on or before this.", rich_help_panel=_WHICH)
]
ZoneOption = Annotated[
    str | None,
    Option("--tz", metavar="ZONE", help="The time zone of dates; by default the local one.", rich_help_panel=_WHICH),
]


def filters_from(
    workspace: str | None, model: str | None, since: str | None, until: str | None, zone: str | None = None
) -> Filters:
    return Filters(workspace, model, parse_period(since, until, zone_named(zone)))


def open_catalog(scope: Scope) -> Catalog:
    return read_catalog(open_homes(scope))


def open_sessions(scope: Scope, typed: Sequence[str]) -> list[SessionHandle]:
    """The sessions that were named, described. One named by its path needs no home."""
    apps = select_apps(load_manifest().apps, scope.app)
    scope.require_folders()
    try:
        catalog = open_catalog(scope)
    except NoDataError:
        if not all(os.path.exists(os.path.expanduser(name)) for name in typed):
            raise
        catalog = Catalog([], [])
    return [_open_session(name, catalog, apps) for name in typed]


def _open_session(typed: str, catalog: Catalog, apps: Sequence[AppSpec]) -> SessionHandle:
    found = resolve(typed, catalog, apps)
    if found.home.is_whole:
        return found
    known_secrets().add(paths=[Path(os.path.expanduser(typed))])
    # A path that lies in some other home has that home's id and cost.
    homes = list(homes_around([found.home.app], [absolute(os.path.expanduser(typed)).parent]))
    return resolve(typed, read_catalog(homes), apps) if homes else found
