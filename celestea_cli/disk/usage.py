"""Count each byte of some homes once, by app, workspace and kind."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from heapq import nlargest
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.base import adapter_of
from celestea_cli.common.folders import Unreadable, list_folder, size_of
from celestea_cli.common.parallel import spread
from celestea_cli.manifest.discovery import find_files
from celestea_cli.manifest.home import Home
from celestea_cli.model.disk import Area
from celestea_cli.store.folders import cache_folder, state_folder

OURSELVES = "celestea-cli"
_OTHER = "other"
_LARGEST = 10
_BATCH = 500
_WEIGHT_OF_A_PATH = 8 << 10


class Row(Struct):
    app: str
    home: Path
    workspace: str | None
    kind: str
    path: Path
    bytes: int = 0
    reclaimable: int = 0


class LargeSession(Struct, frozen=True):
    app: str
    id: str
    kind: str
    path: Path
    bytes: int


class Usage:
    """The areas of some homes. Where two claim one path, as when apps share a folder, the first has it."""

    def __init__(self, homes: Sequence[Home], *, with_ours: bool = False) -> None:
        self.unreadable: Unreadable = {}
        self.largest: list[LargeSession] = []
        self._areas: dict[str, tuple[Area, Row]] = {}
        self._rows: dict[tuple[object, ...], Row] = {}
        self._real_folder = cache(os.path.realpath)
        for home in homes:
            self._claim(home.app.id, home.path, adapter_of(home.app).areas(home, self.unreadable))
            self._claim(home.app.id, home.path, self._declared_areas(home))
        for home in homes:
            # A shared root may be any folder, such as the working directory, unless the user has named it.
            own = [it.name for it in home.app.roots if not it.machine_wide and (home.confined or not it.shared)]
            self._claim(home.app.id, home.path, (Area(home.root(name), _OTHER) for name in own))
        if with_ours:
            state = state_folder()
            parts = [Area(state / name, name) for name in ("journal", "backups", "ledger-archive")]
            self._claim(OURSELVES, state, [*parts, Area(cache_folder(), "cache"), Area(state, _OTHER)])
        self._measure()

    @property
    def rows(self) -> list[Row]:
        """The rows that hold something, largest first."""
        return sorted((row for row in self._rows.values() if row.bytes), key=lambda row: -row.bytes)

    def row_at(self, path: Path) -> Row | None:
        """Return the row of the innermost area around a path."""
        real = Path(self._locate(path))
        return next((self._areas[it][1] for it in map(str, (real, *real.parents)) if it in self._areas), None)

    def _locate(self, path: Path) -> str:
        """Resolve the symlinks on the way to a path. Text takes a fraction of the time that a `Path` would."""
        folder, name = os.path.split(path)
        return os.path.normpath(os.path.join(self._real_folder(folder), name))

    def _claim(self, app: str, home: Path, areas: Iterable[Area]) -> None:
        for area in areas:
            # A folder of the app may be a link to another disk. The app follows none that stands for a session.
            is_followed = not area.session and os.path.isdir(area.path)
            path = os.path.realpath(area.path) if is_followed else self._locate(area.path)
            key = (app, home, area.workspace, area.kind, area.folder or area.path)
            self._areas.setdefault(path, (area, self._rows.setdefault(key, Row(*key))))

    def _declared_areas(self, home: Home) -> Iterator[Area]:
        """Yield the manifest's `kinds`, and then as settings the other files that it knows."""
        for kind, patterns in home.app.kinds.items():
            for anchor, _, rest in (pattern.partition("/") for pattern in patterns):
                paths = home.root(anchor.strip("{}")).glob(rest)
                yield from (self._in_workspace(Area(path, kind)) for path in paths)
        shared = {root.path for root in home.roots.values() if root.machine_wide} - set(home.folders)
        for file in find_files(home, {}, home.app.files).files:
            around = self.row_at(file.path)
            if file.base not in shared and (around is None or around.kind == _OTHER):
                yield self._in_workspace(Area(file.path, "settings", folder=file.base))

    def _in_workspace(self, area: Area) -> Area:
        around = self.row_at(area.path)
        return replace(area, workspace=around.workspace, folder=area.folder and around.path) if around else area

    def _measure(self) -> None:
        jobs: list[tuple[str, list[str] | None]] = []
        for path, (area, _) in self._areas.items():
            if area.holds_sessions:
                names = [it.name for it in list_folder(path, self.unreadable) if it.path not in self._areas]
                jobs += [(path, names[start : start + _BATCH]) for start in range(0, len(names), _BATCH)]
            else:
                jobs.append((path, None))
        linked = {path for path, (_, row) in self._areas.items() if row.app == OURSELVES}
        weights = [_WEIGHT_OF_A_PATH * len(names or "1") for _, names in jobs]
        sessions: Counter[tuple[str, str, Path]] = Counter()
        kinds = {}
        for index, (size, folders, unreadable) in spread(partial(_sizes, set(self._areas), linked), jobs, weights):
            area, row = self._areas[jobs[index][0]]
            row.bytes += size
            self.unreadable |= unreadable
            found = [(f"{area.workspace}/{name}", area.path / name, it) for it, name in folders]
            for name, owner, its_size in [(area.session, area.owner or area.path, size)] if area.session else found:
                sessions[row.app, name, owner] += its_size
                if area.session is None or owner == area.path:
                    kinds[owner] = area.kind
        for (app, name, owner), size in nlargest(_LARGEST, sessions.items(), key=lambda it: (it[1], it[0][1])):
            self.largest += [LargeSession(app, name, kinds.get(owner, "sessions"), owner, size)] if size else []


def _sizes(
    claimed: set[str], linked: set[str], job: tuple[str, list[str] | None]
) -> tuple[int, list[tuple[int, str]], Unreadable]:
    """Measure an area, or some entries of a folder of sessions. The largest folders among those are named too."""
    path, names = job
    unreadable: Unreadable = {}
    if names is None:
        return size_of(path, unreadable, without=claimed, links_once=path in linked), [], unreadable
    sizes = [(size_of(f"{path}{os.sep}{name}", unreadable, without=claimed), name) for name in names]
    folders = [it for it in nlargest(_LARGEST, sizes) if os.path.isdir(os.path.join(path, it[1]))]
    return sum(size for size, _ in sizes), folders, unreadable
