"""Folders of our own to play in."""

import tempfile
from pathlib import Path

from celestea_cli.model.errors import UsageError
from celestea_cli.store.atomic import make_folders


def empty_folder(wanted: Path | None) -> Path:
    """The folder asked for, which must be new or empty, or else a new temporary one."""
    if wanted is None:
        return Path(tempfile.mkdtemp(prefix="celestea-demo-"))
    if wanted.exists() and (not wanted.is_dir() or any(wanted.iterdir())):
        raise UsageError(f"{wanted} is not an empty folder; name a new one")
    make_folders(wanted)
    return wanted
