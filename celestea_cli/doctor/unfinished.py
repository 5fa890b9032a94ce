"""The check of our own journal: an operation that was cut off."""

from collections.abc import Iterator

from celestea_cli.formats import rules
from celestea_cli.manifest.home import Home
from celestea_cli.model.findings import Finding
from celestea_cli.store.journal import read_operations


def check_journal(home: Home) -> Iterator[Finding]:
    try:
        operations, _ = read_operations(only_unfinished=True)
    except OSError:  # Another user's state folder, as under `sudo -u`, says nothing of this home.
        return
    for operation in operations if home.roots else ():
        if operation.concerns(home.folders) and not operation.is_running:
            message = f"`{operation.command}` was interrupted, so some files may be changed and others not"
            yield rules.UNFINISHED.at(home.path, message, subject=operation.id)
