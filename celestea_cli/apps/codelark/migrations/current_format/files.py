"""Read a home's files into a `HomeState`, and plan the writes that bring the files to a later state."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import Any

import tomli
import tomli_w

from celestea_cli.apps.codelark import layout
from celestea_cli.apps.codelark.formats.fields import Record, leaves
from celestea_cli.apps.codelark.layout import settings_file
from celestea_cli.apps.codelark.migrations.current_format.routing import concerns_routing
from celestea_cli.apps.codelark.migrations.current_format.state import HomeState, V1Config, names_a_file
from celestea_cli.formats import jsontext
from celestea_cli.formats.documents import Document, FaultKind, read_document
from celestea_cli.formats.encoding import converts_without_loss, open_text
from celestea_cli.formats.json_edits import encode
from celestea_cli.formats.limits import LimitError
from celestea_cli.formats.lines import CR_ENDINGS, has_cr_endings, numbered_lines
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import Edit, Remove, Step, Write
from celestea_cli.model.stamp import Stamp

_PRIVATE = 0o600
_RETIRED = {
    layout.BINDINGS: "remove the bindings, which are chats now",
    layout.UI_NAMES: "remove the web UI's names, which the sessions hold now",
    layout.TARGETS: "retire the default targets",
}


class Files:
    """The files that were read, by their path within the home."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.stamps: dict[str, Stamp | None] = {}
        self.texts: dict[str, str] = {}

    def stamp(self, name: str) -> Stamp | None:
        """Return a file's stamp as it was when first asked for."""
        if name not in self.stamps:
            try:
                self.stamps[name] = Stamp.of(self.root / name)
            except OSError as error:
                raise self.refusal(name, f"cannot be read ({error.strerror})") from None
        return self.stamps[name]

    def refusal(self, name: str, reason: object) -> InputError:
        return InputError(f"cannot use {self.root / name}: {reason}; run " + DOCTOR)

    def document(self, name: str) -> Document | None:
        """Read a file, or return None if it is missing. It may be malformed, but its text is known in full."""
        if self.stamp(name) is None:
            return None
        document = read_document(self.root / name, "toml" if name.endswith(".toml") else "json")
        if document.fault and document.fault.kind in (FaultKind.MISSING, FaultKind.UNREADABLE, FaultKind.PAST_LIMIT):
            raise self.refusal(name, document.fault)
        self.texts[name] = document.data.decode(errors="replace")
        if self.texts[name].encode() != document.data or not converts_without_loss(self.root / name):
            raise self.refusal(name, "some of its bytes are not UTF-8, and would be lost")
        return document

    def record(self, name: str) -> Record | None:
        document = self.document(name)
        if document and (document.fault or not isinstance(document.value, dict)):
            raise self.refusal(name, document.fault or "it does not hold a JSON object")
        return document.fields if document else None

    def lines(self, name: str) -> Iterator[Record]:
        """Yield the records of a log. Like the app, this passes over a line that does not parse."""
        if self.stamp(name) is None:
            return
        try:
            with open_text(self.root / name) as text:
                for _, _, line in numbered_lines(text):
                    with suppress(jsontext.JsonError, LimitError):
                        if isinstance(entry := jsontext.parse(line or b""), dict):
                            yield entry
        except OSError as error:
            raise self.refusal(name, f"cannot be read ({error.strerror})") from None


def read_state(files: Files) -> HomeState:
    """Read all of a home's files but the logs, which only matter once there is work to do."""
    state = HomeState(
        now=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        sessions=files.record(layout.SESSIONS) or {},
        chats=files.record(layout.CHATS) or {},
        bindings=files.record(layout.BINDINGS),
        ui_names=files.record(layout.UI_NAMES),
        config=files.record(layout.CONFIG),
    )
    if targets := files.document(layout.TARGETS):
        state.targets = targets.value if isinstance(targets.value, dict) else files.texts[layout.TARGETS]
    _read_ledger(files, state)
    _read_v1(files, state)
    for key in filter(names_a_file, state.sessions):
        try:
            state.settings[key] = files.record(settings_file(key)) or {}
        except InputError as error:
            state.broken_settings[key] = str(error)
    return state


def read_logs(files: Files, state: HomeState) -> None:
    old = files.document(layout.OLD_AUDIT) or Document([])
    if not isinstance(old.value, list):
        raise files.refusal(layout.OLD_AUDIT, old.fault or "it does not hold a JSON array")
    state.audit = [entry for entry in old.value if isinstance(entry, dict) and concerns_routing(entry)]
    state.audit += filter(concerns_routing, files.lines(layout.AUDIT))
    state.recovery = list(files.lines(layout.RECOVERY))


def _read_ledger(files: Files, state: HomeState) -> None:
    document = files.document(layout.LEDGER)
    ledger = document.fields if document else {}
    version = ledger.get("schemaVersion")
    if isinstance(version, int) and version > 1:
        raise files.refusal(layout.LEDGER, "it is from a newer CodeLark")
    if version != 1 or not isinstance(ledger.get("applied"), list):
        ledger = {"schemaVersion": 1, "applied": []}
        if document:
            state.notes.append(f"{layout.LEDGER} is malformed; as in CodeLark, it counts as empty")
    state.ledger = ledger


