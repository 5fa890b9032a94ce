"""Reasonix's own locks, under which its files may be changed."""

import os
from pathlib import Path

from celestea_cli.apps.reasonix.formats.desktop.registry_edits import lock_of
from celestea_cli.apps.reasonix.layout import (
    LEASE,
    OWN_FILES,
    SAVE_LOCK,
    USAGE_FOLDER,
    USAGE_LOCK,
    ledger_path,
    locks_of,
    registry_path,
    sidecar,
    transcript_of,
)
from celestea_cli.manifest.home import Home
from celestea_cli.model.guards import Flock


def desktop_locks(home: Home) -> list[Flock]:
    """Return the locks of the registry and the ledger. The app holds them only to save, not for an open session."""
    if home.is_whole:
        paths = [path for path in (registry_path(home), ledger_path(home)) if os.path.isdir(path.parent)]
    else:
        specs = map(home.app.file, ("reasonix.registry", "reasonix.migration-ledger"))
        names = [spec.paths[0].rpartition("/")[2] for spec in specs]
        paths = [folder / name for folder in home.named_folders for name in names if os.path.exists(folder / name)]
    return [lock_of(path) for path in paths if home.may_change(path.parent)]


def session_locks(path: Path) -> list[Flock]:
    """Return the locks of the session that a file belongs to, or the one that guards the usage files."""
    if path.parent.name == USAGE_FOLDER and path.suffix == ".jsonl":
        return [Flock(path.with_name(USAGE_LOCK), app="Reasonix")]
    if path.name in OWN_FILES:
        return [Flock(lock, app="Reasonix") for lock in locks_of(path.parent)]
    endings = (LEASE, SAVE_LOCK) if path.suffix == ".jsonl" else ()
    return [Flock(sidecar(transcript_of(path), ending), app="Reasonix") for ending in endings]
