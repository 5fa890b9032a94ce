"""Run `celestea paths`."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from celestea_cli.cli.run import Run
from celestea_cli.doctor.targets import home_target
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import resolve_homes
from celestea_cli.manifest.spec import FileSpec, load_manifest
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Column, Format, print_home_table, print_table
from celestea_cli.render.terminal import Page


class Location(Struct, frozen=True):
    app: str
    id: str
    title: str
    path: str | None
    """A pattern, for a kind that has many files. None for one that is kept nowhere."""
    reason: str
    exists: bool
    count: int
    home: Path


def locate_files(home: Home) -> list[Location]:
    counts = Counter(file.spec.id for file in home_target(home).found.files if file.temp_of is None)
    return [
        Location(
            home.app.id, spec.id, spec.title, *_resolve(home, spec), counts[spec.id] > 0, counts[spec.id], home.path
        )
        for spec in home.app.files
    ]


def _resolve(home: Home, spec: FileSpec) -> tuple[str | None, str]:
    if spec.id in home.overrides:
        moved = home.overrides[spec.id]
        return (str(moved), f"${spec.variable}") if moved else (None, f"${spec.variable} is blank")
    return next(_places(home, spec), (None, "not under --home" if spec.paths else "only with --as"))


def _places(home: Home, spec: FileSpec) -> Iterator[tuple[str, str]]:
    """Yield where a kind of file may be, the usual place first. Patterns are in the order of matching instead."""
    ranks = {f"{{{name}}}": rank for rank, name in enumerate(home.app.places, 1)}
    for pattern in sorted(spec.paths, key=lambda pattern: ranks.get(pattern.partition("/")[0], 0)):
        # A rotated file's pattern extends its current file's, and it is the current one that people look for.
        if any(other != pattern and pattern.startswith(other) for other in spec.paths):
            continue
        anchor, _, rest = pattern.partition("/")
        name = anchor.strip("{}")
        if root := home.roots.get(name):
            yield str(Path(root.path, rest)), f"in {name} ({root.reason})"
        elif name in home.app.places:
            yield f"<{name}>/{rest}", f"in each {name}"


def paths(run: Run) -> None:
    """Shows each app's roots with the variable or default that chose them, then each kind of file with its id.

    Run it first when data seems to be missing: the app may have been started with other variables, or in another
    working directory.
    """
    homes = [home for scope in run.scopes() for home in resolve_homes(load_manifest().apps, scope)]
    run.secrets.add(homes=homes)
    locations = [location for found in homes for location in locate_files(found)]
    if run.format is Format.JSON:
        roots = [
            {"app": home.app.id, "name": name, "path": it.path, "reason": it.reason, "exists": os.path.isdir(it.path)}
            for home in homes
            for name, it in home.roots.items()
        ]
        print_json({"roots": roots, "files": locations})
    elif not run.quiet:
        print_locations(homes, locations, run.format, several=run.has_several_homes)


def print_locations(homes: Sequence[Home], locations: Sequence[Location], form: Format, *, several: bool) -> None:
    if form is not Format.TABLE:
        columns = [Column("id"), Column("found", right=True), Column("path"), Column("why")]
        cells = [(it.home, (it.id, it.count, it.path, it.reason)) for it in locations]
        print_home_table(columns, cells, form, several=several)
        return
    page = Page()
    for number, home in enumerate(homes):
        if number:
            page.line()
        page.line((home.app.name, "bold"))
        for name, root in home.roots.items():
            absent = "" if os.path.isdir(root.path) else "; does not exist"
            page.line(f"  <{name}>  {root.path}", (f"  ({root.reason}{absent})", "dim"))
        for name, meaning in home.app.places.items():
            page.paragraph(meaning, indent=2, lead=f"<{name}>  ")
        page.line()
        rows = [
            (it.id, it.count or "no", _short(home, it))
            for it in locations
            if (it.app, it.home) == (home.app.id, home.path)
        ]
        print_table([Column("id"), Column("found", right=True), Column("path")], rows, form)


def _short(home: Home, location: Location) -> str:
    if location.path is None:
        return f"({location.reason})"
    for name, root in home.roots.items():
        if location.reason.startswith(f"in {name} "):
            return f"<{name}>{location.path.removeprefix(str(root.path))}".replace(os.sep, "/")
    return location.path if location.path.startswith("<") else f"{location.path}  ({location.reason})"
