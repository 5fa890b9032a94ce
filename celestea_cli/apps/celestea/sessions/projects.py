"""Find where an unregistered workspace's project was, and plan to register it again."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.celestea.formats.worker_table import read_table
from celestea_cli.apps.celestea.layout import REGISTRY_NAME, basename, read_layout, registered_paths
from celestea_cli.common.words import quoted
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.json_edits import JsonEditor, encode
from celestea_cli.manifest.home import Home
from celestea_cli.model.plan import Edit, Plan, Splice, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.store.backups import copies_of


def recorded_projects(home: Home) -> dict[str, str]:
    """Return project paths by workspace name, where the app's files name exactly one and it is still a folder."""
    registry = home.locate("celestea.workspaces")
    unsaved = registered_paths(read_document(registry.with_name(f"{registry.name}.tmp"))) if registry else []
    saved = (registered_paths(read_document(copy / REGISTRY_NAME)) for copy in copies_of(home))
    unsaved += next(filter(None, saved), [])  # A backup that was made after the loss lists nothing.
    paths: dict[str, set[str]] = defaultdict(set)
    for path in (*(path for _, path in unsaved), *_in_worker_table(home)):
        if os.path.isabs(path):
            paths[basename(path)].add(path.rstrip("/"))
    return {name: path for name, (path, *rivals) in paths.items() if not rivals and os.path.isdir(path)}


def _in_worker_table(home: Home) -> Iterator[str]:
    table = home.locate("celestea.worker-registry")
    try:
        lines = read_table(table).lines if table else []
    except OSError:
        return
    for tokens in (line.worker.tokens() for line in lines if line.worker):
        keys = list(tokens)
        # What follows `brief` may be the user's own words.
        own = keys[: keys.index("brief")] if "brief" in tokens else keys
        yield from (tokens[key] for key in own if key in ("workspace", "ws"))


def registration(home: Home, projects: Sequence[str], stamp_of: Callable[[Path], Stamp | None] = Stamp.of) -> Plan:
    layout, path = home.once(read_layout), home.locate("celestea.workspaces")
    if path is None or not projects:
        return Plan()
    rows, why = [{"path": project} for project in projects], f"register {', '.join(map(quoted, projects))}"
    if layout.registry.is_missing or (stamp := stamp_of(path)) is None:
        return Plan((Write(path, None, encode({"workspaces": rows, "active_session": None}, indent=2), why=why),))
    return Plan((Edit(path, stamp, (_with_rows(layout.registry, rows),), why=why),))


def _with_rows(registry: Document, rows: list[dict[str, str]]) -> Splice:
    editor = JsonEditor(registry)
    if "workspaces" not in registry.fields:
        return editor.add("", rows, "workspaces")
    if not registry.fields["workspaces"]:
        return editor.replace("/workspaces", rows)
    additions = [editor.add("/workspaces", row) for row in rows]
    return replace(additions[0], new=b"".join(addition.new for addition in additions))
