"""The baseline file. docs/formats.md describes its format, and every later release must open it."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from celestea_cli.apps.session_source import SessionMark
from celestea_cli.formats.documents import FaultKind, read_document
from celestea_cli.model.errors import InputError
from celestea_cli.model.findings import Severity
from celestea_cli.store import atomic

FORMAT = "celestea-baseline"
VERSION = 2

Mask = Callable[[str], str]


class Known(Struct, frozen=True, order=True, omit_defaults=True, kw_only=True):
    """An accepted finding. What it quotes from a file is kept only as a digest."""

    path: str
    rule: str
    severity: Severity
    app: str
    home: str = ""
    """Set if the app's own checks of that whole home found it."""
    line: int = 0
    offset: int = 0
    about: str = ""
    wording: str = ""
    omitted: Annotated[int, Meta(ge=0)] = 0
    """If set, it stands for this many findings that were counted but not listed."""


class KnownName(Struct, frozen=True, order=True, omit_defaults=True):
    """A provider or a workspace that a settings file has listed."""

    path: str
    noun: str
    name: str
    lost: bool = False


class KnownRows(Struct, frozen=True, order=True, omit_defaults=True):
    """Ledger rows that followed one another."""

    path: str
    rows: Annotated[int, Meta(ge=1)]
    bytes: int
    first: int
    digest: str
    lost: bool = False


class KnownHome(Struct, frozen=True):
    app: str
    path: str
    taken_ns: int
    sessions: list[SessionMark] = []
    names: list[KnownName] = []
    ledger: list[KnownRows] = []


class Baseline(Struct, frozen=True):
    findings: list[Known]
    homes: list[KnownHome]


def read_baseline(path: Path, *, may_be_new: bool) -> Baseline:
    document = read_document(path)
    if document.fault and may_be_new and document.fault.kind in (FaultKind.MISSING, FaultKind.EMPTY):
        return Baseline([], [])
    if document.is_missing:
        raise InputError(f"the baseline {path} does not exist; add --update-baseline to create it")
    if document.fault:
        raise _unusable(path, str(document.fault))
    version = document.fields.get("version")
    if document.fields.get("format") != FORMAT or type(version) is not int or version < 1:
        raise _unusable(path, f'it does not have "format": "{FORMAT}" and a version')
    if version > VERSION:
        raise InputError(f"the baseline {path} is of version {version}, from a newer celestea; upgrade to use it")
    try:
        baseline = msgspec.convert(document.value, Baseline)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise _unusable(path, str(error)) from None
    entries: list[Any] = [it for home in baseline.homes for it in (home, *home.sessions, *home.names, *home.ledger)]
    if any("\0" in it.path for it in entries):
        raise _unusable(path, "a path in it holds a NUL")
    return baseline


def write_baseline(path: Path, baseline: Baseline, mask: Mask) -> None:
    """Write a baseline sorted, with a line for each finding and session, so that a diff shows what was accepted."""
    homes = []
    for home in sorted(baseline.homes, key=lambda it: (it.app, it.path)):
        head = json.dumps({"app": home.app, "path": home.path, "taken_ns": home.taken_ns}, ensure_ascii=False)
        sessions = (msgspec.structs.replace(it, path=mask(it.path), name=mask(it.name)) for it in home.sessions)
        lists: dict[str, Iterable[Any]] = {"sessions": sessions, "names": home.names, "ledger": home.ledger}
        arrays = (f'"{key}": {_array(map(_row, sorted(rows)), "    ")}' for key, rows in lists.items())
        homes.append(f"{head[:-1]}, {', '.join(arrays)}}}")
    findings = _array(map(_row, sorted(baseline.findings)), "  ")
    text = (
        f'{{\n  "format": "{FORMAT}",\n  "version": {VERSION},\n'
        f'  "findings": {findings},\n  "homes": {_array(homes, "  ")}\n}}\n'
    )
    # A file name need not be valid Unicode, and this spells a lone surrogate as JSON does.
    atomic.write_file(path, text.encode(errors="backslashreplace"))


def _row(value: Any) -> str:
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False)


def _array(rows: Iterable[str], indent: str) -> str:
    body = ",\n".join(f"{indent}  {row}" for row in rows)
    return f"[\n{body}\n{indent}]" if body else "[]"


def _unusable(path: Path, cause: str) -> InputError:
    advice = "restore it, or move it away and make a new one with --update-baseline"
    return InputError(f"cannot use the baseline {path}: {cause}; {advice}")
