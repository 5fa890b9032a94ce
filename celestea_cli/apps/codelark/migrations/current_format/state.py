"""A home as values in memory. The steps change nothing but this, and read nothing else."""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from msgspec import Struct

from celestea_cli.apps.codelark.formats.fields import Record
from celestea_cli.common.words import quoted
from celestea_cli.model.errors import InputError

_SECRET_NAME = re.compile(r"secret|token|passw|credential|api_?key", re.IGNORECASE)
# One plain name on every platform, short enough to leave room for the suffix.
_FILE_STEM = re.compile(r'[^\x00-\x1f/\\:*?"<>|\ud800-\udfff]+')
_LONGEST_STEM = 200


class V1Config(Struct, frozen=True):
    json: Record | None
    env: str | None
    env_is_older: bool


class HomeState(Struct, kw_only=True):
    """The contents of a home's files, and what the steps have to report. None stands for a missing file."""

    now: str
    sessions: Record = {}
    chats: Record = {}
    bindings: Record | None = None
    ui_names: Record | None = None
    targets: Record | str | None = None
    """Its text, if it is not a JSON object."""
    config: Record | None = None
    v1: V1Config | None = None
    """Only while it is the configuration that the app would convert."""
    ledger: Record = {}
    settings: dict[str, Record] = {}
    """Each session's TOML file."""
    broken_settings: dict[str, str] = {}
    audit: list[Record] = []
    """The entries that tell how a chat was bound or removed."""
    recovery: list[Record] = []
    offers: list[tuple[str, str, str]] = []
    """The chat, session and id of each Codex thread that was found on a chat, where it does not belong."""
    backups: dict[tuple[str, str], Record | None] = {}
    """By ledger id and file: what the file held at that step."""
    notes: list[str] = []
    failures: list[str] = []

    def drop(self, owner: str, name: str, value: Any, why: str = "") -> None:
        fields = ", ".join(_described(name, value))
        self.notes.append(f"{owner}: dropped {fields}" + (f" ({why})" if why else ""))

    def settings_of(self, session: str) -> Record:
        if session in self.broken_settings:
            raise InputError(self.broken_settings[session])
        return self.settings.setdefault(session, {})

    def back_up(self, ledger_id: str, name: str, value: Record | None = None) -> None:
        self.backups[ledger_id, name] = deepcopy(value)

    def has_applied(self, ledger_id: str) -> bool:
        return any(entry.get("id") == ledger_id for entry in self.ledger["applied"] if isinstance(entry, dict))

    def record(self, ledger_id: str, from_version: int) -> None:
        if not self.has_applied(ledger_id):
            entry = {"id": ledger_id, "appliedAt": self.now, "fromVersion": from_version, "toVersion": 2}
            self.ledger["applied"].append(entry)


def names_a_file(session: str) -> bool:
    return bool(_FILE_STEM.fullmatch(session)) and len(session.encode()) <= _LONGEST_STEM


def _described(name: str, value: Any) -> Iterator[str]:
    if _SECRET_NAME.search(name):
        yield name
    elif value and isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for key, member in members:
            yield from _described(f"{name}.{key}" if name else str(key), member)
    else:
        yield f"{name} {quoted(value) if isinstance(value, str) else json.dumps(value)}".lstrip()
