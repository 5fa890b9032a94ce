"""Drop the free-form names of the first workspaces.json, and make `active_session` do without them."""

from celestea_cli.apps.base import Assessment, Migration
from celestea_cli.apps.celestea.layout import active_session, active_session_in_v2, basename, v1_names
from celestea_cli.apps.celestea.migrations.preconditions import Registry, open_registry
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.json_edits import JsonEditor
from celestea_cli.formats.loose import objects_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import Plan


def plan_workspaces_v2(home: Home) -> list[Plan]:
    registry = open_registry(home)
    document = registry.document
    if document.is_missing:
        return [Plan(notes=(f"{registry.path} does not exist; if Celestea keeps it elsewhere, add --data-dir",))]
    names = v1_names(document)
    if not names:
        return []
    if obstacle := _obstacle(registry):
        raise InputError(f"cannot convert {registry.path}: {obstacle}; correct that row in an editor first")
    editor = JsonEditor(document)
    rows = objects_in(document.fields, "workspaces")
    splices = [splice for row, _ in rows for splice in editor.remove(f"/workspaces/{row}", "name")]
    why = f"drop the old name from {counted(len(names), 'row')}"
    if (active := active_session_in_v2(document)) != active_session(document):
        splices.append(editor.replace("/active_session", active))
        why += ", and use the folder's name in active_session"
    notes = [f"the workspace {quoted(name)} goes by {quoted(key)} from now on" for _, name, key in names if name != key]
    return [Plan(registry.edit(splices, why), notes=tuple(notes))]


def _obstacle(registry: Registry) -> str | None:
    """Say why the names cannot go. Without them, only the last part of its path tells a workspace from others."""
    seen: dict[str, str] = {}
    for _, row in objects_in(registry.document.fields, "workspaces"):
        path = row.get("path")
        if not isinstance(path, str):
            continue
        key = basename(path)
        if key in ("", ".", ".."):
            return f"the path {quoted(path)} does not end in a folder's name"
        if key in seen:
            return f"{quoted(seen[key])} and {quoted(path)} have one folder name"
        seen[key] = path
    return None


def _assess(home: Home) -> Assessment:
    registry = open_registry(home)
    document = registry.document
    names = v1_names(document)
    if not names:
        return Assessment(False, "there is no workspaces.json" if document.is_missing else "no row has an old name")
    reason = f"old names remain in {counted(len(names), 'row')}"
    if obstacle := _obstacle(registry):
        reason += f", but {obstacle}"
    elif active_session_in_v2(document) != active_session(document):
        reason += ", and active_session uses one"
    return Assessment(True, reason)


WORKSPACES_V2 = Migration(
    "workspaces-v1-to-v2",
    _assess,
    plan_workspaces_v2,
    help="The first workspaces.json gave each workspace a free-form name, which active_session used. Celestea now "
    "knows a workspace only by its folder's name. This drops the old names and corrects active_session; all other "
    "bytes stay.\n\n"
    "Run it before the app starts, because the app's next save drops the names without correcting active_session.",
    nothing="Nothing to convert: no workspace has an old name.",
)
