"""How an app describes its data to `du` and `clean`."""

from pathlib import Path

from msgspec import Struct

from celestea_cli.model.guards import Guard


class Area(Struct, frozen=True):
    """A file or a folder whose bytes count under one kind and workspace, but for the areas within it."""

    path: Path
    kind: str
    workspace: str | None = None
    session: str | None = None
    """The session that it belongs to, as an id. A session may have several areas."""
    sessions: list[str] | None = None
    """If given, the area is only these entries of its folder, and each belongs to the session of that name."""
    id_prefix: str = ""
    """What the ids of those sessions have before the name."""
    folder: Path | None = None
    """The folder that names its row of the report, if that is not its own path."""
    owner: Path | None = None
    """The `path` of its session, or the folder of its `sessions`, if that is not its own path."""


class Clutter(Struct, frozen=True):
    """Files and folders that go together, and whose removal loses no conversation that the app shows."""

    paths: list[Path]
    why: str
    guards: list[Guard] = []
