"""Gather the secrets of every home that a run can find, whichever of them the run is about."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from celestea_cli.apps.base import adapter_of
from celestea_cli.formats.masker import Masker
from celestea_cli.formats.secrets import Holdings, read_holdings, secrets_of_variables
from celestea_cli.manifest.discovery import Places, find_files
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.manifest.roots import Scope, absolute, homes_around, resolve_homes
from celestea_cli.manifest.spec import AppSpec, FileSpec, load_manifest
from celestea_cli.model.errors import CommandError


class KnownSecrets:
    """The secrets of the user's own homes and of all that a run names. Nothing is read until the masker is wanted."""

    def __init__(self) -> None:
        self._apps = list(load_manifest().apps)
        self._homes: list[Home] = []
        self._paths: list[Path] = []
        self._secrets: set[str] = set()
        self._masker: Masker | None = None

    def add(
        self,
        *,
        apps: Iterable[AppSpec] = (),
        homes: Iterable[Home] = (),
        paths: Iterable[Path] = (),
        secrets: Iterable[str] = (),
    ) -> None:
        """Note more sources of secrets. A path stands for the homes that it is or lies in."""
        self._apps += apps
        self._homes += homes
        self._paths += map(absolute, paths)
        self._secrets.update(secrets)
        self._masker = None

    @property
    def masker(self) -> Masker:
        if self._masker is None:
            homes = [*self._homes, *_usual_homes(self._apps), *homes_near(self._apps, self._paths)]
            distinct = {(id(home.app), *home.folders, *home.overrides.values()): home for home in reversed(homes)}
            secrets = self._secrets.union(*map(configured_secrets, distinct.values()))
            secrets |= secrets_of_variables(name for app in self._apps for name in app.key_variables)
            keys = {key for app in self._apps for file in app.files for key in file.secrets}
            self._masker = Masker(frozenset(secrets), frozenset(keys))
        return self._masker


def configured_secrets(home: Home) -> set[str]:
    """Return the secrets in a home's settings and their stray copies, and in the variables that those name."""
    holdings = home.once(_holdings)
    variables = {name for holding in holdings for name in holding.variables}
    return secrets_of_variables(variables).union(*(holding.secrets for holding in holdings))


def secrets_in(files: Iterable[DataFile]) -> set[str]:
    return {secret for file in files if file.spec.is_settings for secret in read_holdings(file).secrets}


def homes_near(apps: Sequence[AppSpec], paths: Iterable[Path]) -> list[Home]:
    """Return the homes that these paths are or lie in, through a symlink too."""
    homes: list[Home] = []
    real = (form for path in paths for form in (path, Path(os.path.realpath(path))))
    for folder in dict.fromkeys(path if os.path.isdir(path) else path.parent for path in real):
        with suppress(CommandError, OSError):
            homes += homes_around(apps, [folder])
    return homes


def _usual_homes(apps: Sequence[AppSpec]) -> Iterator[Home]:
    """Yield each app's home, and the default one that a variable may have put out of use."""
    for app in apps:
        with suppress(CommandError, OSError):
            (home,) = resolve_homes([app], Scope())
            yield home
            unused = {path for root in home.roots.values() if not root.machine_wide for path in root.passed_over}
            for folder in filter(os.path.isdir, unused.difference(home.folders)):
                yield from resolve_homes([app], Scope(folder, app=app.id))


def _holdings(home: Home) -> list[Holdings]:
    specs = [spec for spec in home.app.files if spec.is_settings]
    places: Places = {}
    anchors = {pattern.partition("/")[0].strip("{}") for spec in specs for pattern in spec.paths}
    if not anchors.isdisjoint(home.app.places) and any(map(os.path.isdir, home.folders)):
        with suppress(CommandError, OSError):
            places = adapter_of(home.app).settings_places(home)
    holdings = []
    for file in find_files(home, places, specs, with_copies=True).files:
        holdings.append(found := read_holdings(file))
        if found.variables:  # The .env beside it may set them, whatever they are called.
            spec = FileSpec("env", "Variables", "opaque", secrets=tuple(found.variables))
            holdings.append(read_holdings(DataFile(spec, file.path.with_name(".env"), file.base, None)))
    return holdings
