"""The projects and the saved tabs of the Desktop app. They only help to find things, so a broken file says nothing."""

import os
from pathlib import Path
from typing import Any

from msgspec import Struct

from celestea_cli.formats.documents import read_document
from celestea_cli.formats.jsontext import SURROGATE
from celestea_cli.formats.key_case import lowered
from celestea_cli.formats.loose import objects_in, text_in, texts_in
from celestea_cli.manifest.home import Home


class Project(Struct, frozen=True):
    root: str | None
    """None for the global workspace."""
    title: str
    topics: list[str]
    pinned_topics: list[str]


class Tab(Struct, frozen=True):
    root: str | None
    """None for a global tab."""
    transcript: Path | None


def read_projects(home: Home) -> list[Project]:
    """The global workspace first."""
    fields = lowered(read_document(home.root("home") / "desktop-projects.json").fields)
    topics = [texts_in(fields, key) for key in ("globaltopics", "globalpinnedtopics")]
    return [Project(None, text_in(fields, "globaltitle").strip(), *topics)] + [
        Project(root, text_in(row, "title").strip(), texts_in(row, "topics"), texts_in(row, "pinnedtopics"))
        for row in _rows(fields, "projects")
        if (root := usable_path(row.get("root")))
    ]


def read_tabs(home: Home) -> list[Tab]:
    tabs = []
    for row in _rows(lowered(read_document(home.root("home") / "desktop-tabs.json").fields), "tabs"):
        root = usable_path(row.get("workspaceroot")) if row.get("scope") == "project" else None
        transcript = usable_path(row.get("sessionpath"))
        tabs.append(Tab(root, Path(os.path.normpath(transcript)) if transcript and os.path.isabs(transcript) else None))
    return tabs


def usable_path(value: Any) -> str | None:
    text = value.strip() if isinstance(value, str) else ""
    return text if text and "\0" not in text and not SURROGATE.search(text) else None


def _rows(fields: dict[str, Any], key: str) -> list[dict[str, Any]]:
    return [lowered(row) for _, row in objects_in(fields, key)]
