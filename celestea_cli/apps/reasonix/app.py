"""Reasonix's adapter. Its parts are imported on use, so that each command loads only what it needs."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from celestea_cli.apps.base import App, DemoFile, Relinker
from celestea_cli.apps.reasonix.layout import TRANSCRIPTS, is_framed
from celestea_cli.common.folders import Unreadable
from celestea_cli.manifest.discovery import Places
from celestea_cli.manifest.home import Home
from celestea_cli.model.disk import Area, Clutter
from celestea_cli.model.findings import Finding
from celestea_cli.model.guards import Flock, Guard

if TYPE_CHECKING:
    from celestea_cli.costs.summary import CostSource


class Reasonix(App):
    def places(self, home: Home) -> Places:
        from celestea_cli.apps.reasonix.formats.folders import Place, read_layout

        layout = home.once(read_layout)
        return {
            "base": [base.path for base in layout.bases],
            "tab": sorted({it.path.parent for it in layout.transcripts if it.path.parent.name != TRANSCRIPTS}),
            "aside": sorted({it.path.parent for it in layout.asides.values() if it.place is not Place.CACHE}),
            "store": [*layout.folders, *layout.unreadable],
            **self.settings_places(home),
        }

    def settings_places(self, home: Home) -> Places:
        from celestea_cli.apps.reasonix.formats.desktop.projects import project_folders

        return {"project": home.once(project_folders)}

    def outlying(self, home: Home) -> Mapping[Path, str]:
        from celestea_cli.apps.reasonix.formats.folders import outlying_sessions

        return outlying_sessions(home)

    def stand_in(self, home: Home, file: Path) -> Finding | None:
        from celestea_cli.apps.reasonix.checks.copies import superseded_note

        return superseded_note(home, file)

    def file_guards(self, path: Path) -> list[Flock]:
        from celestea_cli.apps.reasonix.guards import session_locks

        return session_locks(path)

    def counts(self, home: Home) -> Mapping[str, int]:
        from celestea_cli.apps.reasonix.formats.folders import read_layout

        layout = home.once(read_layout)
        return {"session": len(layout.v5) + len(layout.stores) + len(layout.transcripts)}

    def guards(self, home: Home) -> Iterable[Guard]:
        from celestea_cli.apps.reasonix.guards import desktop_locks

        return desktop_locks(home)

    def unpacked(self, path: Path, wanted: Iterable[bytes]) -> Iterator[bytes] | None:
        if not is_framed(path) and path.suffix not in (".bolt", ".original"):  # The journal's copies have no names.
            return None
        from celestea_cli.apps.reasonix.formats.packed import unpacked

        return unpacked(path, wanted)

    def unmatched_projects(self, home: Home) -> list[Path]:
        from celestea_cli.apps.reasonix.formats.project_roots import unmatched_projects

        return unmatched_projects(home)

    def areas(self, home: Home, unreadable: Unreadable) -> Iterable[Area]:
        from celestea_cli.apps.reasonix.disk import areas

        return areas(home, unreadable)

    def clutter(self, home: Home, before: float) -> Iterable[Clutter]:
        from celestea_cli.apps.reasonix.disk import clutter

        return clutter(home, before)

    def cost_source(self) -> "CostSource[Any]":
        from celestea_cli.apps.reasonix.usage import ReasonixCosts

        return ReasonixCosts()

    def relinker(self) -> Relinker:
        from celestea_cli.apps.reasonix.migrations.relink import plan_relink

        return plan_relink

    def demo_files(self, home: Path) -> Mapping[str, DemoFile]:
        from celestea_cli.apps.reasonix.demo import demo_files

        return demo_files(home)
