"""The rules for which the app rejects the whole registry or ledger. One value of the wrong type is enough."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import Any

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.desktop.registry import NEWEST_VERSION, Registry
from celestea_cli.common.words import quoted
from celestea_cli.formats.documents import Document
from celestea_cli.formats.encoding import Encoding
from celestea_cli.formats.jsontext import pointer_to
from celestea_cli.manifest.spec import load_manifest

_LIFECYCLES = ("active", "archived", "deleted")
_KINDS = ("import", "archive-import", "archive", "purge", "restore", "command")
_PHASES = ("prepared", "content_ready", "committed")
_PURGE_PHASES = (*_PHASES, "tombstoned", "content_removed")


class Breach(Enum):
    SHAPE = auto()
    """A later version or a value of the wrong type, which the schema reports too."""
    NO_STATE = auto()
    """A member without an entry in `sessionStates`."""
    RULE = auto()


class Invalidity(Struct, frozen=True):
    breach: Breach
    pointer: str
    reason: str
    subject: str | None = None


def refusal(registry: Registry) -> str | None:
    """Return why the app would not use a registry, or None."""
    return first_refusal(registry.document, (invalidity.reason for invalidity in invalidities(registry)))


def first_refusal(document: Document, reasons: Iterator[str]) -> str | None:
    """Return why the app could not parse a file or, if it could, the first of `reasons`. A missing file is fine."""
    if document.fault:
        return None if document.is_missing else str(document.fault)
    if document.encoding is not Encoding.UTF8:
        return "it has a byte order mark or is UTF-16 or UTF-32"
    return next(reasons, None)


def invalidities(registry: Registry) -> Iterator[Invalidity]:
    """Yield each thing for which the app rejects a registry that parses."""
    if registry.version > NEWEST_VERSION:
        yield Invalidity(Breach.SHAPE, "/version", f"it is of version {registry.version}, from a newer app")
    elif faults := misshapen("reasonix.registry", registry.document):
        yield from (Invalidity(Breach.SHAPE, pointer, reason) for pointer, reason in faults)
    else:
        for key in ("version", "generation"):
            if isinstance(registry.document.fields.get(key), float):  # `3.0` is an integer to a schema but not to Go.
                yield Invalidity(Breach.RULE, f"/{key}", f"`{key}` is not written as a whole number")
        yield from _workspaces(registry)
        yield from _entries(registry)


def _workspaces(registry: Registry) -> Iterator[Invalidity]:
    rows, states = registry.table("workspaces"), registry.table("sessionStates")
    order = registry.document.fields.get("workspaceIds") or []
    for index, key in enumerate(order):
        if order.index(key) < index:
            yield Invalidity(Breach.RULE, f"/workspaceIds/{index}", f"the workspace {quoted(key)} is listed twice", key)
        elif rows.get(key, {}).get("id") != key:
            yield Invalidity(Breach.RULE, f"/workspaceIds/{index}", f"no workspace has the id {quoted(key)}", key)
    seen: set[str] = set()
    for key, workspace in registry.workspaces.items():
        for index, session in enumerate(workspace.session_ids):
            if session in seen or (registry.version > 1 and session not in states):
                pointer = pointer_to(("workspaces", key, "sessionIds", index))
                breach = Breach.RULE if session in seen else Breach.NO_STATE
                what = "is listed twice" if session in seen else "has no state"
                yield Invalidity(breach, pointer, f"the session {quoted(session)} {what}", session)
            seen.add(session)


def _entries(registry: Registry) -> Iterator[Invalidity]:
    for table, is_valid in _ENTRY_RULES.items():
        for key, row in registry.table(table).items():
            for name, holds in is_valid(key, row).items():
                if not holds:
                    reason = f"`{name}` of {quoted(key)} in `{table}` is missing, unknown or not its key"
                    yield Invalidity(Breach.RULE, pointer_to((table, key, name)), reason, key)


_ENTRY_RULES: dict[str, Callable[[str, dict[str, Any]], dict[str, Any]]] = {
    "sessionStates": lambda key, row: {"lifecycle": row.get("lifecycle") in _LIFECYCLES},
    "sourceMappings": lambda key, row: {
        "sourceKey": row.get("sourceKey") == key,
        "sessionId": isinstance(row.get("sessionId"), str) and row["sessionId"],
        "fingerprint": isinstance(row.get("fingerprint"), str) and row["fingerprint"],
    },
    "pendingOperations": lambda key, row: {
        "id": row.get("id") == key,
        "lifecycle": row.get("lifecycle") in _LIFECYCLES,
        "kind": row.get("kind") in _KINDS,
        "phase": row.get("phase") in (_PURGE_PHASES if row.get("kind") == "purge" else _PHASES),
    },
    "recoveryEntries": lambda key, row: {
        "id": row.get("id") == key,
        "sourceKey": row.get("sourceKey"),
        "status": row.get("status") in ("pending", "failed", "restored"),
    },
}


def misshapen(file_id: str, document: Document) -> list[tuple[str, str]]:
    """Return the pointer and the complaint for each value of the wrong type, in a document that parses."""
    from celestea_cli.formats.schema_files import schema_of  # Only a home with these files loads the validator.

    schema = schema_of(next(file for app in load_manifest().apps for file in app.files if file.id == file_id))
    with suppress(ValueError):
        if schema.accepts_text(document.data):
            return []
    return [(violation.pointer, violation.message) for violation in schema.violations(document.value)]
