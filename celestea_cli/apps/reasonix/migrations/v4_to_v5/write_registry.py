"""Record imports in the registry: first as prepared operations, then as members with their mappings."""

import os
import re
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from celestea_cli.apps.reasonix.formats.desktop.projects import Project
from celestea_cli.apps.reasonix.formats.desktop.registry import Registry
from celestea_cli.apps.reasonix.formats.desktop.registry_edits import RegistryEditor
from celestea_cli.apps.reasonix.formats.digests import hash_of
from celestea_cli.apps.reasonix.layout import stem_of
from celestea_cli.apps.reasonix.migrations.v4_to_v5.claims import ClaimPart
from celestea_cli.apps.reasonix.migrations.v4_to_v5.planner import Decision
from celestea_cli.apps.reasonix.migrations.v4_to_v5.read_source import frozen_files
from celestea_cli.apps.reasonix.migrations.v4_to_v5.sources import SourceOutcome
from celestea_cli.formats.jsontext import cleaned
from celestea_cli.formats.loose import objects_in, texts_in

_Places = dict[tuple[str | None, str], dict[str, Any]]
"""The place that the user gave each topic in the sidebar, by project root and topic."""


def prepare(editor: RegistryEditor, decision: Decision) -> str:
    """Record an import as prepared, so that the app finds its id after a crash, and return the session's `cwd`."""
    workspace = editor.workspace_for(decision.claim.part.facts.root)
    if editor.has_lifecycles:
        operation = editor.table("pendingOperations").setdefault(decision.operation_id, {})
        operation |= {"id": decision.operation_id, "kind": "import", "phase": "prepared", "lifecycle": "active"}
        operation |= {
            "sessionIds": [decision.target],
            "workspaceId": workspace,
            "expectedGeneration": editor.generation - 1,
        }
        operation["mapping"] = _object(operation, "mapping") | _mapping(decision.claim.part, decision, workspace)
        operation["presentation"] = _presented(_object(operation, "presentation"), decision.claim.part, {})
    return editor.root_of(workspace)


def commit(editor: RegistryEditor, registry: Registry, decisions: Iterable[Decision], projects: list[Project]) -> None:
    """Attach and map the new sessions. An older target is never attached again: the user may have put it away."""
    workspaces = {session: workspace.id for session, workspace in registry.members.items()}
    places, renames = _places(projects), dict[str, str]()
    for decision in sorted(decisions, key=lambda it: it.outcome is not SourceOutcome.IMPORTED):
        target = decision.target
        if decision.outcome is SourceOutcome.IMPORTED:
            workspaces.setdefault(target, editor.workspace_for(decision.claim.part.facts.root))
            editor.attach(target, workspaces[target])
        if not editor.has_lifecycles:
            continue
        _close_operations(editor, decision)
        if decision.outcome is SourceOutcome.FAILED or target not in workspaces:
            continue
        for part in decision.claim.parts:
            key = part.mapping_key + decision.suffix
            editor.table("sourceMappings").setdefault(key, _mapping(part, decision, workspaces[target]))
            renames[f"source\0local\0{key}"] = f"ref\0local\0{target}"
            if not part.history.head:
                renames[f"path\0{part.facts.source.path}"] = f"ref\0local\0{target}"
        meta = decision.claim.part.facts.meta
        has_lost_title = meta and meta.title and target not in registry.table("presentation")  # As after a rebuild.
        if decision.outcome is not SourceOutcome.UNCHANGED or has_lost_title:
            shown = editor.table("presentation")
            shown[target] = _presented(_object(shown, target), decision.claim.part, places)
    for workspace in editor.table("workspaces").values() if renames else ():
        _reorganize(workspace, renames)


