"""The system prompt that Celestea assembles from its prompt files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.celestea.formats.prompts import (
    DEFAULT_ORDER,
    MAX_TEMPLATE_BYTES,
    PromptFile,
    global_prompts,
    placeholders,
    workspace_prompts,
)
from celestea_cli.apps.celestea.layout import META_NAME, Workspace, read_layout
from celestea_cli.common.words import quoted, suggestion
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.encoding import Encoding
from celestea_cli.formats.jsontext import JS_WHITESPACE
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import UsageError
from celestea_cli.model.sessions import Session, Skipped

BUILT_IN = (
    *("identity", "environment", "tool_access", "paths", "shell"),
    *("network", "delegation", "planning", "output", "context"),
)

_ORDER_STEP = 100
_VARIABLE = re.compile(r"\{\{.*?\}\}", re.DOTALL)


class PlacedSection(Struct, frozen=True):
    id: str
    order: int
    level: str
    """Where its text comes from: built-in, global, workspace or prompt."""
    template: str | None = None
    """None for a built-in text, which only the app has."""
    path: Path | None = None
    replaces: list[str] = []
    """The earlier levels that also gave it a text."""
    cut: Literal["partly", "wholly"] | None = None
    """What the size cap is sure to take of it. Built-in texts and variables, whose size is unknown, may cost more."""


class Applied(Struct, frozen=True):
    id: str
    named_by: str
    name: str | None
    path: Path | None
    """The file that defines it. None if neither does."""
    ignored_by_app: bool = False
    """It is global, and for a workspace the app looks only in that workspace's file, whatever its contract says."""


class Assembly(Struct, frozen=True):
    workspace: str | None
    session: str | None
    prompt: Applied | None
    sections: list[PlacedSection]
    skipped: list[Skipped]


def assemble(home: Home, workspace_name: str | None, session: Session | None) -> Assembly:
    """Assemble the system prompt's sections. With no workspace or session, only the global level applies."""
    skipped: list[Skipped] = []
    workspace = _workspace(home, workspace_name, session, skipped)
    shared = _as_read(global_prompts(home), skipped)
    own = _as_read(workspace_prompts(workspace), skipped) if workspace else PromptFile()
    meta = _usable(session.path / META_NAME, skipped) if session else None
    applied, overrides = choose_prompt(text_in(meta.fields, "prompt") if meta else None, own, shared)
    if applied and workspace and applied.path and own.find(applied.id) is None:
        applied = replace(applied, ignored_by_app=True)
    sections = place_sections(shared, own, overrides, applied.path if applied else None)
    return Assembly(workspace.name if workspace else None, session.id if session else None, applied, sections, skipped)


def place_sections(
    shared: PromptFile, own: PromptFile, overrides: dict[str, str], overrides_path: Path | None
) -> list[PlacedSection]:
    sections = {name: PlacedSection(name, n * _ORDER_STEP, "built-in") for n, name in enumerate(BUILT_IN, 1)}
    for level, file in (("global", shared), ("workspace", own)):
        for section in file.sections:
            _lay_over(sections, PlacedSection(section.id, section.order, level, section.template, file.path))
    for name, template in overrides.items():
        _lay_over(sections, PlacedSection(name, DEFAULT_ORDER, "prompt", template, overrides_path))
    return list(
        _capped(sorted(sections.values(), key=lambda it: (it.order, it.id.encode("utf-16-be", "surrogatepass"))))
    )


def _capped(sections: list[PlacedSection]) -> Iterator[PlacedSection]:
    start = 0
    for section in sections:
        size = least_size(section.template or "")
        if start >= MAX_TEMPLATE_BYTES and (size or section.template is None):
            yield replace(section, cut="wholly")
        else:
            yield replace(section, cut="partly") if size and start + size > MAX_TEMPLATE_BYTES else section
        start += size + len("\n\n") if size else 0


def least_size(template: str) -> int:
    """Return the bytes that a template takes in the prompt if all its variables are empty."""
    closed = template[: placeholders(template)[1]]
    return len(_VARIABLE.sub("", closed).strip(JS_WHITESPACE).encode(errors="surrogatepass"))


def choose_prompt(bound: str | None, own: PromptFile, shared: PromptFile) -> tuple[Applied | None, dict[str, str]]:
    """Return the prompt that applies, and its overrides. `bound` is the `prompt` of session.json."""
    prompt_id = bound or own.default_prompt or shared.default_prompt
    if not prompt_id:
        return None, {}
    named_by = "session" if bound else "workspace" if own.default_prompt else "global"
    for file in (own, shared):
        if prompt := file.find(prompt_id):
            return Applied(prompt_id, named_by, prompt.name, file.path), prompt.overrides
    return Applied(prompt_id, named_by, None, None), {}  # The app does not try the next level.


def _lay_over(sections: dict[str, PlacedSection], new: PlacedSection) -> None:
    """Add a section, or replace the one with its id. A known id keeps its place."""
    if old := sections.get(new.id):
        new = replace(new, order=old.order, replaces=[*old.replaces, old.level])
    if new.id:
        sections[new.id] = new


def _workspace(home: Home, typed: str | None, session: Session | None, skipped: list[Skipped]) -> Workspace | None:
    layout = home.once(read_layout)
    name = session.workspace if session and typed is None else typed
    if name is None:
        return None
    if not layout.knows_workspaces and (registry := home.locate("celestea.workspaces")):
        skipped.append(Skipped(registry, "it cannot be read, so prompt files inside projects cannot be found"))
    folder = Path(os.path.abspath(os.path.expanduser(name))) if name.strip() else None
    matches = (
        [known for known in layout.workspaces if known.name == name]
        or [known for known in layout.workspaces if folder and known.project == folder]
        or [known for known in layout.workspaces if known.name.casefold() == name.strip().casefold()]
    )
    if len({match.name for match in matches}) != 1:
        guess = (
            suggestion(name, (it.name for it in layout.workspaces)) or "; " + Command("workspaces ls") + " lists them"
        )
        raise UsageError(f"no workspace is {quoted(name)}" + guess)
    if session and session.workspace not in (None, matches[0].name):
        raise UsageError(f"the session {quoted(session.id)} is not in the workspace {quoted(name)}")
    return matches[0]


def _as_read(file: PromptFile, skipped: list[Skipped]) -> PromptFile:
    """Return the prompt file, or an empty one if the app would take it for empty."""
    return PromptFile(file.path) if file.path and _usable(file.path, skipped) is None else file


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
