"""What every migration starts from: a workspaces.json that can be trusted, and the app's guards."""

from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.base import adapter_of
from celestea_cli.apps.celestea.layout import Layout, read_layout
from celestea_cli.formats.documents import Document
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import InputError
from celestea_cli.model.guards import Guard
from celestea_cli.model.plan import Edit, Splice
from celestea_cli.model.stamp import Stamp


class Registry(Struct, frozen=True):
    path: Path
    stamp: Stamp | None
    layout: Layout

    @property
    def document(self) -> Document:
        return self.layout.registry

    def edit(self, splices: list[Splice], why: str) -> tuple[Edit, ...]:
        return (Edit(self.path, self.stamp, tuple(sorted(splices)), why=why),) if splices and self.stamp else ()


def open_registry(home: Home) -> Registry:
    """A missing file lists no workspace. A broken one raises, since it may list any."""
    path = home.locate("celestea.workspaces") or home.root("data") / "workspaces.json"
    stamp = Stamp.of(path)
    layout = read_layout(home)  # Afresh, so that it is no older than the stamp.
    if not layout.knows_workspaces:
        fault = layout.registry.fault or "it holds no list of workspaces"
        raise InputError(f"cannot use {path}: {fault}; run `celestea doctor`")
    return Registry(path, stamp, layout)


def guards_of(home: Home) -> tuple[Guard, ...]:
    return tuple(adapter_of(home.app).guards(home))
