"""Choose what `clean` takes, which is also what `du` calls reclaimable."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.base import adapter_of
from celestea_cli.common.folders import Unreadable, size_of
from celestea_cli.disk.usage import Usage
from celestea_cli.manifest.home import Home
from celestea_cli.model.disk import Clutter


def clutter_in(home: Home, age: float, usage: Usage, kept: Unreadable) -> Iterator[tuple[Clutter, dict[Path, int]]]:
    """Yield what may go, with the size of each path. Trash must have been there for `age` seconds.

    A link stays, since removing it frees nothing, and so does whatever cannot be read whole, which `kept` notes.
    """
    for clutter in adapter_of(home.app).clutter(home, time.time() - age):
        if all(usage.may_go(it) and home.may_change(it) and not os.path.islink(it) for it in clutter.paths):
            obstacles: Unreadable = {}
            sizes = {path: size_of(path, obstacles) for path in clutter.paths}
            kept |= obstacles
            if any(sizes.values()) and not obstacles:
                yield clutter, sizes
