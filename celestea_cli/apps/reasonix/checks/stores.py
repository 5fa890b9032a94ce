"""Check each session folder: its manifest, its header, its log, and that none of them is missing."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.base import Check, Inspection
from celestea_cli.apps.reasonix.canonical.records import ZERO_TIME
from celestea_cli.apps.reasonix.canonical.store import (
    HEADER,
    MANIFEST,
    OWN_FILES,
    Store,
    locks_of,
    open_store,
    store_of,
)
from celestea_cli.apps.reasonix.checks.flaws import FRAME_LOG, LINE_LOG, REFUSED, LogCheck, finding_of, rescue_hint
from celestea_cli.apps.reasonix.checks.locks import check_open
from celestea_cli.apps.reasonix.conversation import Damage
from celestea_cli.apps.reasonix.layout import STORE_ROOTS, read_layout
from celestea_cli.formats import rules
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.schema import schema_of
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.model.findings import Finding, Severity
from celestea_cli.model.words import quoted

_MANIFEST = "reasonix.session-manifest"
_HEADER = "reasonix.session-header"
_V5_FOLDER = "by-id"


def check_folder(inspection: Inspection) -> Iterator[Finding]:
    files = inspection.files()
    if not files:
        return
    folder, logs = files[0].base, inspection.files(FRAME_LOG, LINE_LOG)
    # A manifest or a header that is named alone may be a copy that lies anywhere.
    is_session = folder.parent.name in (*STORE_ROOTS, _V5_FOLDER) or any(log.path.name in OWN_FILES for log in logs)
    store = None
    for file in inspection.files(_MANIFEST):
        document = inspection.document(file)
        name = None if is_session else str(document.fields.get("sessionId"))
        store = store_of(file.path, document, name)
        if store.flaw and store.flaw.damage is not Damage.ENCODING and inspection.is_sound(file):
            yield finding_of(store.flaw, folder)
    if store is None:
        store = open_store(folder)
        if store.flaw and store.flaw.damage is Damage.UNSUPPORTED:
            yield finding_of(store.flaw, folder)
    if store.flaw and store.flaw.damage is Damage.UNSUPPORTED:
        return  # What a later format's files should hold is unknown.
    for file in inspection.files(_HEADER):
        yield from _check_header(inspection, file, folder.name if is_session else None)
    if is_session:
        yield from check_open(locks_of(folder))
        yield from _check_presence(inspection.home, store, {file.path.name for file in files})
    for file in logs:
        yield from _check_log(store, file)


def _check_log(store: Store, file: DataFile) -> Iterator[Finding]:
    """The generic check reports a file that cannot be opened. A log of the other generation is never read."""
    if file.piped is not None:
        yield rules.PAST_LIMIT.at(file.path, "a session's log cannot be checked from a pipe", hint="name its file")
    elif file.stamp and stat.S_ISDIR(file.stamp.mode):
        yield rules.UNREADABLE.at(file.path, f"it is a folder, not a log; {REFUSED}")
    elif file.stamp and stat.S_ISREG(file.stamp.mode) and os.access(file.path, os.R_OK):
        is_used = file.path.name not in OWN_FILES or file.path.name == store.log.name
        yield from LogCheck(store, file).findings() if is_used else ()


def _check_header(inspection: Inspection, file: DataFile, name: str | None) -> Iterator[Finding]:
    header = inspection.document(file).fields
    if not inspection.is_sound(file):
        return
    if name is not None and header["sessionId"] != name:
        message = f"its sessionId {quoted(header['sessionId'])} is not its folder's name; {REFUSED}"
        yield rules.INVALID.at(file.path, message, pointer="/sessionId", hint=rescue_hint(file.base))
    if header["createdAt"] == ZERO_TIME:
        message = f"`createdAt` is the zero time; {REFUSED}"
        yield rules.INVALID.at(file.path, message, pointer="/createdAt", hint=f"copy the time from {MANIFEST}")


def _check_presence(home: Home, store: Store, seen: set[str]) -> Iterator[Finding]:
    needed = {MANIFEST: _MANIFEST}
    if store.has_frames:
        needed[store.log.name] = FRAME_LOG
    if store.folder.parent.name == _V5_FOLDER:
        needed[HEADER] = _HEADER
    for name in needed.keys() - seen:
        path, spec = store.folder / name, home.app.file(needed[name])
        if not os.path.lexists(path) and not _has_spare(home, path, spec.id):
            hint = rescue_hint(store.folder) if store.log.exists() else rules.MISSING.hint
            yield rules.MISSING.at(path, f"the file does not exist; {spec.missing}", hint=hint)


def _has_spare(home: Home, path: Path, file_id: str) -> bool:
    """Then the generic check reports the missing file, and offers that one in its place."""
    spec = home.app.file(file_id)
    spares = map(read_document, path.parent.glob(f"{path.name}.tmp*")) if home.roots and spec.schema else ()
    return any(not spare.fault and not schema_of(spec).violations(spare.value) for spare in spares)


def check_bare_folders(inspection: Inspection) -> Iterator[Finding]:
    """A folder with none of a session's files gives the other check nothing to start from."""
    layout = inspection.home.once(read_layout)
    for folder in (*layout.v5, *(store.path for store in layout.stores)):
        if not any(os.path.lexists(f"{folder}/{name}") for name in OWN_FILES) and os.access(folder, os.X_OK):
            message = "the session's folder holds neither a manifest nor a log, so Reasonix cannot open it"
            hint = "restore its files from a backup, or remove the folder"
            yield rules.MISSING.at(folder / MANIFEST, message, severity=Severity.WARNING, hint=hint)


FOLDERS = Check(check_folder, (_MANIFEST, _HEADER, FRAME_LOG, LINE_LOG), per="place")
BARE_FOLDERS = Check(check_bare_folders, per="home")
