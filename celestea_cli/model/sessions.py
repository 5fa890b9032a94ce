"""A session and its transcript, in the terms that all apps share."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

from msgspec import Struct


class Skipped(Struct, frozen=True):
    path: Path
    reason: str
    line: int | None = None
    offset: int | None = None


def unmeasured(unreadable: Mapping[Path, str]) -> list[Skipped]:
    return [Skipped(path, f"it cannot be read ({why}), so its size is left out") for path, why in unreadable.items()]


class Status(StrEnum):
    ACTIVE = "active"
    ARCHIVED = "archived"
    TRASHED = "trashed"
    HIDDEN = "hidden"
    DAMAGED = "damaged"


class Session(Struct, frozen=True, kw_only=True):
    app: str
    id: str
    title: str | None = None
    workspace: str | None = None
    model: str | None = None
    format: str
    path: Path
    """Its folder, or its transcript file."""
    bytes: int
    """The size of its files, with their sidecars and caches."""
    updated: datetime | None
    status: Status = Status.ACTIVE
    hidden_reason: str | None = None
    """Why the app does not show it."""
    home: Path | None = None
    """The home that it was found in. None for one that lies in no known home."""
    details: dict[str, Any] = {}
    """Facts that only one app has, as JSON values."""


class View(StrEnum):
    STUDIO = "studio"
    """What the app shows."""
    MODEL = "model"
    """What the app sends to the model. An app that stores only one history gives that for both."""


class Voice(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    THINKING = "thinking"
    SYSTEM = "system"
    """A system prompt, or text that the app put in."""
    CALL = "call"
    RESULT = "result"


class Part(Struct, frozen=True):
    """A piece of a message as a person would read it."""

    voice: Voice
    text: str
    label: str = ""
    """A tool's name, or where injected text came from."""
    call_id: str = ""
    failed: bool = False


class Message(Struct, frozen=True):
    fields: dict[str, Any]
    """The message in the app's own shape, with its `role`."""
    parts: Sequence[Part]
    unseen: str | None = None
    """Why the app does not show this message, even where it shows the session."""


class Marker(Struct, frozen=True):
    """Something that happened between messages, such as a turn being cancelled."""

    text: str
    failed: bool = False
    error: str = ""
    """The error that a turn failed with, as it is stored."""


Item = Message | Marker | Skipped


class Workspace(Struct, frozen=True, kw_only=True):
    app: str
    name: str
    """As the `workspace` of its sessions has it."""
    path: Path | None
    """The project's folder, if that is known."""
    registered: bool
