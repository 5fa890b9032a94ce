"""Record imports in the registry: first as prepared operations, then as members with their mappings."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from celestea_cli.apps.reasonix.desktop.projects import Project
from celestea_cli.apps.reasonix.desktop.registry import Registry
from celestea_cli.apps.reasonix.desktop.registry_edits import RegistryEditor
from celestea_cli.apps.reasonix.digests import hash_of
from celestea_cli.apps.reasonix.legacy.sidecars import stem_of
from celestea_cli.apps.reasonix.migrations.claims import Part
from celestea_cli.apps.reasonix.migrations.examining import frozen_files
from celestea_cli.apps.reasonix.migrations.planner import Decision
from celestea_cli.apps.reasonix.migrations.sources import Outcome
from celestea_cli.formats.jsontext import cleaned


def prepare(editor: RegistryEditor, decision: Decision) -> str:
    """Promise the id before the session appears, so that the app finds it again after a crash. Gives its `cwd`."""
    workspace = editor.workspace_for(decision.claim.part.reading.root)
    if editor.has_lifecycles:
        operation = editor.table("pendingOperations").setdefault(decision.operation_id, {})
        operation |= {"id": decision.operation_id, "kind": "import", "phase": "prepared", "lifecycle": "active"}
        operation |= {
            "sessionIds": [decision.target],
            "workspaceId": workspace,
            "expectedGeneration": editor.generation - 1,
        }
        operation["mapping"] = _mapping(decision.claim.part, decision, workspace)
    return editor.root_of(workspace)


def commit(editor: RegistryEditor, registry: Registry, decisions: Iterable[Decision], projects: list[Project]) -> None:
    """A target that was adopted before is never attached again: the user may have archived or deleted it."""
    workspaces = {session: workspace.id for session, workspace in registry.members.items()}
    for decision in sorted(decisions, key=lambda it: it.outcome is not Outcome.IMPORTED):
        target, operations = decision.target, editor.table("pendingOperations") if editor.has_lifecycles else {}
        if decision.outcome is Outcome.IMPORTED:
            workspace = workspaces.setdefault(target, editor.workspace_for(decision.claim.part.reading.root))
            editor.attach(target, workspace)
            if decision.operation_id in operations:
                operations[decision.operation_id] |= {"phase": "committed", "resultGeneration": editor.generation}
        elif decision.outcome is Outcome.FAILED and decision.is_published:
            operations.pop(decision.operation_id, None)
        if decision.outcome is not Outcome.FAILED and editor.has_lifecycles and target in workspaces:
            for mapping in _mappings(decision, workspaces[target]):
                editor.table("sourceMappings").setdefault(mapping["sourceKey"], mapping)
            if decision.outcome is not Outcome.UNCHANGED:
                _present(editor.table("presentation").setdefault(target, {}), decision, projects)
                _rename_in_organization(editor.table("workspaces")[workspaces[target]], decision)


def _mappings(decision: Decision, workspace: str) -> Iterator[dict[str, Any]]:
    return (_mapping(part, decision, workspace) for part in (decision.claim.part, decision.claim.partner) if part)


def _mapping(part: Part, decision: Decision, workspace: str) -> dict[str, Any]:
    source = part.reading.source
    return {
        "retainedArtifacts": [
            str(path) for path in (frozen_files(source.path) if source.is_transcript else [source.path])
        ],
        "sourceKey": part.mapping_key + decision.suffix,
        "path": str(source.path),
        **({"headId": part.history.head} if part.history.head else {}),
        "format": "legacy" if source.is_transcript else "canonical",
        "fingerprint": part.reading.fingerprint,
        "sessionId": decision.target,
        "workspaceId": workspace,
    }


def _present(presentation: dict[str, Any], decision: Decision, projects: list[Project]) -> None:
    """A transcript's title and topic go to the session that holds its history, since no conversion keeps them."""
    part = decision.claim.part
    meta, order = part.reading.meta, presentation.setdefault("sortOrder", -1)
    if meta is None:
        return
    stem = stem_of(part.reading.source.path)
    plain = re.sub(r"[^\w-]", "_", stem).rstrip("_")
    topic = meta.text("topic_id") or f"legacy_{plain}_{hash_of(stem)[:12]}"
    presentation.setdefault("topicId", cleaned(topic))
    if title := meta.title or part.history.name:
        presentation["title"] = presentation.get("title") or cleaned(title)
    for project in projects if order == -1 else ():
        topics = list(dict.fromkeys([*project.pinned_topics, *project.topics]))
        if project.root == part.reading.root and topic in topics:
            presentation |= {
                "sortOrder": topics.index(topic),
                **({"pinned": True} if topic in project.pinned_topics else {}),
            }


def _rename_in_organization(workspace: dict[str, Any], decision: Decision) -> None:
    """So that a session keeps the place and group that the user gave its source."""
    old, new = f"source\0local\0{decision.claim.part.mapping_key}", f"ref\0local\0{decision.target}"

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {renamed(key): renamed(member) for key, member in value.items()}
        return [renamed(item) for item in value] if isinstance(value, list) else new if value == old else value

    if workspace.get("organization"):
        workspace["organization"] = renamed(workspace["organization"])
