"""Celestea's adapter. Its parts are imported on use, so that each command loads only what it needs."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from celestea_cli.apps.base import App, DemoFile, Relinker
from celestea_cli.apps.celestea.layout import outlying_data, read_layout
from celestea_cli.common.folders import Unreadable
from celestea_cli.manifest.discovery import Places
from celestea_cli.manifest.home import Home
from celestea_cli.model.disk import Area, Clutter
from celestea_cli.model.guards import Guard

if TYPE_CHECKING:
    from celestea_cli.costs.summary import CostSource


class Celestea(App):
    def places(self, home: Home) -> Places:
        layout = home.once(read_layout)
        return {
            "project": [it.older for it in layout.workspaces if it.older],
            "session": [*layout.sessions, *layout.unreadable],
        }

    def counts(self, home: Home) -> Mapping[str, int]:
        layout = home.once(read_layout)
        return {"workspace": len(layout.workspaces), "session": len(layout.sessions)}

    def guards(self, home: Home) -> Iterable[Guard]:
        from celestea_cli.apps.celestea.guards import home_guards

        return tuple(home_guards(home))

    def outlying(self, home: Home) -> Mapping[Path, str]:
        return outlying_data(home)

    def cost_source(self) -> "CostSource[Any]":
        from celestea_cli.apps.celestea.ledger.source import CelesteaCosts

        return CelesteaCosts()

    def areas(self, home: Home, unreadable: Unreadable) -> Iterable[Area]:
        from celestea_cli.apps.celestea.disk import areas

        return areas(home, unreadable)

    def clutter(self, home: Home, before: float) -> Iterable[Clutter]:
        from celestea_cli.apps.celestea.disk import clutter

        return clutter(home, before)

    def relinker(self) -> Relinker:
        from celestea_cli.apps.celestea.migrations.relink import plan_relink

        return plan_relink

    def demo_files(self, home: Path) -> Mapping[str, DemoFile]:
        from celestea_cli.apps.celestea.demo import demo_files

        return demo_files(home)
