"""Find each app's home the way that app does, or take the one the user named."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from celestea_cli.common.folders import is_blocked
from celestea_cli.common.words import suggestion
from celestea_cli.manifest.home import Home, Root
from celestea_cli.manifest.spec import AppSpec, Candidate, Marker, RootSpec
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import NoDataError, UsageError

_DATA_ROOT = "data"
_MARKER_BYTES = 1 << 20


class Scope(Struct, frozen=True):
    """The options that say which data a command is about."""

    home: Path | None = None
    data_dir: Path | None = None
    app: str | None = None
    projects: tuple[Path, ...] = ()
    source: Path | None = None

    def require_folders(self) -> None:
        for folder in filter(None, (self.home, self.data_dir, self.source)):
            if not folder.is_dir():
                raise NoDataError(f"{absolute(folder)} is not a folder")


def absolute(path: Path | str) -> Path:
    """Make a path absolute and clean. Symlinks are left as they are, since the apps leave them too."""
    try:
        return Path(os.path.abspath(path))
    except FileNotFoundError:  # The working directory was deleted. Nothing can be found or made below the null device.
        return Path(os.devnull, "deleted working directory", path)


def find_homes(apps: Sequence[AppSpec], scope: Scope) -> list[Home]:
    """Return the homes that exist. Finding none is an error, never an all-clear."""
    homes = resolve_homes(apps, scope)
    if scope.home:
        return homes
    found = [home for home in homes if any(os.path.lexists(it) or is_blocked(it) for it in _own_paths(home))]
    if not found:
        looked = ", ".join(dict.fromkeys(str(path) for home in homes for path in _own_paths(home)))
        raise NoDataError(f"no app data found in {looked}; name a folder with --home, or see " + Command("paths"))
    return found


def resolve_homes(apps: Sequence[AppSpec], scope: Scope) -> list[Home]:
    """Return where each app in scope keeps its data, whether or not it has any."""
    chosen = select_apps(apps, scope.app)
    scope.require_folders()
    homes = [_resolve(app, scope) for app in chosen]
    if not scope.home or scope.app:
        return homes
    os.listdir(scope.home)  # Raises if the markers are only out of our reach.
    marked = [home for home in homes if any(_may_be_home(home.app, root.path) for root in home.roots.values())]
    if not marked:
        names = " or ".join(app.name for app in apps)
        raise NoDataError(f"{absolute(scope.home)} does not look like a home of {names}; if it is one, add --app")
    return marked


def distinct_folders(folders: Iterable[Path]) -> list[Path]:
    """Keep the first spelling of each folder, however links, mounts or letter case lead to it."""
    distinct: dict[object, Path] = {}
    for folder in folders:
        try:
            status = folder.stat()
            distinct.setdefault((status.st_dev, status.st_ino) if status.st_ino else folder.resolve(), folder)
        except OSError:
            distinct.setdefault(absolute(folder), folder)
    return list(distinct.values())


def folders_for(app: AppSpec, folders: Sequence[Path], apps: Sequence[AppSpec]) -> list[Path]:
    """Leave out the folders that are only other apps' homes, unless all are."""
    own = [it for it in folders if _may_be_home(app, it) or not any(has_marker(other, it) for other in apps)]
    return own or list(folders)


def select_apps(apps: Sequence[AppSpec], name: str | None) -> list[AppSpec]:
    chosen = [app for app in apps if name is None or app.id == name.strip().lower()]
    if not chosen:
        known = [app.id for app in apps]
        raise UsageError(f"unknown app '{name}' (known: {', '.join(known)}){suggestion(name or '', known)}")
    return chosen


def homes_around(apps: Sequence[AppSpec], folders: Iterable[Path]) -> Iterator[Home]:
    """Yield, for each app, the nearest home that each folder is or lies in."""
    for start in folders:
        for app in apps:
            if folder := next((it for it in (start, *start.parents) if has_marker(app, it)), None):
                yield from resolve_homes([app], Scope(folder, app=app.id))


def has_marker(app: AppSpec, folder: Path) -> bool:
    return any(_is_marked(marker, folder) for marker in app.markers)


def _may_be_home(app: AppSpec, folder: Path) -> bool:
    return has_marker(app, folder) or any(is_blocked(folder / marker.path) for marker in app.markers)


def _is_marked(marker: Marker, folder: Path) -> bool:
    try:
        if marker.contains is None:
            return os.path.lexists(folder / marker.path) or ("*" in marker.path and any(folder.glob(marker.path)))
        if not os.path.isfile(folder / marker.path):
            return False
        with (folder / marker.path).open("rb") as file:
            # Without its NULs a UTF-16 file matches too, and can then be diagnosed.
            return bool(re.search(marker.contains.encode(), file.read(_MARKER_BYTES).replace(b"\0", b"")))
    except OSError:
        return False


def _own_paths(home: Home) -> list[Path]:
    return home.folders + [path for path in home.overrides.values() if path]


def _resolve(app: AppSpec, scope: Scope) -> Home:
    home = Home(app, confined=scope.home is not None, projects=scope.projects, source=scope.source)
    for spec in app.roots:
        if spec.name == _DATA_ROOT and scope.data_dir:
            home.roots[spec.name] = Root(spec.name, absolute(scope.data_dir), "--data-dir")
        elif scope.home is None:
            home.roots[spec.name] = _first_candidate(spec, home)
        elif not spec.machine_wide:
            home.roots[spec.name] = Root(spec.name, absolute(scope.home), "--home")
    if scope.home is None and scope.data_dir is None:
        for file in app.files:
            value = os.environ.get(file.variable) if file.variable else None
            if value is not None and (value.strip() or file.blank_disables):
                home.overrides[file.id] = absolute(value.strip()) if value.strip() else None
    return home


def _first_candidate(spec: RootSpec, home: Home) -> Root:
    options = [
        (candidate, path)
        for candidate in spec.candidates
        if (path := _expand(candidate, home))
        and (not candidate.if_holds or any(os.path.lexists(path / name) for name in candidate.if_holds))
    ]
    if not options:
        raise NoDataError(f"nothing says where the {spec.name} folder of {home.app.name} is; name it with --home")
    candidate, path = options[0]
    others = tuple(dict.fromkeys(other for _, other in options if other != path))
    return Root(spec.name, path, _reason(candidate), spec.machine_wide, others)


def _expand(candidate: Candidate, home: Home) -> Path | None:
    if candidate.platforms and sys.platform not in candidate.platforms:
        return None
    values = {name: str(root.path) for name, root in home.roots.items()}
    if candidate.variable:
        value = os.environ.get(candidate.variable, "")
        value = value.strip() if candidate.trim else value
        if not value:
            return None
        values["value"] = os.path.expanduser(os.path.expandvars(value)) if candidate.expand else value
    anchor, slash, rest = candidate.path.partition("/")
    return absolute(values.get(anchor.strip("{}"), os.path.expanduser(anchor)) + slash + rest)


def _reason(candidate: Candidate) -> str:
    if candidate.variable:
        return f"${candidate.variable}"
    if candidate.path == ".":
        return "the working directory"
    return f"same as {candidate.path.strip('{}')}" if candidate.path.endswith("}") else "the default"
