"""Count each byte of some homes once, by app, workspace and kind."""

import os
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, partial
from heapq import nlargest
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.base import adapter_of
from celestea_cli.common.folders import Unreadable, real_path, size_of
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
        self._claims: list[tuple[Area, Row, list[str]]] = []
        self._row_by_path: dict[str, Row] = {}
        self._rows: dict[tuple[object, ...], Row] = {}
        self._real_folder = cache(os.path.realpath)
        self._symlinks: list[str] = []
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
        needed = (real_path(Path(it)) for it in (str(state_folder()), *self._symlinks))
        self._needed = {str(it) for path in needed for it in (path, *path.parents)}

    @property
    def rows(self) -> list[Row]:
        """The rows that hold something, largest first."""
        return sorted((row for row in self._rows.values() if row.bytes), key=lambda row: -row.bytes)

    def row_at(self, path: Path | str) -> Row | None:
        """Return the row of the innermost area around a path."""
        real = self._locate(path)
        while real not in self._row_by_path and real != os.path.dirname(real):
            real = os.path.dirname(real)
        return self._row_by_path.get(real)

    def may_go(self, path: Path) -> bool:
        """Tell whether a path was counted, and holds neither our state nor what a session's symlink leads to."""
        return self._locate(path) not in self._needed and self.row_at(path) is not None

    def _locate(self, path: Path | str) -> str:
        """Resolve the symlinks on the way to a path. Text takes a fraction of the time that a `Path` would."""
        folder, name = os.path.split(path)
        return os.path.normpath(os.path.join(self._real_folder(folder), name))

    def _claim(self, app: str, home: Path, areas: Iterable[Area]) -> None:
        for area in areas:
            # A folder of the app may be a link to another disk. The app follows none that stands for a session.
            is_followed = not area.session and os.path.isdir(area.path)
            path = os.path.realpath(area.path) if is_followed else self._locate(area.path)
            key = (app, home, area.workspace, area.kind, area.folder or area.path)
            row = self._rows.setdefault(key, Row(*key))
            paths = [path] if area.sessions is None else [f"{path}{os.sep}{name}" for name in area.sessions]
            paths = [it for it in paths if it not in self._row_by_path]
            self._row_by_path |= dict.fromkeys(paths, row)
            self._claims += [(area, row, paths[start : start + _BATCH]) for start in range(0, len(paths), _BATCH)]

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
        weights = [_WEIGHT_OF_A_PATH * len(paths) for _, _, paths in self._claims]
        sessions: defaultdict[tuple[str, str, str], int] = defaultdict(int)
        for index, (sizes, symlinks, unreadable) in spread(partial(_sizes, self._row_by_path), self._claims, weights):
            area, row, paths = self._claims[index]
            row.bytes += sum(sizes)
            self.unreadable |= unreadable
            self._symlinks += symlinks if row.kind in ("sessions", "archive") else []
            owner = str(area.owner or area.path)
            if area.session:
                sessions[area.session, row.app, owner] += sum(sizes)
            elif area.sessions:
                for path, size in zip(paths, sizes, strict=True):
                    name = path.rpartition(os.sep)[2]
                    sessions[area.id_prefix + name, row.app, f"{owner}{os.sep}{name}"] += size
        for size, (name, app, owner) in nlargest(_LARGEST, zip(sessions.values(), sessions, strict=True)):
            if size and (around := self.row_at(owner)):
                self.largest.append(LargeSession(app, name, around.kind, Path(owner), size))


def _sizes(claimed: Container[str], claim: tuple[Area, Row, list[str]]) -> tuple[list[int], list[str], Unreadable]:
    """Measure the paths of a claim, each without the claimed ones within it, and list their symlinks."""
    _, row, paths = claim
    symlinks: list[str] = []
    unreadable: Unreadable = {}
    measure = partial(size_of, without=claimed, links_once=row.app == OURSELVES, symlinks=symlinks)
    return [measure(path, unreadable) for path in paths], symlinks, unreadable
