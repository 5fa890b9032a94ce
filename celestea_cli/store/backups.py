"""Our backups on the disk: plain folders that `--home` accepts, each with a small record of what it is a copy of."""

import os
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from celestea_cli.common.folders import real_path, subfolders
from celestea_cli.manifest.home import Home
from celestea_cli.store.folders import state_folder

RECORD = ".celestea-backup.json"
VERSION = 1


class Backup(Struct, frozen=True):
    version: int
    app: str
    home: str
    """The real path of the home that was copied."""
    taken: datetime
    bytes: int
    folder: str = ""
    """Where it was found. That is not stored, so a backup may be moved."""

    @property
    def path(self) -> Path:
        return Path(self.folder)


def default_place() -> Path:
    return state_folder() / "backups"


def read_backup(folder: Path) -> Backup | None:
    """Return the backup that a folder is, or None if it has no record that this version can read."""
    try:
        backup = msgspec.json.decode((folder / RECORD).read_bytes(), type=Backup)
    except (OSError, msgspec.DecodeError):
        return None
    return msgspec.structs.replace(backup, folder=os.fspath(folder)) if backup.version == VERSION else None


def backups_of(home: Home) -> list[Backup]:
    """List our backups of a home, newest first."""
    if not home.is_whole:
        return []
    found = (read_backup(Path(it)) for series in subfolders(default_place(), {}) for it in subfolders(series, {}))
    own = [it for it in found if it and (it.app, it.home) == (home.app.id, str(real_path(home.path)))]
    return sorted(own, key=lambda it: it.taken, reverse=True)
