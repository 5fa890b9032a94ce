"""CodeLark's adapter."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from celestea_cli.apps.base import App, DemoFile
from celestea_cli.apps.codelark.guards import home_guards
from celestea_cli.common.folders import Unreadable
from celestea_cli.formats.documents import read_document
from celestea_cli.manifest.home import Home
from celestea_cli.model.disk import Area
from celestea_cli.model.guards import Guard


class CodeLark(App):
    def counts(self, home: Home) -> Mapping[str, int]:
        """Count the sessions and chats. A broken file is left out, since what it holds is unknown."""
        paths = {"session": home.locate("codelark.sessions"), "chat": home.locate("codelark.chats")}
        stores = {noun: read_document(path) for noun, path in paths.items() if path}
        return {noun: len(store.fields) for noun, store in stores.items() if not store.is_broken}

    def guards(self, home: Home) -> Iterable[Guard]:
        return tuple(home_guards(home))

    def areas(self, home: Home, unreadable: Unreadable) -> Iterable[Area]:
        from celestea_cli.apps.codelark.sessions.discovery import find_sessions
        from celestea_cli.apps.codelark.sessions.source import SESSION_SOURCE

        for it in home.once(find_sessions)[0]:
            for file in SESSION_SOURCE.plain_files(home, it):
                yield Area(file, "sessions", it.workspace, it.id, folder=file.parent, owner=it.path)

    def demo_files(self, home: Path) -> Mapping[str, DemoFile]:
        from celestea_cli.apps.codelark.demo import demo_files

        return demo_files()
