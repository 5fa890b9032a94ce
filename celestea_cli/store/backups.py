"""Our backups on the disk: plain folders that `--home` accepts, each with a small record of what it is a copy of."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from celestea_cli.common.folders import list_folder, real_path, subfolders
from celestea_cli.formats.documents import read_document
from celestea_cli.manifest.home import BACKUP_RECORD, Home
from celestea_cli.model.errors import BusyError
from celestea_cli.store import atomic
from celestea_cli.store.effects import EFFECTS
from celestea_cli.store.folders import PRIVATE, state_folder
from celestea_cli.store.locks import hold_own_lock
from celestea_cli.store.states import delete


class Backup(Struct, frozen=True):
    version: Literal[1]
    app: str
    home: str
    """The real path of the home that was copied."""
    origins: dict[str, str]
    """Where each root lay, by its name, and each file that a variable had moved, by its id."""
    taken: datetime
    bytes: int
    folder: str = ""
    """Where it was found. That is not stored, so a backup may be moved."""

    @property
    def path(self) -> Path:
        return Path(self.folder)

    @property
    def may_be_removed(self) -> bool:
        """Whether it has the names that we gave it. One that was renamed or copied out is the user's own."""
        names = f"{self.path.parent.name}/{self.path.name}"
        return bool(re.fullmatch(re.escape(self.app) + r"-[0-9a-f]{8}/[0-9]{8}-[0-9]{6}-[0-9]{6}", names))


def default_place() -> Path:
    return state_folder() / "backups"


def all_backups(also: Path | None = None) -> list[Backup]:
    """List the backups in our own folder, in each that `--to` has named and in `also`, newest first."""
    notes = (read_document(Path(note)).fields for note in list_folder(default_place() / ".places", {}))
    places = [default_place(), *(Path(str(note.get("path"))) for note in notes if note.get("version") == 1), also]
    distinct = {real_path(place): place for place in places if place}
    folders = (
        it for place in distinct.values() for series in subfolders(place, {}) for it in subfolders(series.path, {})
    )
    found = sorted(filter(None, (_read(it.path) for it in folders)), key=lambda it: it.may_be_removed)
    # A symlink such as `latest` is no second copy, so each real folder counts once, under our name if it has one.
    real = {real_path(backup.path): backup for backup in found}
    return sorted(real.values(), key=lambda it: it.taken, reverse=True)


def backups_of(home: Home, also: Path | None = None) -> list[Backup]:
    """List our backups of a home, newest first."""
    wanted = (home.app.id, str(real_path(home.path))) if home.is_whole else None
    return [backup for backup in all_backups(also) if (backup.app, backup.home) == wanted]


def series_in(place: Path, home: Home) -> Path:
    """Return the folder that holds one home's backups in a place."""
    return place / f"{home.app.id}-{hashlib.sha256(os.fsencode(real_path(home.path))).hexdigest()[:8]}"


@contextmanager
def hold_series(series: Path) -> Iterator[None]:
    """Keep other celesteas out of a home's backups, and clear away what a killed one left."""
    with hold_own_lock(f"backups in {real_path(series)}") as is_held:
        if not is_held:
            raise BusyError(f"another celestea is working on the backups in {series}; try again when it has finished")
        atomic.make_folders(series, PRIVATE)
        for leftover in list(series.glob(f"{atomic.TEMP_PREFIX}*")):
            delete(leftover)
        yield


@contextmanager
def draft_in(series: Path) -> Iterator[Path]:
    """Give a hidden folder to fill. Unless it is published in the block, it is removed."""
    draft = series / f"{atomic.TEMP_PREFIX}draft"
    try:
        draft.mkdir(PRIVATE)
        yield draft
    finally:
        with suppress(OSError):
            delete(draft)


def publish(draft: Path, backup: Backup) -> None:
    """Flush a draft and give it the backup's name, so that it appears whole or not at all."""
    fields = {name: value for name, value in msgspec.to_builtins(backup).items() if name != "folder"}
    atomic.write_new(draft / BACKUP_RECORD, [json.dumps(fields).encode()])  # A path need not be valid Unicode.
    if (place := draft.parents[1]) != default_place():
        note = default_place() / ".places" / hashlib.sha256(os.fsencode(place)).hexdigest()[:16]
        atomic.make_folders(note.parent, PRIVATE)
        atomic.write_file(note, json.dumps({"version": 1, "path": str(place)}).encode(), is_output=False)
    atomic.sync_tree(draft)
    with atomic.uninterrupted():
        os.rename(draft, backup.path)
        EFFECTS.facts.append(f"the backup {backup.path} was made")
    atomic.sync_folder(draft.parent)


def discard(backup: Backup) -> None:
    """Remove a backup. It is hidden first, so that half of one never passes for a whole one."""
    hidden = backup.path.with_name(atomic.TEMP_PREFIX + backup.path.name)
    with atomic.uninterrupted():
        os.rename(backup.path, hidden)
        EFFECTS.facts.append(f"the backup {backup.path} was removed")
    atomic.sync_folder(hidden.parent)
    delete(hidden)


def _read(folder: str) -> Backup | None:
    try:
        return msgspec.convert(read_document(Path(folder, BACKUP_RECORD)).fields | {"folder": folder}, Backup)
    except msgspec.ValidationError:  # It is no backup, or one of a newer release, and so is never touched.
        return None


def copies_of(home: Home) -> list[Path]:
    """Return the copy that doctor's `--from` names, or else our backups, newest first."""
    return [home.source] if home.source else [backup.path for backup in backups_of(home)]
