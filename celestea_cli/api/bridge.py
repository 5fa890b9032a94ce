"""Let our own commands build on the API. Nothing here is public."""

from contextlib import AbstractContextManager

from celestea_cli.api.change import Change, open_change
from celestea_cli.api.home import Home
from celestea_cli.apps.changes import HomeWriter
from celestea_cli.model.advice import Command


def change_for(home: Home, command: Command, why: str, *, dry_run: bool, force: bool) -> AbstractContextManager[Change]:
    return open_change(home._access, command.line, why, dry_run=dry_run, force=force)


def writer_of(change: Change) -> HomeWriter:
    """Return the store's writer, whose outcome is what `Run.conclude` reports, with its notes and failures."""
    return change._writer
