"""Which rows of workspaces.json a relink is about, and where each will point."""

import os
from pathlib import Path, PurePath, PureWindowsPath

from msgspec import Struct

from celestea_cli.apps.celestea.layout import basename
from celestea_cli.model.errors import UsageError
from celestea_cli.model.words import quoted

Rows = list[tuple[int, str]]


class Relocation(Struct, frozen=True):
    row: int
    old: str
    new: Path


def relocations(rows: Rows, old: str, new: Path) -> list[Relocation]:
    """`old` is a project's path, a folder above several, or a workspace's name."""
    place = _pure(old) if _pure(old).is_absolute() else PurePath(os.path.abspath(old))
    by_path = _below(rows, place, new) or _below(rows, PurePath(os.path.realpath(old)), new)
    by_name = [Relocation(row, path, new) for row, path in rows if basename(path) == old.rstrip("/")]
    if len({_pure(it.old) for it in by_name}) > 1 or (by_path and not set(by_name) <= set(by_path)):
        paths = ", ".join(dict.fromkeys(quoted(it.old) for it in (*by_name, *by_path)))
        raise UsageError(f"{quoted(old)} could mean any of {paths}; give the full path")
    return [it for it in by_path or by_name if _pure(it.old) != it.new]


def rows_within(rows: Rows, folder: PurePath) -> Rows:
    """Whole parts are compared, so `app` does not hold `app-docker`."""
    return [(row, path) for row, path in rows if _pure(path).parts[: len(folder.parts)] == folder.parts]


def _below(rows: Rows, old: PurePath, new: Path) -> list[Relocation]:
    # After a move into a subfolder of the old place, the rows that are there already must not go deeper.
    arrived = rows_within(rows, new) if new.is_relative_to(old) else []
    return [
        Relocation(row, path, new.joinpath(*_pure(path).parts[len(old.parts) :]))
        for row, path in rows_within(rows, old)
        if (row, path) not in arrived
    ]


def _pure(path: str) -> PurePath:
    """The home may come from Windows."""
    windows = PureWindowsPath(path)
    return windows if windows.drive and not path.startswith("/") else PurePath(os.path.normpath(path))
