"""Run `celestea paths`."""

import os
from collections.abc import Sequence
from typing import Any

from celestea_cli.cli.run import Run
from celestea_cli.doctor.locations import Location, locate_files
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.roots import resolve_homes
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Column, Format, print_table
from celestea_cli.render.terminal import Page


def paths(run: Run) -> None:
    """Shows each app's roots with the variable or default that chose them, then each kind of file with its id.

    Run it first when data seems to be missing: the app may have been started with other variables, or in another
    working directory.
    """
    homes = resolve_homes(load_manifest().apps, run.scope)
    run.secrets.add(homes=homes)
    locations = [location for found in homes for location in locate_files(found)]
    if run.format is Format.JSON:
        print_json({"roots": root_documents(homes), "files": locations})
    elif not run.quiet:
        print_locations(homes, locations, run.format)


def root_documents(homes: Sequence[Home]) -> list[dict[str, Any]]:
    return [
        {"app": home.app.id, "name": name, "path": root.path, "reason": root.reason, "exists": os.path.isdir(root.path)}
        for home in homes
        for name, root in home.roots.items()
    ]


def print_locations(homes: Sequence[Home], locations: Sequence[Location], form: Format) -> None:
    if form is not Format.TABLE:
        columns = [Column("id"), Column("found", right=True), Column("path"), Column("why")]
        print_table(columns, [(it.id, it.count, it.path, it.reason) for it in locations], form)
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
        rows = [(it.id, it.count or "no", _short(home, it)) for it in locations if it.app == home.app.id]
        print_table([Column("id"), Column("found", right=True), Column("path")], rows, form)


def _short(home: Home, location: Location) -> str:
    if location.path is None:
        return f"({location.reason})"
    for name, root in home.roots.items():
        if location.reason.startswith(f"in {name} "):
            return f"<{name}>{location.path.removeprefix(str(root.path))}"
    return location.path if location.path.startswith("<") else f"{location.path}  ({location.reason})"
