"""How Celestea puts a system prompt together: the built-in sections, then each level over the one before."""

import os
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.celestea.layout import Workspace, read_layout
from celestea_cli.apps.celestea.prompts import (
    DEFAULT_ORDER,
    Choice,
    PromptFile,
    choose_prompt,
    global_prompts,
    workspace_prompts,
)
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.encoding import Encoding
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import UsageError
from celestea_cli.model.sessions import Session
from celestea_cli.model.skipped import Skipped
from celestea_cli.model.words import quoted, suggestion

BUILT_IN = (
    *("identity", "environment", "tool_access", "paths", "shell"),
    *("network", "delegation", "planning", "output", "context"),
)
_ORDER_STEP = 100


class PlacedSection(Struct, frozen=True):
    id: str
    order: float
    level: str
    """Where its text comes from: built-in, global, workspace or prompt."""
    template: str | None = None
    """None for a built-in text, which only the app has."""
    path: Path | None = None
    replaces: list[str] = []
    """The earlier levels that also gave it a text."""


class Applied(Struct, frozen=True):
    id: str
    named_by: str
    name: str | None
    path: Path | None
    """The file that defines it. None if neither does."""


class Assembly(Struct, frozen=True):
    workspace: str | None
    session: str | None
    prompt: Applied | None
    sections: list[PlacedSection]
    skipped: list[Skipped]


def assemble(home: Home, workspace_name: str | None, session: Session | None) -> Assembly:
    """With neither a workspace nor a session, only the global level applies."""
    skipped: list[Skipped] = []
    workspace = _workspace(home, workspace_name, session, skipped)
    shared = _as_read(global_prompts(home), skipped)
    own = _as_read(workspace_prompts(workspace), skipped) if workspace else PromptFile()
    choice = choose_prompt(_bound_prompt(session, skipped) if session else None, own, shared)
    applied = _applied(choice, own, shared) if choice else None

    sections = {name: PlacedSection(name, n * _ORDER_STEP, "built-in") for n, name in enumerate(BUILT_IN, 1)}
    for level, file in (("global", shared), ("workspace", own)):
        for section in file.sections:
            _lay_over(sections, PlacedSection(section.id, section.order, level, section.template, file.path))
    if choice and choice.prompt and applied:
        for name, template in choice.prompt.overrides.items():
            _lay_over(sections, PlacedSection(name, DEFAULT_ORDER, "prompt", template, applied.path))
    ordered = sorted(sections.values(), key=lambda it: (it.order, it.id.encode("utf-16-be", "surrogatepass")))
    return Assembly(workspace.name if workspace else None, session.id if session else None, applied, ordered, skipped)


def _lay_over(sections: dict[str, PlacedSection], new: PlacedSection) -> None:
    """A known id keeps its place."""
    if old := sections.get(new.id):
        new = PlacedSection(new.id, old.order, new.level, new.template, new.path, [*old.replaces, old.level])
    if new.id:
        sections[new.id] = new


def _applied(choice: Choice, own: PromptFile, shared: PromptFile) -> Applied:
    if choice.prompt is None:
        return Applied(choice.id, choice.named_by, None, None)
    return Applied(choice.id, choice.named_by, choice.prompt.name, (own if own.find(choice.id) else shared).path)


def _workspace(home: Home, typed: str | None, session: Session | None, skipped: list[Skipped]) -> Workspace | None:
    layout = home.once(read_layout)
    name = typed if typed is not None else session.workspace if session else None
    if name is None:
        return None
    if not layout.knows_workspaces and (registry := home.locate("celestea.workspaces")):
        skipped.append(Skipped(registry, "it cannot be read, so prompt files inside projects cannot be found"))
    folder = Path(os.path.abspath(os.path.expanduser(name))) if name.strip() else None
    found = (
        [it for it in layout.workspaces if it.name == name]
        or [it for it in layout.workspaces if folder and it.project == folder]
        or [it for it in layout.workspaces if it.name.casefold() == name.strip().casefold()]
    )
    if len({it.name for it in found}) != 1:
        guess = suggestion(name, (it.name for it in layout.workspaces)) or "; `celestea workspaces ls` lists them"
        raise UsageError(f"no workspace is {quoted(name)}{guess}")
    if session and session.workspace not in (None, found[0].name):
        raise UsageError(f"the session {quoted(session.id)} is not in the workspace {quoted(name)}")
    return found[0]


def _as_read(file: PromptFile, skipped: list[Skipped]) -> PromptFile:
    """Empty, if the app would take it so."""
    return PromptFile(file.path) if file.path and _usable(file.path, skipped) is None else file


def _bound_prompt(session: Session, skipped: list[Skipped]) -> str | None:
    document = _usable(session.path / "session.json", skipped)
    return text_in(document.fields, "prompt") if document else None


def _usable(path: Path, skipped: list[Skipped]) -> Document | None:
    document = read_document(path)
    if document.is_missing:
        return document
    if document.fault:
        reason = str(document.fault)
    elif document.encoding is not Encoding.UTF8:
        reason = "it is not saved as UTF-8 without a BOM"
    elif not isinstance(document.value, dict):
        reason = "it is not a JSON object"
    else:
        return document
    skipped.append(Skipped(path, f"{reason}; Celestea reads it as empty"))
    return None
