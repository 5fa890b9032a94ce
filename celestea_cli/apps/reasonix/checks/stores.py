"""Check each session folder: its manifest, its header, its log, and that none of them is missing."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.reasonix.checks.locks import check_open, held_lock, open_tail
from celestea_cli.apps.reasonix.checks.tool_calls import call_findings
from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw
from celestea_cli.apps.reasonix.formats.folders import read_layout, store_roots
from celestea_cli.apps.reasonix.formats.stores import content, frames, v3
from celestea_cli.apps.reasonix.formats.stores.cache import read_cache, unreadable_witnesses
from celestea_cli.apps.reasonix.formats.stores.frames import restored_headers
from celestea_cli.apps.reasonix.formats.stores.records import ZERO_TIME, Commit
from celestea_cli.apps.reasonix.formats.stores.replay import Replay
from celestea_cli.apps.reasonix.formats.stores.store import SessionStore, open_store, store_of
from celestea_cli.apps.reasonix.formats.textlog import is_wide
from celestea_cli.apps.reasonix.layout import HEADER, MANIFEST, OWN_FILES, STORE_ROOTS, V5_FOLDER, locks_of
from celestea_cli.apps.reasonix.sessions.discovery import ids_by_path
from celestea_cli.apps.session_restorer import restore_advice
from celestea_cli.common.folders import subfolders
from celestea_cli.common.words import counted, quoted, sized
from celestea_cli.formats.documents import FaultKind, read_document
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.formats.sieve import Sieve
from celestea_cli.manifest.discovery import TEMP_SUFFIX
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.model import generic_rules
from celestea_cli.model.advice import DOCTOR_FIX, UNSAFE_FIX, Command
from celestea_cli.model.findings import Details, Finding, Fix, Rule, Severity
from celestea_cli.model.stamp import Stamp
from celestea_cli.store.backups import backups_of

RESCUE = Command("sessions rescue", "PATH") + " writes all that is readable as a new session"

BAD_FRAME = Rule(
    id="syntax/bad-frame",
    severity=Severity.ERROR,
    summary="A frame of a Reasonix log is damaged",
    what="At the byte given, `events.frames` has wrong magic bytes, a wrong length, or data that does not decompress.",
    effect="Reasonix refuses the whole session, the sound commits too.",
    remedy="`celestea doctor --fix` restores a frame's magic bytes and lengths if its commit's checksum then holds. "
    "Otherwise " + RESCUE + ".",
    hint=RESCUE,
)
FALSE_TAIL = Rule(
    id="syntax/false-tail",
    severity=Severity.ERROR,
    summary="A damaged length makes a Reasonix log look torn",
    what="A frame's length field points past the end of the file, although that frame is whole or others follow it.",
    effect="Reasonix takes it for an unfinished write, and cuts off every later turn when it next opens the session.",
    remedy="Before opening the session, run `celestea doctor --fix`. It restores the length if the commit's checksum "
    "then holds. Otherwise " + RESCUE + ".",
    hint=RESCUE,
)
BAD_COMMIT = Rule(
    id="syntax/bad-commit",
    severity=Severity.ERROR,
    summary="A commit of a Reasonix log does not verify",
    what="A commit does not match its checksum, is incomplete, or does not continue the numbering of events. "
    "In a v3 log, a line is not a commit.",
    effect="Reasonix refuses the whole session, the sound commits too.",
    remedy="`celestea sessions restore ID` takes the lost turns from a backup. Otherwise " + RESCUE + ".",
    hint=RESCUE,
)
BAD_CONTENT = Rule(
    id="syntax/bad-content",
    severity=Severity.ERROR,
    summary="A large message or an image is missing or altered",
    what="An event refers to an object under `.content-v1` that is absent, or does not match its size or digest. "
    "That hidden folder is easily left behind when a session is copied.",
    effect="Reasonix cannot read that content, and refuses a session whose event is stored in it.",
    remedy="`celestea sessions restore ID` takes it from a backup, or with `--from` from the home that the session "
    "was copied from. Otherwise " + RESCUE + ".",
    hint=RESCUE,
)
BAD_INDEX = Rule(
    id="syntax/bad-content-index",
    severity=Severity.ERROR,
    summary="The index of a content object is missing or altered",
    what="An object under `.content-v1` is sound, but its index file is not the one that the log vouches for.",
    effect="Reasonix refuses the object as if it were damaged.",
    remedy="`celestea doctor --fix` rebuilds the index if the result matches the digest in the log. "
    "Otherwise " + RESCUE + ".",
    hint=RESCUE,
)
LOST_TURNS = Rule(
    id="link/lost-turns",
    severity=Severity.ERROR,
    summary="A Reasonix log has lost its end",
    what="The log ends before an event that the session's offset index, identity file or recovery cache knows of. "
    "A crash, a full disk or a sync tool cut it, or an older copy was put back.",
    effect="Reasonix refuses the session or fails its next turn. Opening it, even in vain, overwrites the recovery "
    "cache, which holds the last 100 messages and may be the only copy of the lost ones.",
    remedy="Do not open the session. `celestea doctor --fix` appends what the cache holds, and moves the stale cache "
    "and index to the journal. If no cache has the turns, `celestea sessions restore ID` takes them from a backup, and "
    "`--fix --unsafe` accepts the loss.",
    hint="do not open the session; " + RESCUE,
)


FRAME_LOG = "reasonix.frame-log"
LINE_LOG = "reasonix.v3-log"
_MANIFEST = "reasonix.session-manifest"
_HEADER = "reasonix.session-header"
REFUSED = "Reasonix cannot open the session"

_DAMAGE_RULES = {
    Damage.FRAME: BAD_FRAME,
    Damage.FALSE_TAIL: FALSE_TAIL,
    Damage.PAYLOAD: generic_rules.INVALID,
    Damage.MANIFEST: generic_rules.INVALID,
}


def rescue_hint(folder: Path) -> str:
    return "save what is readable with " + Command("sessions rescue", folder)


def finding_of(flaw: Flaw, folder: Path) -> Finding:
    """Return the finding for a flaw that no repair mends."""
    where: Details = {"offset": flaw.offset, "line": flaw.line}
    if flaw.damage is Damage.UNREADABLE:
        return generic_rules.UNREADABLE.at(flaw.path, f"{flaw.reason}, so its content is unknown")
    if flaw.damage is Damage.PAST_LIMIT:
        return generic_rules.PAST_LIMIT.at(flaw.path, f"{flaw.reason}, so it was not checked", **where)
    if flaw.damage in (Damage.UNSUPPORTED, Damage.UNKNOWN_KEY):
        rule = generic_rules.UNKNOWN_VALUE if flaw.damage is Damage.UNSUPPORTED else generic_rules.UNKNOWN_KEY
        message = f"{flaw.reason}; a newer Reasonix probably wrote it, and older ones refuse the session"
        return rule.at(flaw.path, message, **where | {"hint": "open it with the release that wrote it, or a later one"})
    rule = _DAMAGE_RULES.get(flaw.damage, BAD_COMMIT)
    return rule.at(flaw.path, f"{flaw.reason}; {REFUSED}", **where | {"hint": rescue_hint(folder)})


def check_end(replay: Replay, flaws: list[Flaw]) -> Iterator[Finding]:
    """Report a log that has lost its end. It is mended in place only if no more than its tail is damaged."""
    store, lost = replay.store, replay.lost_end()
    if lost is None or any(flaw.damage is Damage.UNSUPPORTED for flaw in flaws):
        return
    tail = next((flaw for flaw in flaws if flaw.lost and flaw.lost[0] == replay.end), None)
    if tail and tail.lost and restored_headers(tail.path, *tail.lost):
        return  # The commits are still there.
    cache = read_cache(store.folder)
    if cache.durable_sequence > replay.last_seq and cache.messages:
        message = f"{lost.reason}; do not open the session, as that overwrites the last copy, in its recovery cache"
        fix, hint = Fix.SAFE, "quit the app, then bring the turns back with " + DOCTOR_FIX
    else:
        message = f"{lost.reason}, and no recovery cache has the rest; do not open the session before you restore it"
        fix, hint = Fix.UNSAFE, "accept the loss with " + UNSAFE_FIX
    is_gone = not (cache.messages or store.log.exists())
    if store.flaw or is_gone or any(unreadable_witnesses(store.folder)) or any(flaw is not tail for flaw in flaws):
        yield LOST_TURNS.at(lost.path, message, offset=lost.offset, hint=rescue_hint(store.folder))
    else:
        yield LOST_TURNS.at(lost.path, message, offset=lost.offset, fix=fix, hint=hint)


class LogCheck:
    def __init__(self, store: SessionStore, file: DataFile, sieve: Sieve) -> None:
        self._sieve = sieve
        self._store = store
        self._file = file
        self._replay = Replay(store, keep_messages=False, log=file.path)
        self._commits = 0

    def findings(self) -> Iterator[Finding]:
        objects: set[Path] = set()
        placed, replay, path = self._read(), self._replay, self._file.path
        lost = list(check_end(replay, [flaw for flaw, _, _ in placed]))
        yield from lost
        is_sound = not (placed or lost or self._store.flaw) and path == self._store.log and self._store.format == "v4"
        remedy: Details = {"fix": Fix.SAFE} if is_sound else {"hint": rescue_hint(self._store.folder)}
        yield from call_findings(path, replay.refusals(), **remedy)
        for flaw, offset, commits_before in placed:
            if flaw.damage is Damage.TORN_TAIL:
                # While the cache is ahead, the app does not get past a torn tail, and one repair mends both.
                yield from () if any(it.fix is Fix.SAFE for it in lost) else self._unfinished(flaw)
            elif flaw.damage in (Damage.FRAME, Damage.FALSE_TAIL):
                yield self._frame(flaw, commits_before)
            elif flaw.damage is Damage.ENCODING:
                rule = generic_rules.UTF16 if is_wide(flaw.path) else generic_rules.BOM
                yield rule.at(flaw.path, f"{flaw.reason}; {REFUSED}", line=1, fix=Fix.SAFE)
            elif flaw.damage not in (Damage.CONTENT, Damage.CONTENT_INDEX):
                yield finding_of(flaw, self._store.folder)
            elif flaw.path not in objects:
                objects.add(flaw.path)
                yield self._content(flaw, offset)

    def _read(self) -> list[tuple[Flaw, int, int]]:
        """Return each flaw with the offset of its commit and the number of commits before that."""
        path, take, flaws = self._file.path, self._replay.take, self._replay.result.flaws
        is_framed = self._file.spec.id == FRAME_LOG
        placed = []
        flaws.clear()  # The manifest's has a finding of its own.
        log = frames.read_commits(path, self._sieve.add) if is_framed else v3.read_commits(path, self._store.v3_codec)
        for entry in log:
            take(entry)
            if flaws:
                placed += [(flaw, entry.offset or 0, self._commits) for flaw in flaws]
                flaws.clear()
            self._commits += not isinstance(entry, Flaw)
        if is_framed and not placed:
            self._sieve.close()
        return placed

    def _unfinished(self, flaw: Flaw) -> Iterator[Finding]:
        if Stamp.of(self._file.path) != self._file.stamp:
            return  # It is growing.
        torn = self._tail(flaw)
        if held_lock(locks_of(self._store.folder)):
            fix = torn.fix if torn.rule == generic_rules.TORN_TAIL.id else None
            yield open_tail(replace(flaw, offset=torn.offset), fix)
        else:
            yield torn

    def _tail(self, flaw: Flaw) -> Finding:
        start, end = flaw.lost or (0, 0)
        details: Details = {"offset": start, "line": flaw.line, "fix": Fix.SAFE}
        effect = "Reasonix cuts it off when it next opens the session, and the migration refuses it"
        if self._file.spec.id == LINE_LOG:
            details["severity"], effect = Severity.WARNING, "Reasonix drops it and reads the rest"
            if is_wide(flaw.path):  # Converting it comes first.
                details |= {"fix": None}
            if v3.ends_in_whole_commit(flaw.path, self._store.v3_codec):
                return generic_rules.NO_FINAL_NEWLINE.at(flaw.path, f"{flaw.reason}, so Reasonix ignores it", **details)
        message = f"the last commit breaks off after {sized(end - start)}; {effect}"
        return generic_rules.TORN_TAIL.at(flaw.path, message, **details)

    def _frame(self, flaw: Flaw, commits_before: int) -> Finding:
        effect = REFUSED
        if flaw.damage is Damage.FALSE_TAIL:
            commits = counted(self._commits - commits_before, "later commit")
            messages = counted(max(len(self._replay.history) - flaw.position, 0), "message")
            effect = f"when Reasonix next opens the session it cuts off this commit and {commits} with {messages}"
        is_proven = flaw.lost and restored_headers(flaw.path, *flaw.lost)
        remedy: Details = {"fix": Fix.SAFE} if is_proven else {"hint": rescue_hint(self._store.folder)}
        remedy["offset"] = flaw.offset
        return _DAMAGE_RULES[flaw.damage].at(flaw.path, f"{flaw.reason}; {effect}", **remedy)

    def _content(self, flaw: Flaw, offset: int) -> Finding:
        digest = flaw.path.stem
        is_index = flaw.damage is Damage.CONTENT_INDEX
        can_rebuild = is_index and content.rebuilt_index(self._store.content_root, self._replay.result.refs[digest])
        details: Details = {"fix": Fix.SAFE} if can_rebuild else {"hint": rescue_hint(self._store.folder)}
        details |= {"offset": offset, "subject": digest}
        rule = BAD_INDEX if is_index else BAD_CONTENT
        return rule.at(self._file.path, f"{flaw.reason}: {flaw.path}; Reasonix cannot read that content", **details)


def check_folder(context: CheckContext) -> Iterator[Finding]:
    files = context.files()
    for finding in _check_folder(context, files) if files else ():
        yield with_restore_hint(context.home, files[0].base, finding)


def with_restore_hint(home: Home, session: Path, finding: Finding) -> Finding:
    """Put `sessions restore` before a rescue or a fix that loses turns, where a copy may have them."""
    is_loss = finding.rule == LOST_TURNS.id and finding.fix is Fix.UNSAFE
    is_lossy = finding.hint in (RESCUE, rescue_hint(session)) or (finding.fix is Fix.UNSAFE and session.is_file())
    is_saved = is_lossy and _is_backed_up(home, session)
    if (is_loss or is_saved) and (name := home.is_whole and home.once(ids_by_path).get(session)):
        return replace(finding, hint=restore_advice(home, name) + "; if that finds nothing, " + finding.hint)
    return finding


def _is_backed_up(home: Home, folder: Path) -> bool:
    if not home.is_whole or not folder.is_relative_to(state := home.root("state")):
        return False
    return any(os.path.exists(backup.path / folder.relative_to(state)) for backup in home.once(backups_of))


def _check_folder(context: CheckContext, files: list[DataFile]) -> Iterator[Finding]:
    folder, logs = files[0].base, context.files(FRAME_LOG, LINE_LOG)
    # A manifest or a header that is named alone may be a copy that lies anywhere.
    is_session = folder.parent.name in (*STORE_ROOTS, V5_FOLDER) or any(log.path.name in OWN_FILES for log in logs)
    store, rebuild = None, _manifest_remedy(context.home, folder) if is_session else {}
    for file in context.files(_MANIFEST):
        document = context.document(file, rebuild)
        name = None if is_session else str(document.fields.get("sessionId"))
        store = store_of(file.path, document, name)
        if store.flaw and store.flaw.damage is not Damage.ENCODING and context.is_sound(file):
            yield finding_of(store.flaw, folder)
    if store is None:
        store = open_store(folder)
        if store.flaw and store.flaw.damage is Damage.UNSUPPORTED:
            yield finding_of(store.flaw, folder)
    if store.flaw and store.flaw.damage is Damage.UNSUPPORTED:
        return  # What a later format's files should hold is unknown.
    for file in context.files(_HEADER):
        yield from _check_header(context, file, folder.name if is_session else None)
    if is_session:
        yield from check_open(locks_of(folder))
        yield from (finding_of(flaw, folder) for flaw in unreadable_witnesses(folder))
        if store.has_frames and not os.path.lexists(store.log):
            yield from check_end(Replay(store), [])
        yield from _check_presence(context.home, store, {file.path.name for file in files}, rebuild)
    for file in logs:
        yield from _check_log(store, file, context.sieve(file))


def _check_log(store: SessionStore, file: DataFile, sieve: Sieve) -> Iterator[Finding]:
    """Check the log that a store uses. One that cannot be opened is left to the generic check."""
    if file.piped is not None:
        yield generic_rules.PAST_LIMIT.at(
            file.path, "a session's log cannot be checked from a pipe", hint="name its file"
        )
    elif file.stamp and stat.S_ISDIR(file.stamp.mode):
        yield generic_rules.UNREADABLE.at(file.path, f"it is a folder, not a log; {REFUSED}")
    elif file.stamp and stat.S_ISREG(file.stamp.mode) and os.access(file.path, os.R_OK):
        is_used = file.path.name not in OWN_FILES or file.path.name == store.log.name
        if is_used:
            yield from LogCheck(store, file, sieve).findings()


def _check_header(context: CheckContext, file: DataFile, name: str | None) -> Iterator[Finding]:
    header = context.document(file).fields
    if not context.is_sound(file):
        return
    if name is not None and header["sessionId"] != name:
        message = f"its sessionId {quoted(header['sessionId'])} is not its folder's name; {REFUSED}"
        yield generic_rules.INVALID.at(file.path, message, pointer="/sessionId", hint=rescue_hint(file.base))
    if header["createdAt"] == ZERO_TIME:
        message = f"`createdAt` is the zero time; {REFUSED}"
        yield generic_rules.INVALID.at(file.path, message, pointer="/createdAt", hint=f"copy the time from {MANIFEST}")


def _manifest_remedy(home: Home, folder: Path) -> Details:
    """Return the fix for a manifest that is lost or no JSON, if the log beside it starts with a sound commit."""
    path = folder / MANIFEST
    fault = read_document(path).fault
    if fault is None or fault.kind in (FaultKind.UNREADABLE, FaultKind.PAST_LIMIT) or _has_spare(home, path, _MANIFEST):
        return {}
    store, is_dangling = open_store(folder), path.is_symlink() and not path.exists()
    if is_dangling or not (store.has_frames and isinstance(next(store.commits(), None), Commit)):
        return {}
    fix, command = (Fix.UNSAFE, UNSAFE_FIX) if fault.kind is FaultKind.MALFORMED else (Fix.SAFE, DOCTOR_FIX)
    return {"fix": fix, "hint": "the log is readable, so " + command + " rebuilds the manifest from it"}


def _check_presence(home: Home, store: SessionStore, seen: set[str], rebuild: Details) -> Iterator[Finding]:
    needed = {MANIFEST: _MANIFEST}
    if store.has_frames:
        needed[store.log.name] = FRAME_LOG
    if store.folder.parent.name == V5_FOLDER:
        needed[HEADER] = _HEADER
    for name in needed.keys() - seen:
        path, spec = store.folder / name, home.app.file(needed[name])
        if not os.path.lexists(path) and not _has_spare(home, path, spec.id):
            hint = rescue_hint(store.folder) if store.log.exists() else generic_rules.MISSING.hint
            remedy: Details = rebuild if rebuild and name == MANIFEST else {"hint": hint}
            yield generic_rules.MISSING.at(path, f"the file does not exist; {spec.missing}", **remedy)


def _has_spare(home: Home, path: Path, file_id: str) -> bool:
    """Tell whether a missing file has a sound temporary copy. The generic check then reports it and offers the copy."""
    spec = home.app.file(file_id)
    if not home.is_whole or not spec.schema:
        return False
    temps = path.parent.glob(f"{path.name}.tmp*")
    spares = (read_document(it) for it in temps if TEMP_SUFFIX.sub("", it.name) == path.name)
    return any(not spare.fault and not schema_of(spec).violations(spare.value) for spare in spares)


def check_bare_folders(context: CheckContext) -> Iterator[Finding]:
    """Report each session folder that has none of a session's files, and so never reaches `check_folder`."""
    for folder in context.home.once(read_layout).folders:
        if not any(os.path.lexists(f"{folder}/{name}") for name in OWN_FILES) and os.access(folder, os.X_OK):
            message = "the session's folder holds neither a manifest nor a log, so Reasonix cannot open it"
            hint = restore_advice(context.home, folder.name) + ", or remove the folder"
            yield generic_rules.MISSING.at(folder / MANIFEST, message, severity=Severity.WARNING, hint=hint)


def check_linked_folders(context: CheckContext) -> Iterator[Finding]:
    """Report each session that is there only as a symlink, which no other check follows."""
    roots = store_roots(context.home.once(read_layout))
    for link in (Path(entry.path) for root in roots for entry in subfolders(root, {}) if entry.is_symlink()):
        if link.resolve().parent != link.parent.resolve() and any(os.path.lexists(link / name) for name in OWN_FILES):
            message = "it is a symlink, which Reasonix does not take for a session, so it was not checked"
            hint = "put the folder itself in the link's place"
            yield generic_rules.UNREADABLE.at(link, message, severity=Severity.WARNING, hint=hint)


FOLDERS = Check(check_folder, (_MANIFEST, _HEADER, FRAME_LOG, LINE_LOG), per="place")
BARE_FOLDERS = Check(check_bare_folders, per="home")
LINKED_FOLDERS = Check(check_linked_folders, per="home")
