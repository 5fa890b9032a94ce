"""What keeps a pid that is absent here from proving that its process has ended."""

import os
import re
import sys
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from celestea_cli.manifest.roots import Scope, has_marker, resolve_homes
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.store.processes import is_alive

_MACHINE_NAMESPACE = "pid:[4026531836]"  # The kernel gives its first pid namespace this fixed number.
_COPY_SECONDS = 7 * 86_400
_RENAME_SECONDS = 60


class ProcessView:
    """How much this process can see of the owners of one table. A table with no path came through a pipe."""

    def __init__(self, table: Path | None) -> None:
        self._table = table

    def doubt(self, pid: int, seen_at: float | None) -> str | None:
        """Say why a process that was known to live at `seen_at` may still run unseen. None if it cannot."""
        import psutil

        if any(is_alive(outer, seen_at) is not False for outer in self._contained.get(pid, ())):
            return "a process in a container has that pid"
        if not sees_all_processes() and (seen_at is None or seen_at >= psutil.boot_time()):
            return "not all of this machine's processes can be seen from here"
        if (seen_at is None or time.time() - seen_at <= _COPY_SECONDS) and self._is_copy:
            return "the table may be a copy from another machine"
        return None

    @cached_property
    def _contained(self) -> dict[int, list[int]]:
        """Map each pid that is in use inside a container to the pids that those processes have here."""
        outer: dict[int, list[int]] = {}
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if match := re.search(rb"^NSpid:(.*)", status.read_bytes(), re.MULTILINE):
                    here, *inner = map(int, match[1].split())
                    for pid in inner:
                        outer.setdefault(pid, []).append(here)
        return outer

    @cached_property
    def _is_copy(self) -> bool:
        """Tell whether the table lies where the app would not keep it, or arrived well after it was written."""
        if self._table is None:
            return True
        (home,) = resolve_homes([app for app in load_manifest().apps if app.id == "celestea"], Scope())
        in_use = (home.locate("celestea.worker-registry"), home.locate("celestea.legacy-worker-registry"))
        if self._table not in in_use and not has_marker(home.app, self._table.parent):
            return True
        try:
            status = self._table.stat()
        except OSError:
            return True
        return status.st_ctime - status.st_mtime > _RENAME_SECONDS


def sees_all_processes() -> bool:
    """Tell whether every process is visible. It is not in a container, or where /proc hides other users'."""
    if sys.platform != "linux":
        return True
    try:
        return os.readlink("/proc/self/ns/pid") == _MACHINE_NAMESPACE and os.path.exists("/proc/1")
    except OSError:
        return False
