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
    holds_sessions: bool = False
    """Each folder in it is a session, whose id is the workspace, a slash and the folder's name."""
    folder: Path | None = None
    """The folder that names its row of the report, if that is not its own path."""
    owner: Path | None = None
    """The `path` of its session."""


class Clutter(Struct, frozen=True):
    """Files and folders that go together, and whose removal loses no conversation that the app shows."""

    paths: list[Path]
    why: str
    guards: list[Guard] = []
