"""Check transcripts, their event logs and their meta files. Of the first two, the one with the history counts."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.reasonix.checks.locks import check_open, held_lock, open_tail
from celestea_cli.apps.reasonix.checks.stores import RESCUE, with_restore_hint
from celestea_cli.apps.reasonix.checks.tool_calls import call_findings
from celestea_cli.apps.reasonix.formats.conversation import REPEATED_ID_REASON, Damage, Flaw
from celestea_cli.apps.reasonix.formats.folders import Base, bases_by_path, read_layout
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.paths import folder_name, is_same_folder, slug_of, usable_path
from celestea_cli.apps.reasonix.formats.textlog import UNSEARCHED, Line, is_json, is_wide, read_lines
from celestea_cli.apps.reasonix.formats.tool_calls import call_flaws
from celestea_cli.apps.reasonix.formats.transcripts.bare import read_bare
from celestea_cli.apps.reasonix.formats.transcripts.dag import Dag
from celestea_cli.apps.reasonix.formats.transcripts.load_fixes import as_loaded
from celestea_cli.apps.reasonix.formats.transcripts.meta import is_recovery_copy
from celestea_cli.apps.reasonix.formats.transcripts.salvage import holds_whole_entry
from celestea_cli.apps.reasonix.formats.transcripts.schema1 import USUAL_START, read_schema1
from celestea_cli.apps.reasonix.formats.transcripts.transcript import (
    later_schema,
    log_schema,
    read_transcript,
    schema_of_log,
)
from celestea_cli.apps.reasonix.layout import EVENT_LOG, LEASE, global_root, log_of, sidecar, transcript_of
from celestea_cli.apps.reasonix.sessions.visibility import is_imported
from celestea_cli.common.words import quoted
from celestea_cli.formats.encoding import converts_without_loss
from celestea_cli.formats.key_case import lowered
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.model import generic_rules
from celestea_cli.model.advice import UNSAFE_FIX, Command
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

_SALVAGE = f"`{UNSAFE_FIX.line}`"

BAD_RECORD = Rule(
    id="syntax/transcript-record",
    severity=Severity.ERROR,
    summary="A line of a Reasonix transcript or event log is not a record",
    what="The line is not JSON, a field has the wrong type, or a record lacks what its type needs.",
    effect="One such line makes Reasonix refuse a whole transcript. In an unbranched event log it shows what comes "
    "before the line, cuts the rest off at its next save, and does not migrate the session.",
    remedy=f"{_SALVAGE} keeps every good record, moves the rest to the journal and corrects the later indexes.",
    hint=RESCUE,
)
HOLE = Rule(
    id="syntax/log-hole",
    severity=Severity.ERROR,
    summary="A line of a branching Reasonix event log cannot be read",
    what="The log has the format schema-2, in which each message points at the one before it, and a line is damaged.",
    effect="The CLI refuses the session. The Desktop app skips the line; if that held a message, it silently drops "
    "all that came before it.",
    remedy=f"{_SALVAGE} moves the damage to the journal, and joins the messages on either side of it.",
    hint=RESCUE,
)
SEQUENCE = Rule(
    id="link/log-sequence",
    severity=Severity.ERROR,
    summary="The records of a Reasonix event log do not add up to a history",
    what="In a log that cannot branch (schema-1), a record appends at the wrong index, because one before it was lost "
    "or written twice. Or a log that can branch (schema-2) has no live branch.",
    effect="Reasonix does not migrate the session. At a wrong index it stops reading, and its next save cuts the "
    "log there.",
    remedy=f"{_SALVAGE} corrects the index, and drops a record that was written twice.",
    hint=RESCUE,
)
REPEATED_ID = Rule(
    id="link/repeated-message-id",
    severity=Severity.ERROR,
    summary="Two messages of a Reasonix transcript have one id",
    what="A message was written twice, or two transcripts were joined.",
    effect="Reasonix cannot convert the transcript, so it can be neither continued nor migrated.",
    remedy=f"{_SALVAGE} keeps both and empties the later id, for which Reasonix then derives a new one.",
    hint="remove the later id while the app is stopped",
)
FOREIGN_LOG = Rule(
    id="state/ignored-event-log",
    severity=Severity.WARNING,
    summary="Reasonix ignores a transcript's event log",
    what="Its first record is of no known schema. Releases before 1.0 kept other data under this name, which is "
    "only a note. It is a warning if later lines are Reasonix's records, since the first is then damaged.",
    effect="Reasonix reads the transcript instead, which may be older than the log.",
    remedy="If the transcript lacks turns, remove the log's first line in an editor and run doctor again.",
    hint="nothing needs doing",
)
ORPHAN_LOG = Rule(
    id="link/log-without-transcript",
    severity=Severity.WARNING,
    summary="A Reasonix event log has lost its transcript",
    what="`<name>.events.jsonl` holds messages, but there is no `<name>.jsonl` beside it.",
    effect="Reasonix finds sessions by their transcripts, so it neither lists nor migrates this one.",
    remedy="Create an empty `<name>.jsonl`. The history is read from the log.",
    hint="create an empty transcript beside it",
)
REPLAY_LIMIT = Rule(
    id="state/replay-limit",
    severity=Severity.ERROR,
    summary="A Reasonix event log is near or past what the app will replay",
    what="The limits are 128 MiB, 100,000 records and 100,000 messages. From 80% of one it is a warning. "
    "It is not reported once v5 holds all of the transcript.",
    effect="Past a limit, Reasonix will not open the transcript. A migration has no such limit.",
    remedy="Move it to the current format with `celestea migrate v4-to-v5`, or go on in a new session.",
    hint="migrate it with " + Command("migrate v4-to-v5") + ", or go on in a new session",
)
WORKSPACE = Rule(
    id="link/transcript-workspace",
    severity=Severity.WARNING,
    summary="A Reasonix transcript names another workspace than its folder's",
    what="The `workspace_root` in its meta file is not the workspace whose folder it lies in.",
    effect="The Desktop app does not import it, and records a workspace conflict.",
    remedy="Move the transcript and its sidecars to that workspace's folder, or remove `workspace_root`.",
    hint="move the session's files to that workspace's folder, or remove workspace_root",
)


TRANSCRIPT = "reasonix.transcript"
LOG = "reasonix.event-log"

MOST_BYTES = 128 << 20
MOST_ITEMS = 100_000
_NEAR = 0.8

_REFUSED = "Reasonix can neither open nor migrate the session"
_CUT_OFF = "Reasonix does not migrate the session, and shows only what comes before this"
_RULES = {
    Damage.TORN_TAIL: generic_rules.TORN_TAIL,
    Damage.HOLE: HOLE,
    Damage.SEQUENCE: SEQUENCE,
    Damage.UNSUPPORTED: generic_rules.UNKNOWN_VALUE,
    Damage.PAST_LIMIT: generic_rules.PAST_LIMIT,
    Damage.UNREADABLE: generic_rules.UNREADABLE,
}


class _Scan(Struct, frozen=True):
    file: DataFile
    schema: int
    flaws: list[Flaw]
    messages: int = 0
    records: int = 0
    histories: tuple[list[Message], ...] = ()
    """The messages of each live head, as they are stored."""
    is_aside: bool = False
    """Whether the app does not list the conversation, so that damage cannot stop it."""


def check_transcript(context: CheckContext) -> Iterator[Finding]:
    for file in filter(_is_there, context.files()):
        if file.piped is None and log_of(file.path) == file.path and context.home.is_whole:
            continue  # It is a conflict copy of a log.
        yield from check_open([sidecar(file.path, LEASE)] if file.piped is None else [])
        if file.piped is not None or not log_schema(file.path):
            bare = read_bare(file.path, file.piped)
            scan = _Scan(file, 0, bare.flaws, histories=(bare.messages,), is_aside=_is_aside(context.home, file))
            yield from (with_restore_hint(context.home, file.path, it) for it in _findings(scan))
            yield from _refused_calls(context.home, scan)
            yield from _foreign_bytes(file)
        elif not context.home.is_whole:
            yield from _pointer_to_log(file.path)


def check_log(context: CheckContext) -> Iterator[Finding]:
    for file in filter(_is_there, context.files()):
        schema = schema_of_log(file.path, file.piped)
        is_aside = _is_aside(context.home, file)
        if not schema:
            yield from [] if file.path in context.home.once(read_layout).asides else _foreign(file)
            continue
        scan = replace(_read_log(file, schema), is_aside=is_aside)
        transcript = transcript_of(file.path)
        yield from (with_restore_hint(context.home, transcript, it) for it in _findings(scan))
        if is_aside:
            continue
        yield from _refused_calls(context.home, scan)
        if (limits := list(_limits(scan))) and not is_imported(context.home, transcript):
            yield from limits
        if context.home.is_whole and scan.messages and not os.path.lexists(transcript):
            message = f"{transcript.name} is gone, so Reasonix neither lists nor migrates this session"
            yield ORPHAN_LOG.at(file.path, message, hint=f"create {transcript.name} beside it, as an empty file")


def _refused_calls(home: Home, scan: _Scan) -> Iterator[Finding]:
    """Report the refused tool calls of an undamaged history that the app may still be asked to open."""
    file, transcript = scan.file, transcript_of(scan.file.path)
    with_tools = (history for history in scan.histories if any(it.tool_calls or it.tool_call_id for it in history))
    flaws = [flaw for history in with_tools for flaw in call_flaws(file.path, as_loaded(history, ""))]
    if flaws and not (scan.flaws or scan.is_aside or is_imported(home, transcript)):
        yield from call_findings(file.path, flaws, fix=Fix.SAFE if file.piped is None else None)


def _is_aside(home: Home, file: DataFile) -> bool:
    return not home.once(read_layout).asides.keys().isdisjoint((file.path, transcript_of(file.path)))


def _is_there(file: DataFile) -> bool:
    """Tell whether a file can be read. The generic checks report one that cannot."""
    return file.piped is not None or (os.path.isfile(file.path) and os.access(file.path, os.R_OK))


def _foreign_bytes(file: DataFile) -> Iterator[Finding]:
    """Report invalid UTF-8 in the lines that parse. A torn line may well end inside a character."""
    for line in read_lines(file.path, file.piped):
        if isinstance(line, Line) and not line.data.isascii():
            text = line.data.decode(errors="replace").encode()
            if text != line.data and is_json(text):
                yield generic_rules.INVALID_UTF8.at(file.path, generic_rules.NOT_UTF8, line=line.number)


def _pointer_to_log(path: Path) -> Iterator[Finding]:
    """Report the first flaw in the log of a transcript that was named alone, which must not pass for sound."""
    log = sidecar(path, EVENT_LOG)
    flaws = (flaw for flaw in read_transcript(path).flaws if flaw.path == log and not _is_being_written(flaw, path))
    if flaw := next(flaws, None):
        message = f"its history is in {log.name}, where {flaw.reason}"
        yield _rule_of(flaw).at(path, message, hint=f"run doctor on {log.name}")


def _read_log(file: DataFile, schema: int) -> _Scan:
    if schema == 1:
        conversation, records = read_schema1(file.path, file.piped)
        return _Scan(file, schema, conversation.flaws, len(conversation.messages), records, (conversation.messages,))
    if schema == 2:
        dag = Dag(file.path, file.piped)
        return _Scan(file, schema, dag.flaws, len(dag.nodes), dag.records, tuple(map(dag.messages, dag.live_heads())))
    return _Scan(file, schema, [later_schema(file.path, schema)])


def _foreign(file: DataFile) -> Iterator[Finding]:
    lines = (line for line in read_lines(file.path, file.piped) if isinstance(line, Line))
    starts = (USUAL_START.match(line.data) for line in lines if line.number > 1)
    if any(start and start[2] in (b"replace", b"append", b"message") for start in starts):
        message = "its first record is damaged, so Reasonix ignores the later ones too and reads the transcript"
        hint = "if the transcript lacks turns, remove the log's first line in an editor and run doctor again"
        yield FOREIGN_LOG.at(file.path, message, line=1, hint=hint)
    elif file.size:
        message = "it is not an event log of any known schema, so Reasonix reads the transcript"
        yield FOREIGN_LOG.at(file.path, message, line=1, severity=Severity.NOTE)


def _limits(scan: _Scan) -> Iterator[Finding]:
    amounts = {"bytes": (scan.file.size, MOST_BYTES)}
    amounts |= {"records": (scan.records, MOST_ITEMS), "messages": (scan.messages, MOST_ITEMS)}
    for unit, (amount, most) in amounts.items():
        if amount >= most * _NEAR and scan.schema <= 2:
            severity, effect = (Severity.ERROR, "will not") if amount > most else (Severity.WARNING, "will soon not")
            message = f"it has {amount:,} {unit} and the limit is {most:,}; Reasonix {effect} open the session"
            yield REPLAY_LIMIT.at(scan.file.path, message, severity=severity, subject=unit)


def _findings(scan: _Scan) -> Iterator[Finding]:
    if not scan.flaws:
        return
    file = scan.file
    is_growing = file.piped is None and stamp_if_reachable(file.path) != file.stamp
    may_change = (
        file.piped is None
        and all(flaw.damage not in (Damage.UNSUPPORTED, Damage.PAST_LIMIT) for flaw in scan.flaws)
        and (scan.flaws[0].damage is not Damage.ENCODING or not is_wide(file.path) or converts_without_loss(file.path))
    )
    for flaw in scan.flaws:
        if is_growing and flaw.damage is Damage.TORN_TAIL:
            continue
        is_utf16 = flaw.damage is Damage.ENCODING and is_wide(file.path, file.piped)
        rule = generic_rules.UTF16 if is_utf16 else _rule_of(flaw)
        fix = _fix_for(flaw, scan) if may_change else None
        if _is_being_written(flaw, transcript_of(file.path)):
            yield open_tail(flaw, fix)
        elif scan.is_aside and flaw.damage is not Damage.PAST_LIMIT:
            message = f"{flaw.reason}; the app does not list this conversation, but could not read all of it"
            yield rule.at(file.path, message, line=flaw.line, offset=flaw.offset, fix=fix, severity=Severity.WARNING)
        else:
            message = f"{flaw.reason}; {_effect(flaw, scan.schema)}"
            yield rule.at(file.path, message, line=flaw.line, offset=flaw.offset, fix=fix)


def _is_being_written(flaw: Flaw, transcript: Path) -> bool:
    return flaw.damage is Damage.TORN_TAIL and held_lock([sidecar(transcript, LEASE)]) is not None


def _rule_of(flaw: Flaw) -> Rule:
    if flaw.reason.startswith(REPEATED_ID_REASON):
        return REPEATED_ID
    return generic_rules.BOM if flaw.damage is Damage.ENCODING else _RULES.get(flaw.damage, BAD_RECORD)


def _effect(flaw: Flaw, schema: int) -> str:
    match flaw.damage:
        case Damage.PAST_LIMIT:
            return "it was not checked"
        case Damage.UNSUPPORTED:
            return "a newer Reasonix probably wrote it, and older ones can neither open nor migrate the session"
        case Damage.ENCODING if schema:
            return "Reasonix ignores the log and reads the transcript, which may be older"
        case Damage.PAYLOAD if not flaw.lost:
            return "Reasonix cannot convert or migrate the session"
        case Damage.HOLE:
            return "the CLI refuses the session, and the Desktop app skips the line, which can hide all before it"
    return _CUT_OFF if schema == 1 and not flaw.reason.startswith(REPEATED_ID_REASON) else _REFUSED


def _fix_for(flaw: Flaw, scan: _Scan) -> Fix | None:
    path = scan.file.path
    if flaw.line is None:
        return None
    if flaw.damage not in (Damage.ENCODING, Damage.TORN_TAIL) or flaw.reason == UNSEARCHED:
        return Fix.UNSAFE
    if flaw.damage is Damage.TORN_TAIL and scan.schema == 2 and holds_whole_entry(path, flaw):
        return Fix.UNSAFE
    # A log that the app accepts again hides whatever only the transcript holds.
    transcript = transcript_of(path)
    has_cache = scan.schema and transcript != path and os.path.isfile(transcript)
    return Fix.UNSAFE if has_cache and len(read_bare(transcript).messages) > scan.messages else Fix.SAFE


def check_meta(context: CheckContext) -> Iterator[Finding]:
    home = context.home
    for file in context.files():
        root = usable_path(lowered(context.document(file).fields).get("workspace_root"))
        transcript = transcript_of(file.path)
        is_listed = root and os.path.lexists(transcript) and not _is_aside(home, file)
        base = home.once(bases_by_path).get(transcript) if is_listed else None
        if not (root and base) or _is_workspace_of(home, base, root):
            continue
        if not (is_recovery_copy(transcript) or is_imported(home, transcript)):
            message = f"it names the workspace {quoted(root)} but lies in another's folder; "
            yield WORKSPACE.at(file.path, message + "the Desktop app will not import it", pointer="/workspace_root")


def _is_workspace_of(home: Home, base: Base, root: str) -> bool:
    if base.tab_root:
        return is_same_folder(root, base.tab_root)
    if base.is_global:  # A copied home's files name the global workspace of the original.
        own = global_root(home)
        return is_same_folder(root, str(own)) or (home.confined and folder_name(root) == own.name)
    return base.path.name in (slug_of(root), slug_of(os.path.realpath(root)))


CHECK_TRANSCRIPT = Check(check_transcript, (TRANSCRIPT,))
CHECK_LOG = Check(check_log, (LOG,))
CHECK_META = Check(check_meta, ("reasonix.transcript-meta",))
