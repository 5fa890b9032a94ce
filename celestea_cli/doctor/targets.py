"""Decide which files a run is about: whole homes, or files named one by one."""

import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.base import adapter_of
from celestea_cli.common.folders import list_folder
from celestea_cli.common.words import suggestion
from celestea_cli.manifest.discovery import FoundFiles, find_files, name_pattern, stamp_if_reachable
from celestea_cli.manifest.external import ExternalFile
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.manifest.roots import Scope, absolute, find_homes, has_marker, select_apps
from celestea_cli.manifest.spec import AppSpec, FileSpec
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import NoDataError, UsageError

STDIN = Path("-")

_Kind = tuple[AppSpec, FileSpec]


class Target(Struct, frozen=True):
    home: Home
    found: FoundFiles

    @property
    def folders(self) -> list[Path]:
        return self.home.folders or list(dict.fromkeys(file.base for file in self.found.files))


def home_target(home: Home) -> Target:
    if _are_external(home.app.files):
        home.fence = tuple(home.folders)  # Not even a symlink or a variable takes a fix out of its roots.
    return Target(home, find_files(home, adapter_of(home.app).places(home), home.app.files, with_copies=True))


def find_targets(apps: Sequence[AppSpec], scope: Scope, paths: Sequence[Path], file_id: str | None) -> list[Target]:
    if file_id and not paths:
        raise UsageError("--as names the kind of the files given; add a path, or - for standard input")
    if paths:
        scope.require_folders()
        targets = _named_targets(select_apps(apps, scope.app), paths, file_id)
        if scope.home:
            for target in targets:
                target.home.fence = tuple(filter(None, (scope.home, scope.data_dir)))
    else:
        targets = [home_target(home) for home in find_homes(apps, scope)]
    found = [target for target in targets if target.found.files or target.found.unreadable]
    if not found:
        looked = ", ".join(map(str, paths or [target.home.path for target in targets]))
        listing = _listing([spec for app in apps for spec in app.files])
        raise NoDataError(f"no file to check in {looked}; " + listing)
    return found


def private_mode(app: AppSpec, spec: FileSpec | None, path: Path) -> int | None:
    """Return the mode for a new file if it must be private. Of no known kind, it goes by its name, as a copy would."""
    named = [
        kind for kind in app.files for it in kind.paths if _fit(it, path.with_name(path.name.removesuffix(".bak")))
    ]
    modes = (kind.mode or "0600" for kind in ([spec] if spec else named) if kind.mode or kind.is_settings)
    return next((int(mode, 8) for mode in modes), None)


def _are_external(specs: Sequence[FileSpec]) -> bool:
    return any(isinstance(spec, ExternalFile) for spec in specs)


def _listing(specs: Sequence[FileSpec]) -> str:
    """Say where the user finds the kinds of file. `paths` knows only our own."""
    if _are_external(specs):
        return f"the manifest lists {', '.join(spec.id for spec in specs)}"
    return Command("paths") + " lists the kinds of file and where each is looked for"


def _named_targets(apps: Sequence[AppSpec], paths: Sequence[Path], file_id: str | None) -> list[Target]:
    kinds = [(app, spec) for app in apps for spec in app.files]
    named_kind = kind_named(file_id, kinds) if file_id else None
    if not any(path == STDIN or os.path.lexists(path) for path in paths):
        raise NoDataError(f"{paths[0]} does not exist")
    homes: list[Target] = []
    seen: set[Path] = set()
    loose = {app.id: Target(Home(app), FoundFiles()) for app in apps}
    for path in dict.fromkeys(path if path == STDIN else absolute(path) for path in paths):
        is_folder = path != STDIN and os.path.isdir(path)
        if is_folder and not named_kind and any(has_marker(app, path) for app in apps):
            homes += map(home_target, find_homes(apps, Scope(home=path)))
            continue
        # Whatever has a known file's name counts, even if it is no file, so that it is reported.
        unreadable = loose[(named_kind or kinds[0])[0].id].found.unreadable
        entries = map(Path, list_folder(path, unreadable)) if is_folder else [path]
        files = [it for it in entries if not (is_folder and named_kind and os.path.isdir(it))]
        for file in files:
            if file in seen:
                continue
            if kind := named_kind or _kind_of(file, kinds):
                seen.add(file)
                loose[kind[0].id].found.files.append(_named_file(file, kind[1], may_be_pipe=not is_folder))
            elif not is_folder:
                listing = _listing([spec for _, spec in kinds])
                raise UsageError(f"cannot tell what kind of file {path} is; name it with --as (" + listing + ")")
    for target in loose.values():
        target.home.named_folders = tuple(target.folders)
    return homes + list(loose.values())


def _named_file(path: Path, spec: FileSpec, *, may_be_pipe: bool) -> DataFile:
    if path == STDIN:
        return DataFile(spec, Path("/dev/stdin"), Path("/dev"), None, piped=sys.stdin.buffer.read())
    stamp = stamp_if_reachable(path)
    if may_be_pipe and stamp and stat.S_ISFIFO(stamp.mode):
        return DataFile(spec, path, path.parent, None, piped=path.read_bytes())
    return DataFile(spec, path, path.parent, stamp)


def kind_named(file_id: str, kinds: list[_Kind]) -> _Kind:
    wanted = file_id.strip().lower()
    found = [(app, spec) for app, spec in kinds if wanted in (spec.id, spec.id.removeprefix(f"{app.id}."))]
    if len(found) > 1:
        raise UsageError(f"'{file_id}' could be {' or '.join(spec.id for _, spec in found)}")
    if not found:
        guess = suggestion(wanted, [spec.id for _, spec in kinds]) or "; " + _listing([spec for _, spec in kinds])
        raise UsageError(f"unknown file id '{file_id}'" + guess)
    return found[0]


def _kind_of(path: Path, kinds: list[_Kind]) -> _Kind | None:
    """Return the kind whose pattern fits the most of the path's end. Kinds that are checked alike count as one."""
    fits = [(max((_fit(pattern, path) for pattern in spec.paths), default=0), app, spec) for app, spec in kinds]
    best = max((fit for fit, _, _ in fits), default=0)
    found = [(app, spec) for fit, app, spec in fits if fit and fit == best]
    if len({(app.id, spec.schema) for app, spec in found}) > 1:
        marked = [(app, spec) for app, spec in found if has_marker(app, path.parent)]
        if len(marked) != 1:
            raise UsageError(f"{path} could be {' or '.join(spec.id for _, spec in found)}; choose with --as")
        found = marked
    return found[0] if found else None


def _fit(pattern: str, path: Path) -> float:
    """Score how well a path fits a pattern, from 0 up. A wildcard name says little, so its folders must fit too."""
    parts = pattern.split("/")[1:]
    if len(parts) == 1 and Path(parts[0]).stem == "*":  # An extension alone says nothing.
        return 0
    fitting = [
        bool(name_pattern(part).fullmatch(name)) for part, name in zip(parts[::-1], path.parts[::-1], strict=False)
    ]
    if len(fitting) == len(parts) and all(fitting):
        return len(parts) - 0.5 if "*" in parts[-1] else len(parts)
    return 0.25 if fitting and fitting[0] and "*" not in parts[-1] else 0
