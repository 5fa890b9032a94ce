"""Read the workspace registry, of any of its three versions, however little of it is valid."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.paths import usable_path
from celestea_cli.apps.reasonix.layout import registry_path
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.loose import objects_by_key, text_in, texts_in
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import Home
from celestea_cli.model.stamp import Stamp

NEWEST_VERSION = 3
GLOBAL = "global"


class Workspace(Struct, frozen=True):
    id: str
    root: str
    title: str
    session_ids: list[str]
    visible: bool


class Registry(Struct, frozen=True):
    path: Path
    stamp: Stamp | None
    """The file's stamp, taken before it was read."""
    document: Document
    workspaces: dict[str, Workspace]
    members: dict[str, Workspace]
    """By session id."""
    lifecycles: dict[str, str]
    """`active`, `archived` or `deleted`, by session id."""

    @property
    def version(self) -> int:
        version = self.document.fields.get("version")
        return version if type(version) is int else 0

    def is_deleted(self, session_id: str) -> bool:
        return self.lifecycles.get(session_id) == "deleted"

    def table(self, key: str) -> dict[str, dict[str, Any]]:
        """Return one of the registry's maps of objects, such as `sourceMappings`."""
        return objects_by_key(self.document.fields.get(key))


def read_registry(home: Home) -> Registry:
    """Read the workspace registry; a missing one is empty. Call it as `home.once(read_registry)`."""
    path = registry_path(home)
    return parse_registry(path, stamp_if_reachable(path), read_document(path))


def parse_registry(path: Path, stamp: Stamp | None, document: Document) -> Registry:
    fields = document.fields
    workspaces = {}
    for key, row in objects_by_key(fields.get("workspaces")).items():
        root, is_visible = usable_path(row.get("root")) or "", row.get("visible") is True
        workspaces[key] = Workspace(key, root, text_in(row, "title"), texts_in(row, "sessionIds"), is_visible)
    members = {session: workspace for workspace in reversed(workspaces.values()) for session in workspace.session_ids}
    lifecycles = dict.fromkeys(members, "active") | dict.fromkeys(texts_in(fields, "archivedSessionIds"), "archived")
    for session, state in objects_by_key(fields.get("sessionStates")).items():
        if isinstance(state.get("lifecycle"), str):
            lifecycles[session] = state["lifecycle"]
    return Registry(path, stamp, document, workspaces, members, lifecycles)
