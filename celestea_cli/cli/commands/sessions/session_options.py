"""Open the sessions that a `sessions` command names or filters."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from typer import Argument

from celestea_cli.cli.options import user_path
from celestea_cli.cli.run import Run
from celestea_cli.common.times import parse_period, zone_named
from celestea_cli.manifest.roots import absolute, homes_around
from celestea_cli.model.errors import NoDataError
from celestea_cli.render.text import safe_line
from celestea_cli.sessions.catalog import Catalog, SessionHandle, read_catalog, resolve
from celestea_cli.sessions.listing import Filters

SessionArgument = Annotated[
    str, Argument(metavar="SESSION", help="An id, its start, a folder or log, or a CodeLark chat or thread id.")
]


def filters_of(run: Run) -> Filters:
    return Filters(run.workspace, run.model, parse_period(run.since, run.until, zone_named(run.tz)))


def open_catalog(run: Run) -> Catalog:
    return read_catalog(run.open_homes())


def open_sessions(run: Run, typed: Sequence[str]) -> list[SessionHandle]:
    """Find and describe the sessions that were named. One named by its path needs no home."""
    for scope in run.scopes():
        scope.require_folders()
    try:
        catalog = open_catalog(run)
    except NoDataError:
        if run.has_several_homes or not all(os.path.exists(os.path.expanduser(name)) for name in typed):
            raise
        catalog = Catalog([], [])
    return [_open_session(run, name, catalog) for name in typed]


def _open_session(run: Run, typed: str, catalog: Catalog) -> SessionHandle:
    handle = resolve(typed, catalog, run.apps)
    if handle.home.is_whole:
        return handle
    path = user_path(typed)
    run.paths = [*(run.paths or ()), path]  # So that advice is about it, and not about the user's own home.
    # A path that lies in some other home has that home's id and cost.
    homes = list(homes_around([handle.home.app], [absolute(path).parent]))
    return resolve(typed, read_catalog(homes), run.apps) if homes else handle


def print_session_ids(words: Sequence[str]) -> None:
    """Print each session's id for the shells' completion scripts. `words` is nothing or `--home DIR`.

    A message would land in the line being typed, so a failure gives none.
    """
    with suppress(Exception):
        homes = [user_path(words[-1].removeprefix("--home="))] if words else None
        for found in open_catalog(Run(homes=homes)).sessions:
            if safe_line(found.session.id) == found.session.id:
                print(found.session.id)