def _read_v1(files: Files, state: HomeState) -> None:
    json_stamp, env_stamp = files.stamp(layout.V1_JSON), files.stamp(layout.V1_ENV)
    if state.config is not None or not (json_stamp or env_stamp):
        return
    if state.has_applied("v1"):
        state.notes.append(
            f"the v1 configuration is not converted, since {layout.LEDGER} says that it once was; "
            "to convert it again, take the entry v1 out of that file"
        )
        return
    document = files.record(layout.V1_JSON)
    if document is not None and (document.get("schemaVersion") != 1 or document["schemaVersion"] is True):
        raise files.refusal(layout.V1_JSON, "its schemaVersion is not 1")
    env = files.texts[layout.V1_ENV] if files.document(layout.V1_ENV) else None
    if env and "\0" in env:
        raise files.refusal(layout.V1_ENV, "it holds NUL bytes")
    if env and has_cr_endings(env.encode()):
        raise InputError(f"cannot use {files.root / layout.V1_ENV}: its {CR_ENDINGS}; save it with LF or CRLF")
    is_older = bool(json_stamp and env_stamp and env_stamp.mtime_ns < json_stamp.mtime_ns)
    state.v1 = V1Config(document, env, is_older)


def steps_between(files: Files, before: HomeState, after: HomeState) -> Iterator[Step]:
    """Yield the steps that take the files from one state to the other.

    What keeps a value comes before what gives it up, and the ledger comes last.
    """
    yield from _backups(files, after)
    yield from _log(files, layout.RECOVERY, after.recovery[len(before.recovery) :], "keep what is removed from routing")
    yield from _log(files, layout.AUDIT, after.audit[len(before.audit) :], "log each removal")
    yield from _write(files, layout.CONFIG, before.config, after.config, "convert the old configuration")
    for key, settings in after.settings.items():
        yield from _write(
            files, settings_file(key), before.settings.get(key, {}), settings, "hold a session's settings"
        )
    yield from _write(files, layout.SESSIONS, before.sessions, after.sessions, "bring the sessions up to date")
    yield from _write(files, layout.CHATS, before.chats, after.chats, "bring the chats up to date")
    for name, why in _RETIRED.items():
        if stamp := files.stamp(name):
            yield Remove(files.root / name, stamp, why=why)
    if before.v1:
        yield from _archive(files, layout.V1_JSON)
        yield from _archive(files, layout.V1_ENV)
    yield from _write(files, layout.LEDGER, before.ledger, after.ledger, "tell CodeLark which migrations are done")


def _write(files: Files, name: str, old: Record | None, new: Record | None, why: str) -> Iterator[Step]:
    if new is not None and repr(new) != repr(old):  # To `==`, 1 is true and nan is not nan.
        stamp = files.stamp(name)
        content = _rendered(name, new, files.texts.get(name))
        yield Write(files.root / name, stamp, content, None if stamp else _new_mode(name), why=why)


def _log(files: Files, name: str, entries: list[Record], why: str) -> Iterator[Step]:
    if entries:
        path, stamp = files.root / name, files.stamp(name)
        lines = b"".join(encode(entry) + b"\n" for entry in entries)
        yield Edit(path, stamp, new_lines=lines, why=why) if stamp else Write(path, None, lines, why=why)


def _backups(files: Files, state: HomeState) -> Iterator[Step]:
    """Yield the backups. Each holds the file's own bytes or, if an earlier step made the file, what it made."""
    for (ledger_id, name), value in state.backups.items():
        path, stamp = files.root / layout.BACKUPS / ledger_id / name, files.stamp(name)
        if not os.path.lexists(path) and (stamp or value):
            content = files.root / name if stamp else _rendered(name, value or {})
            mode = _new_mode(name) or (stat.S_IMODE(stamp.mode) if stamp else None)
            model = files.root / name if stamp else None
            yield Write(path, None, content, mode, shown=False, acl_from=model, why=f"back up {name}")


def _archive(files: Files, name: str) -> Iterator[Step]:
    """Archive a file by a copy and a removal, since a move would keep a mode that lets others read secrets."""
    if stamp := files.stamp(name):
        first = files.root / f"{name}.migrated-v1"
        choices = chain([first], (Path(f"{first}.{number}") for number in count(1)))
        free = next(path for path in choices if not os.path.lexists(path))
        yield Write(free, None, files.root / name, _PRIVATE, stamp.mtime_ns, shown=False, why=f"archive {name}")
        yield Remove(files.root / name, stamp, why=f"remove it, now that {free.name} holds it")


def _new_mode(name: str) -> int | None:
    return None if name.startswith(f"{layout.DATA}/") else _PRIVATE


def _rendered(name: str, value: Record, old_text: str | None = None) -> bytes:
    """Return a value as a file's bytes. A TOML file that has an `old_text` is edited, so that its comments stay."""
    if not name.endswith(".toml"):
        return encode(value, indent=2)
    try:
        fresh = tomli_w.dumps(value).encode()
    except UnicodeEncodeError:
        raise InputError(f"cannot write {name}: one of its values holds half a character, such as \\ud83d") from None
    return fresh if old_text is None else _edited(name, old_text, value).encode()


def _edited(name: str, text: str, value: Record) -> str:
    import tomlkit

    old, new = _spelled(tomli.loads(text)), _spelled(value)
    try:
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        for keys, setting in leaves(value):
            if old.get(keys) != new[keys]:
                _set(document, keys, setting)
        edited = document.as_string()
        is_faithful = _spelled(tomli.loads(edited)) == new
    except (ValueError, tomlkit.exceptions.TOMLKitError):
        is_faithful = False
    if not is_faithful:
        raise InputError(f"cannot add settings to {name} as it is laid out; give each table a [header] of its own")
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited


def _set(table: Any, keys: tuple[str, ...], setting: Any) -> None:
    first, *rest = keys
    if rest and first in table:
        _set(table[first], keys[1:], setting)
        return
    for key in reversed(rest):
        setting = {key: setting}
    table[first] = setting


def _spelled(value: Record) -> dict[tuple[str, ...], str]:
    """Return each setting's `repr`, which can be compared although 1 equals true and nan differs from itself."""
    return {keys: repr(setting) for keys, setting in leaves(value)}
