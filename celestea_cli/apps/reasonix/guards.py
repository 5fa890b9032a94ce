"""The locks under which any repair may touch the registry or the ledger."""

import os

from celestea_cli.apps.reasonix.formats.desktop.registry_edits import lock_of
from celestea_cli.apps.reasonix.layout import ledger_path, registry_path
from celestea_cli.manifest.home import Home
from celestea_cli.model.guards import Flock


def desktop_locks(home: Home) -> list[Flock]:
    if home.is_whole:
        paths = [path for path in (registry_path(home), ledger_path(home)) if os.path.isdir(path.parent)]
    else:
        specs = map(home.app.file, ("reasonix.registry", "reasonix.migration-ledger"))
        names = [spec.paths[0].rpartition("/")[2] for spec in specs]
        paths = [folder / name for folder in home.named_folders for name in names if os.path.exists(folder / name)]
    return [lock_of(path) for path in paths if home.may_change(path.parent)]
