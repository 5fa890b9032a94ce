"""Celestea's areas and its old trash. The sessions in the home are not listed, which would take longer than `du`."""

import os
import re
from collections.abc import Iterator

from celestea_cli.apps.celestea.layout import Lifecycle, Tier, read_workspaces, sessions_of
from celestea_cli.common.folders import Unreadable
from celestea_cli.manifest.home import Home
from celestea_cli.model.disk import Area, Clutter

# With fewer digits it is part of a title, such as python-3.12.
_DELETED_AT = re.compile(r"-([0-9]{10})\.[0-9]+\Z")


def areas(home: Home, unreadable: Unreadable) -> Iterator[Area]:
    layout = read_workspaces(home)
    for workspace in layout.workspaces:
        yield Area(workspace.store, "other", workspace.name)
        for lifecycle in Lifecycle:
            yield Area(workspace.store / lifecycle, lifecycle.value, workspace.name, holds_sessions=True)
            for it in sessions_of(workspace, lifecycle, layout, skip=Tier.CANONICAL):
                yield Area(it.path, lifecycle.value, workspace.name, it.id, folder=it.path.parent)
    unreadable |= {path: why for path, why in layout.unreadable.items() if not os.path.isfile(path)}


def clutter(home: Home, before: float) -> Iterator[Clutter]:
    layout = read_workspaces(home)
    for workspace in layout.workspaces:
        for session in sessions_of(workspace, Lifecycle.TRASH, layout):
            if (deleted := _DELETED_AT.search(session.path.name)) and int(deleted[1]) <= before:
                yield Clutter([session.path], "remove old trash")
