"""Celestea's areas and its old trash. No session in the home is looked into, which would take longer than `du`."""

import os
import re
from collections.abc import Iterator

from celestea_cli.apps.celestea.layout import Lifecycle, Tier, read_workspaces, sessions_of
from celestea_cli.common.folders import Unreadable, is_folder, list_folder
from celestea_cli.manifest.home import Home
from celestea_cli.model.disk import Area, Clutter

# With fewer digits it is part of a title, such as python-3.12.
_DELETED_AT = re.compile(r"-([0-9]{10})\.[0-9]+\Z")


def areas(home: Home, unreadable: Unreadable) -> Iterator[Area]:
    layout = read_workspaces(home)
    for workspace in layout.workspaces:
        yield Area(workspace.store, "other", workspace.name)
        for lifecycle in Lifecycle:
            folder = workspace.store / lifecycle
            names = [entry.name for entry in list_folder(folder, unreadable) if is_folder(entry, {})]
            yield Area(folder, lifecycle.value, workspace.name)
            yield Area(folder, lifecycle.value, workspace.name, sessions=names, id_prefix=f"{workspace.name}/")
            for it in sessions_of(workspace, lifecycle, layout, skip=Tier.CANONICAL):
                yield Area(it.path, lifecycle.value, workspace.name, it.id, folder=it.path.parent)
    unreadable |= {path: why for path, why in layout.unreadable.items() if not os.path.isfile(path)}


def clutter(home: Home, before: float) -> Iterator[Clutter]:
    layout = read_workspaces(home)
    for workspace in layout.workspaces:
        for session in sessions_of(workspace, Lifecycle.TRASH, layout):
            if (deleted := _DELETED_AT.search(session.path.name)) and int(deleted[1]) <= before:
                yield Clutter([session.path], "remove old trash")
