"""Celestea's prompt files and templates, as it reads them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from celestea_cli.apps.celestea.layout import Workspace
from celestea_cli.formats.documents import Document, read_document
from celestea_cli.formats.jsontext import JS_WHITESPACE, pointer_to
from celestea_cli.formats.loose import is_number, objects_in, text_in
from celestea_cli.manifest.home import Home

MAX_TEMPLATE_BYTES = 8192
DEFAULT_ORDER = 2000
VARIABLES = (
    *("model", "provider", "base_url", "workspace", "workspace_dir", "session", "tools", "date"),
    *("context_window", "max_output_tokens"),
    *("studio_repo", "studio_frontend_dir", "studio_static_root", "studio_service", "studio_bind", "studio_site"),
)

_PROMPT_ID = re.compile(r"[A-Za-z0-9._-]{1,128}")


class Section(Struct, frozen=True):
    id: str
    """The app drops a section whose id is empty."""
    template: str
    order: int
    pointer: str


class Prompt(Struct, frozen=True):
    id: str
    name: str
    overrides: dict[str, str]
    """Templates by section id."""
    pointer: str
    is_default: bool = False


class PromptFile(Struct, frozen=True):
    path: Path | None = None
    sections: list[Section] = []
    prompts: list[Prompt] = []
    default_prompt: str | None = None
    is_known: bool = True
    """False if it is broken or out of reach, so that its being empty proves nothing."""

    def find(self, prompt_id: str) -> Prompt | None:
        return next((prompt for prompt in self.prompts if prompt.id == prompt_id), None)

    def lacks(self, prompt_id: str) -> bool:
        return self.is_known and self.find(prompt_id) is None

    def templates(self) -> Iterator[tuple[str, str]]:
        """Yield the pointer and text of each template that the app can use."""
        for section in self.sections:
            if section.id:
                yield f"{section.pointer}/template", section.template
        for prompt in self.prompts:
            for section_id, template in prompt.overrides.items():
                yield prompt.pointer + pointer_to(["section_overrides", section_id]), template


def parse_prompts(document: Document, path: Path) -> PromptFile:
    fields = document.fields
    sections = [
        _section(row, f"/sections/{index}")
        for index, row in objects_in(fields, "sections")
        if isinstance(row.get("id"), str) and isinstance(row.get("template"), str)
    ]
    prompts = [
        _prompt(row, f"/prompts/{index}")
        for index, row in objects_in(fields, "prompts")
        if _PROMPT_ID.fullmatch(text_in(row, "id"))
    ]
    is_known = document.is_missing or (isinstance(document.value, dict) and isinstance(fields.get("prompts", []), list))
    return PromptFile(path, sections, prompts, text_in(fields, "default_prompt") or None, is_known)


def global_prompts(home: Home) -> PromptFile:
    path = home.locate("celestea.prompts")
    return parse_prompts(read_document(path), path) if path else PromptFile()


def workspace_prompts(workspace: Workspace) -> PromptFile:
    """Read the first of a workspace's prompt files that exists, even if it is broken."""
    for path in workspace.prompt_files().values():
        document = read_document(path)
        if not document.is_missing:
            return parse_prompts(document, path)
    # A project that is unregistered or out of reach may hold one.
    return PromptFile(is_known=workspace.project is not None and os.path.isdir(workspace.project))


def placeholders(template: str) -> tuple[list[str], int | None]:
    """Return the variables' names, and where a `{{` is never closed. The app drops the template from there on."""
    names: list[str] = []
    end = 0
    while (start := template.find("{{", end)) >= 0:
        end = template.find("}}", start + 2)
        if end < 0:
            return names, start
        names.append(template[start + 2 : end].strip(JS_WHITESPACE))
    return names, None


def _section(row: dict[str, Any], pointer: str) -> Section:
    order = int(row["order"]) if is_number(row.get("order")) else DEFAULT_ORDER
    return Section(row["id"], row["template"], order, pointer)


def _prompt(row: dict[str, Any], pointer: str) -> Prompt:
    given = row.get("section_overrides")
    overrides = {key: text for key, text in given.items() if isinstance(text, str)} if isinstance(given, dict) else {}
    return Prompt(row["id"], text_in(row, "name") or row["id"], overrides, pointer, row.get("is_default") is True)
