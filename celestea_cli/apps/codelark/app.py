"""CodeLark's adapter."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from celestea_cli.apps.base import App, DemoFile
from celestea_cli.apps.codelark.layout import RUNTIME
from celestea_cli.formats.documents import read_document
from celestea_cli.manifest.home import Home
from celestea_cli.model.guards import Guard, PidFiles

_START_LOCK_SECONDS = 30
_DEEPEST_FILE = 3  # As in backups/config-migrations/v1.


class CodeLark(App):
    def counts(self, home: Home) -> Mapping[str, int]:
        """Count the sessions and chats. A broken file is left out, since what it holds is unknown."""
        paths = {"session": home.locate("codelark.sessions"), "chat": home.locate("codelark.chats")}
        stores = {noun: read_document(path) for noun, path in paths.items() if path}
        return {noun: len(store.fields) for noun, store in stores.items() if not store.is_broken}

    def guards(self, home: Home) -> Iterable[Guard]:
        """Guard each file in which the bridge, its launcher or its web UI names a pid.

        CodeLark locks none of its data, and a `running` flag can be wrong either way, so it is ignored.
        """
        app = home.app.name
        if home.is_whole:
            homes = [home.path]
        else:  # Any folder above a file that was named may be a home.
            above = (path for folder in home.named_folders for path in (folder, *folder.parents[:_DEEPEST_FILE]))
            homes = [path for path in dict.fromkeys(above) if os.path.isdir(path / RUNTIME)]
        guards: list[Guard] = []
        for runtime in (folder / RUNTIME for folder in homes):
            guards += (
                PidFiles(runtime, "bridge.instance.lock", "pid", app=app),
                PidFiles(runtime, "bridge.pid", app=app),
                PidFiles(runtime, "status.json", "pid", app=app),
                PidFiles(runtime, "bridge.start.lock", "pid", "createdAt", lapses_after=_START_LOCK_SECONDS, app=app),
                PidFiles(runtime, "ui-server.json", "pid", app=app),
            )
        return tuple(guards)

    def demo_files(self, home: Path) -> Mapping[str, DemoFile]:
        from celestea_cli.apps.codelark.demo import demo_files

        return demo_files()
