"""Reasonix's adapter. Its parts are imported on use, so that each command loads only what it needs."""

from collections.abc import Mapping

from celestea_cli.apps.base import App
from celestea_cli.apps.reasonix.layout import read_layout
from celestea_cli.manifest.discovery import Places
from celestea_cli.manifest.home import Home


class Reasonix(App):
    def places(self, home: Home) -> Places:
        layout = home.once(read_layout)
        return {
            "base": [base.path for base in layout.bases],
            "store": [*layout.v5, *(store.path for store in layout.stores), *layout.unreadable],
        }

    def counts(self, home: Home) -> Mapping[str, int]:
        layout = home.once(read_layout)
        return {"session": len(layout.v5) + len(layout.stores) + len(layout.transcripts)}