def _close_operations(editor: RegistryEditor, decision: Decision) -> None:
    if decision.outcome is SourceOutcome.FAILED:
        void, finished = ([decision.operation_id] if decision.is_published else []), []
    else:
        void, finished = decision.void, list(decision.stranded)
        if decision.outcome is SourceOutcome.IMPORTED:
            finished.append(decision.operation_id)
    for name in void:
        editor.table("pendingOperations").pop(name, None)
    for operation in filter(None, (editor.table("pendingOperations").get(name) for name in finished)):
        target, workspace = texts_in(operation, "sessionIds")[0], str(operation.get("workspaceId"))
        is_known = workspace in editor.table("workspaces")
        editor.attach(target, workspace if is_known else editor.workspace_for(decision.claim.part.facts.root))
        operation.update(phase="committed", resultGeneration=editor.generation)
        if shown := _object(operation, "presentation"):
            editor.table("presentation").setdefault(target, dict(shown))
        mapping = _object(operation, "mapping")
        if all(mapping.get(key) and isinstance(mapping[key], str) for key in ("sourceKey", "sessionId", "fingerprint")):
            editor.table("sourceMappings").setdefault(mapping["sourceKey"], mapping)


def _mapping(part: ClaimPart, decision: Decision, workspace: str) -> dict[str, Any]:
    source = part.facts.source
    return {
        "retainedArtifacts": [
            str(path) for path in (frozen_files(source.path) if source.is_transcript else [source.path])
        ],
        "sourceKey": part.mapping_key + decision.suffix,
        "path": str(source.path),
        **({"headId": part.history.head} if part.history.head else {}),
        "format": "legacy" if source.is_transcript else "canonical",
        "fingerprint": part.facts.fingerprint,
        "sessionId": decision.target,
        "workspaceId": workspace,
    }


def _presented(earlier: dict[str, Any], part: ClaimPart, places: _Places) -> dict[str, Any]:
    """Return a session's sidebar entry with its transcript's title and topic, which no conversion keeps."""
    shown, meta = {"sortOrder": -1} | earlier, part.facts.meta
    if meta is None:
        return shown
    stem = stem_of(part.facts.source.path)
    plain = re.sub(r"[^\w-]", "_", stem).rstrip("_")
    topic = meta.text("topic_id") or f"legacy_{plain}_{hash_of(stem)[:12]}"
    shown.setdefault("topicId", cleaned(topic))
    if title := meta.title or part.history.name:
        shown["title"] = shown.get("title") or cleaned(title)
    return shown | (places.get((part.facts.root, topic), {}) if shown["sortOrder"] == -1 else {})


def _places(projects: list[Project]) -> _Places:
    places: _Places = {}
    for project in projects:
        root, pinned = project.root and os.path.normpath(project.root), set(project.pinned_topics)
        for order, topic in enumerate(dict.fromkeys([*project.pinned_topics, *project.topics])):
            places[root, topic] = {"sortOrder": order} | ({"pinned": True} if topic in pinned else {})
    return places


def _reorganize(workspace: dict[str, Any], renames: dict[str, str]) -> None:
    """Replace sources by their sessions in a sidebar's layout, so that each keeps its place and is listed once."""
    layout = _object(workspace, "organization")
    before, imported = deepcopy(layout), _object(layout, "imported")
    groups = [group for _, group in objects_in(layout, "groups")]
    for holder, key in [(layout, "order"), *((group, "members") for group in groups)]:
        if not renames.keys().isdisjoint(names := texts_in(holder, key)):
            # A session that the sidebar knows already stays where the user has put it.
            kept = (renames.get(name, name) for name in names if imported.get(renames.get(name, "")) is not True)
            holder[key] = list(dict.fromkeys(kept))
    for name in [name for name in imported if name in renames and imported[name] is True]:
        imported[renames[name]] = imported.pop(name)
    if layout != before:
        layout["revision"] = (layout["revision"] if type(layout.get("revision")) is int else 0) + 1
        ranks = {name: rank for rank, name in enumerate(texts_in(layout, "order"))}
        members = texts_in(workspace, "sessionIds")
        workspace["sessionIds"] = sorted(members, key=lambda it: ranks.get(f"ref\0local\0{it}", len(ranks)))


def _object(parent: dict[str, Any], key: str) -> dict[str, Any]:
    return parent[key] if isinstance(parent.get(key), dict) else {}
