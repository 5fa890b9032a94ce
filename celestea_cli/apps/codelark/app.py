"""CodeLark's adapter."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from celestea_cli.apps.base import App, DemoFile
from celestea_cli.apps.codelark.layout import RUNTIME
from celestea_cli.formats.documents import read_document
from celestea_cli.manifest.home import Home
from celestea_cli.model.guards import Guard, PidFiles

_START_LOCK_SECONDS = 30
_DEEPEST_FILE = 3  # As in backups/config-migrations/v1.


def home_guards(home: Home) -> Iterator[Guard]:
    """Yield a guard on each file that names a pid. A `running` flag can be wrong either way, so it is ignored."""
    for folder in _possible_homes(home):
        runtime, app = folder / RUNTIME, home.app.name
        yield PidFiles(runtime, "bridge.instance.lock", "pid", app=app)
        yield PidFiles(runtime, "bridge.pid", app=app)
        yield PidFiles(runtime, "status.json", "pid", app=app)
        yield PidFiles(runtime, "bridge.start.lock", "pid", "createdAt", lapses_after=_START_LOCK_SECONDS, app=app)
        yield PidFiles(runtime, "ui-server.json", "pid", app=app)


def _possible_homes(home: Home) -> list[Path]:
    """Return the home, or for files that are named one by one, each folder above them that may be a home."""
    if home.is_whole:
        return [home.path]
    above = (path for folder in home.named_folders for path in (folder, *folder.parents[:_DEEPEST_FILE]))
    return [path for path in dict.fromkeys(above) if os.path.isdir(path / RUNTIME)]


class CodeLark(App):
    def counts(self, home: Home) -> Mapping[str, int]:
        """Count the sessions and chats. A broken file is left out, since what it holds is unknown."""
        paths = {"session": home.locate("codelark.sessions"), "chat": home.locate("codelark.chats")}
        stores = {noun: read_document(path) for noun, path in paths.items() if path}
        return {noun: len(store.fields) for noun, store in stores.items() if not store.is_broken}

    def guards(self, home: Home) -> Iterable[Guard]:
        return tuple(home_guards(home))

    def demo_files(self, home: Path) -> Mapping[str, DemoFile]:
        from celestea_cli.apps.codelark.demo import demo_files

        return demo_files()
