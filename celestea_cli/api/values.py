"""Define the frozen values that the API returns."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple


@dataclass(frozen=True)
class Skipped:
    """Something that a reader could not use, with its line or byte offset if it has one."""

    path: Path
    reason: str
    line: int | None
    offset: int | None


class Records(NamedTuple):
    """The records of a log, in order and unmasked, and the damage that was passed over."""

    records: list[Any]
    skipped: list[Skipped]


@dataclass(frozen=True)
class Session:
    """A session as `celestea sessions ls --all` lists it, but unmasked. `path` is its folder or its transcript."""

    app: str
    id: str
    title: str | None
    workspace: str | None
    model: str | None
    path: Path
    updated: datetime | None
    status: str


@dataclass(frozen=True)
class Message:
    """A message, unmasked. `text` is what a person would read, and `fields` is the message in its app's own shape."""

    role: str
    text: str
    fields: dict[str, Any]


class Messages(NamedTuple):
    """The messages of a session, in order, and the damage that was passed over."""

    messages: list[Message]
    skipped: list[Skipped]


@dataclass(frozen=True)
class Finding:
    """One of doctor's findings, masked. `severity` is error, warning or note, and `fix` is safe, unsafe or None."""

    rule: str
    severity: str
    path: Path
    line: int | None
    pointer: str | None
    message: str
    hint: str
    fix: str | None


@dataclass(frozen=True)
class FileChange:
    """What happened to one path: create, replace, move (from `source`), remove or restore."""

    action: str
    path: Path
    source: Path | None


@dataclass(frozen=True)
class Outcome:
    """What was done, or would be. `operation` is the id that `undo` takes, and None if nothing was written."""

    dry_run: bool
    operation: str | None
    changes: tuple[FileChange, ...]
    notes: tuple[str, ...]
