"""Change the registry as the app does: under its lock, keeping unknown keys, and counting generations."""

import time
from pathlib import Path
from typing import Any, TypeVar, cast

from celestea_cli.apps.reasonix.formats.desktop.projects import read_projects
from celestea_cli.apps.reasonix.formats.desktop.registry import GLOBAL, NEWEST_VERSION, Registry
from celestea_cli.apps.reasonix.formats.digests import hash_of
from celestea_cli.apps.reasonix.formats.paths import file_key, folder_name, is_same_folder, root_key, usable_path
from celestea_cli.apps.reasonix.formats.stores.new_store import go_time
from celestea_cli.apps.reasonix.layout import global_root
from celestea_cli.formats.json_edits import encode
from celestea_cli.formats.jsontext import parse
from celestea_cli.manifest.home import Home
from celestea_cli.model.guards import Flock
from celestea_cli.model.plan import Plan, Write
from celestea_cli.model.stamp import Stamp

T = TypeVar("T")

PRIVATE_FOLDER = 0o700


def lock_of(path: Path) -> Flock:
    """Return the lock of the registry or of the ledger."""
    return Flock(path.with_name(f"{path.name}.lock"), app="Reasonix")


def rewrite(path: Path, stamp: Stamp | None, text: bytes, why: str) -> Plan:
    write = Write(path, stamp, text + b"\n", None if stamp else 0o600, why=why)
    return Plan((write,), (lock_of(path),), folder_mode=PRIVATE_FOLDER)


class RegistryEditor:
    """A change to the registry. It keeps its version, version 1 gets only members, and a broken one starts afresh."""

    def __init__(self, home: Home, registry: Registry) -> None:
        self._home = home
        self._registry = registry
        self._now = go_time(int(time.time()))
        self._ids: dict[str | None, str] = {}
        self._members = set(registry.members if registry.version else ())
        self.fields: dict[str, Any] = parse(registry.document.data) if registry.version else _empty()
        self.generation: int = (self.fields.get("generation") or 0) + 1
        """The generation that the changed registry will have."""
        self.has_lifecycles: bool = self.fields["version"] > 1

    def table(self, key: str) -> dict[str, dict[str, Any]]:
        """Return one of the registry's maps, to change. It is created if need be."""
        return self._holder(self.fields, key, {})

    def workspace_for(self, root: str | None) -> str:
        """Return the id of a project's workspace, or with None of the global one. It is created if need be."""
        if root not in self._ids:
            key = self._ids[root] = self._workspace_id(root)
            if key not in self.table("workspaces"):
                self.table("workspaces")[key] = self._new_workspace(key, root)
            if key not in (order := self._holder(self.fields, "workspaceIds", list[str]())):
                order.append(key)
        return self._ids[root]

    def root_of(self, workspace_id: str) -> str:
        return str(self.table("workspaces")[workspace_id].get("root") or global_root(self._home))

    def attach(self, session_id: str, workspace_id: str) -> None:
        """Add a session to a workspace. One that is already a member stays where, and as, it is."""
        if session_id not in self._members:
            self._members.add(session_id)
            workspace = self.table("workspaces")[workspace_id]
            self._holder(workspace, "sessionIds", list[str]()).append(session_id)
            workspace.update(visible=True, updatedAt=self._now)
        self.ensure_state(session_id)

    def ensure_state(self, session_id: str) -> None:
        if self.has_lifecycles:
            lifecycle = "archived" if self._registry.lifecycles.get(session_id) == "archived" else "active"
            self.table("sessionStates").setdefault(session_id, {"lifecycle": lifecycle, "generation": self.generation})

    def activate(self, session_id: str) -> None:
        """Take a session out of the archive."""
        if session_id in (archived := self.fields.get("archivedSessionIds") or []):
            archived.remove(session_id)
        if self.has_lifecycles and (state := self.table("sessionStates")[session_id])["lifecycle"] == "archived":
            state.update(lifecycle="active", generation=self.generation)
            state.pop("archivedAt", None)

    def plan(self, why: str) -> Plan:
        """Return the plan that writes the registry, which is empty if nothing differs."""
        registry = self._registry
        if self.fields == (registry.document.value if not registry.document.is_missing else _empty()):
            return Plan()
        fields = self.fields | {"generation": self.generation, "initialized": True}
        return rewrite(registry.path, registry.stamp, encode(fields), why)

    def _workspace_id(self, root: str | None) -> str:
        if root is None or is_same_folder(root, str(global_root(self._home))):
            return GLOBAL
        rows = self.table("workspaces")
        same = [key for key, row in rows.items() if (own := usable_path(row.get("root"))) and is_same_folder(own, root)]
        if same:
            return min(same, key=lambda key: (key != GLOBAL, str(rows[key].get("createdAt"))))
        usual = f"project-{hash_of(root_key(root, git_step=True))[:24]}"
        if usual not in rows:
            return usual
        return f"project-v2-{hash_of('reasonix-workspace-pathidentity-v2', file_key(root))[:24]}"

    def _new_workspace(self, key: str, root: str | None) -> dict[str, Any]:
        root = None if key == GLOBAL else root
        title = next((project.title for project in read_projects(self._home) if project.root == root), "")
        return {
            "id": key,
            "root": root or str(global_root(self._home)),
            "title": title or (folder_name(root) if root else "Global"),
            "sessionIds": [],
            "visible": True,
            "createdAt": self._now,
            "updatedAt": self._now,
        }

    @staticmethod
    def _holder(parent: dict[str, Any], key: str, empty: T) -> T:
        if parent.get(key) is None:  # Go writes null for an empty list or map.
            parent[key] = empty
        return cast(T, parent[key])


def _empty() -> dict[str, Any]:
    tables = (
        "pendingCreates",
        "sessionStates",
        "sourceMappings",
        "pendingOperations",
        "recoveryEntries",
        "presentation",
    )
    head = {"version": NEWEST_VERSION, "generation": 0, "initialized": True, "workspaceIds": [], "workspaces": {}}
    return {**head, "archivedSessionIds": [], **{key: {} for key in tables}}
