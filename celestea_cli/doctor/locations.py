"""Where each kind of file resolves in a home, and why."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from celestea_cli.doctor.targets import home_target
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.spec import FileSpec


class Location(Struct, frozen=True):
    app: str
    id: str
    title: str
    path: str | None
    """A pattern, for a kind that has many files. None for one that is kept nowhere."""
    reason: str
    exists: bool
    count: int


def locate_files(home: Home) -> list[Location]:
    counts = Counter(file.spec.id for file in home_target(home).found.files if file.temp_of is None)
    return [
        Location(home.app.id, spec.id, spec.title, *_resolve(home, spec), counts[spec.id] > 0, counts[spec.id])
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
