"""What shows that CodeLark's bridge, its launcher or its web UI is running. It locks none of its data."""

import os
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.codelark.layout import RUNTIME
from celestea_cli.manifest.home import Home
from celestea_cli.model.guards import Guard, PidFiles

_START_LOCK_SECONDS = 30
_DEEPEST_FILE = 3  # As in backups/config-migrations/v1.


def home_guards(home: Home) -> Iterator[Guard]:
    """Yield a guard on each file that names a pid. A `running` flag can be wrong either way, so it is ignored."""
    for folder in _possible_homes(home):
        runtime, app = folder / RUNTIME, home.app.name
        yield PidFiles(runtime, "bridge.instance.lock", "pid", app=app)
        yield PidFiles(runtime, "bridge.pid", app=app)
        yield PidFiles(runtime, "status.json", "pid", app=app)
        yield PidFiles(runtime, "bridge.start.lock", "pid", "createdAt", lapses_after=_START_LOCK_SECONDS, app=app)
        yield PidFiles(runtime, "ui-server.json", "pid", app=app)


def _possible_homes(home: Home) -> list[Path]:
    """Return the home, or for files that are named one by one, each folder above them that may be a home."""
    if home.is_whole:
        return [home.path]
    above = (path for folder in home.named_folders for path in (folder, *folder.parents[:_DEEPEST_FILE]))
    return [path for path in dict.fromkeys(above) if os.path.isdir(path / RUNTIME)]
