"""Which worker table a command is about. Tables are never merged."""

import os
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.celestea.formats.worker_table import Table, read_table
from celestea_cli.apps.celestea.layout import WORKER_REPORTS
from celestea_cli.formats.encoding import Encoding
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import Scope, absolute, find_homes, resolve_homes
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.errors import InputError, NoDataError, UsageError
from celestea_cli.model.stamp import Stamp

_APP = "celestea"
_STUDIO = "celestea.worker-registry"
_LEGACY = "celestea.legacy-worker-registry"


class Location(Struct, frozen=True):
    home: Home
    path: Path | None
    """None when the app is told to keep no table."""
    reports: Path
    passed_over: Path | None = None
    """The legacy table, if there is one and no table was asked for."""

    def read(self) -> tuple[Table, Stamp | None]:
        """Read the table and its stamp. A missing table has no rows and no stamp."""
        try:
            stamp = Stamp.of(self.path) if self.path else None
            return read_table(self.path) if self.path and stamp else Table([], Encoding.UTF8), stamp
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror or error}") from None


def locate_table(scope: Scope, *, legacy: bool, file: Path | None) -> Location:
    if legacy and file:
        raise UsageError("--legacy and --file each name a table; give one of them")
    if legacy and scope.home:
        raise UsageError("the legacy table belongs to no home; leave out --home, or name a copy with --file")
    if scope.app is not None and scope.app.strip().lower() != _APP:
        raise UsageError(f"only Celestea has a worker registry, so --app cannot be '{scope.app}'")
    apps = [app for app in load_manifest().apps if app.id == _APP]
    (home,) = resolve_homes(apps, Scope(scope.home, scope.data_dir, _APP))
    studio, old, reports = home.locate(_STUDIO), home.locate(_LEGACY), home.root("data") / WORKER_REPORTS
    if file:
        path = absolute(file)
        if not os.path.lexists(path):
            raise NoDataError(f"{path} does not exist")
        return Location(
            home, path, reports if scope.data_dir or path in (studio, old) else path.parent / WORKER_REPORTS
        )
    if legacy:
        return Location(home, old, reports)
    passed_over = old if old and old != studio and os.path.isfile(old) else None
    if not (studio and os.path.lexists(studio)):
        try:
            find_homes(apps, scope)  # No table means no workers only in what really is a home.
        except NoDataError as error:
            raise NoDataError(str(error) + "; " + legacy_notice(passed_over)) if passed_over else error from None
    return Location(home, studio, reports, passed_over)


def legacy_notice(path: Path) -> str:
    return f"an older release left another table at {path}; add --legacy for that one"
