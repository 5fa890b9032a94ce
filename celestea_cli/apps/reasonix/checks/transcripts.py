"""Check a transcript or its event log, whichever holds the history. Each file is read by a check of its own."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.base import Check, Inspection
from celestea_cli.apps.reasonix.checks import transcript_rules as own
from celestea_cli.apps.reasonix.checks.locks import check_open, held_lock, open_tail
from celestea_cli.apps.reasonix.conversation import Damage, Flaw
from celestea_cli.apps.reasonix.legacy.bare import read_bare
from celestea_cli.apps.reasonix.legacy.dag import Dag
from celestea_cli.apps.reasonix.legacy.repeats import REPEATED_ID
from celestea_cli.apps.reasonix.legacy.salvage import holds_whole_entry
from celestea_cli.apps.reasonix.legacy.schema1 import USUAL_START, read_schema1
from celestea_cli.apps.reasonix.legacy.sidecars import EVENT_LOG, LEASE, sidecar, transcript_of
from celestea_cli.apps.reasonix.legacy.transcript import later_schema, log_schema, read_transcript, schema_of_log
from celestea_cli.apps.reasonix.textlog import Line, is_json, read_lines
from celestea_cli.formats import rules
from celestea_cli.formats.encoding import converts_without_loss, open_text
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import DataFile
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

TRANSCRIPT = "reasonix.transcript"
LOG = "reasonix.event-log"

MOST_BYTES = 128 << 20
MOST_ITEMS = 100_000
_NEAR = 0.8

_REFUSED = "Reasonix can neither open nor migrate the session"
_CUT_OFF = "Reasonix does not migrate the session, and shows only what comes before this"
_RULES = {
    Damage.TORN_TAIL: rules.TORN_TAIL,
    Damage.HOLE: own.HOLE,
    Damage.SEQUENCE: own.SEQUENCE,
    Damage.UNSUPPORTED: rules.UNKNOWN_VALUE,
    Damage.PAST_LIMIT: rules.PAST_LIMIT,
    Damage.UNREADABLE: rules.UNREADABLE,
}


class _Reading(Struct, frozen=True):
    file: DataFile
    schema: int
    flaws: list[Flaw]
    messages: int = 0
    records: int = 0


def check_transcript(inspection: Inspection) -> Iterator[Finding]:
    for file in filter(_is_there, inspection.files()):
        yield from check_open([sidecar(file.path, LEASE)] if file.piped is None else [])
        if file.piped is not None or not log_schema(file.path):
            yield from _findings(_Reading(file, 0, read_bare(file.path, file.piped).flaws))
            yield from _foreign_bytes(file)
        elif not inspection.home.roots:
            yield from _pointer_to_log(file.path)


def check_log(inspection: Inspection) -> Iterator[Finding]:
    for file in filter(_is_there, inspection.files()):
        schema = schema_of_log(file.path, file.piped)
        if not schema:
            yield from _foreign(file)
            continue
        reading = _read_log(file, schema)
        yield from _findings(reading)
        yield from _limits(reading)
        transcript = transcript_of(file.path)
        if inspection.home.roots and reading.messages and not os.path.lexists(transcript):
            message = f"{transcript.name} is gone, so Reasonix neither lists nor migrates this session"
            yield own.ORPHAN_LOG.at(file.path, message, hint=f"create {transcript.name} beside it, as an empty file")


def _is_there(file: DataFile) -> bool:
    """The generic checks report all else."""
    return file.piped is not None or (os.path.isfile(file.path) and os.access(file.path, os.R_OK))


def _foreign_bytes(file: DataFile) -> Iterator[Finding]:
    """Only in lines that parse: a torn one may well end inside a character."""
    for line in read_lines(file.path, file.piped):
        if isinstance(line, Line) and not line.data.isascii():
            text = line.data.decode(errors="replace").encode()
            if text != line.data and is_json(text):
                yield rules.INVALID_UTF8.at(file.path, rules.NOT_UTF8, line=line.number)


def _pointer_to_log(path: Path) -> Iterator[Finding]:
    """A transcript that was named alone must not pass for sound when its log is not."""
    log = sidecar(path, EVENT_LOG)
    for flaw in [it for it in read_transcript(path).flaws if it.path == log and not _is_being_written(it, path)][:1]:
        message = f"its history is in {log.name}, where {flaw.reason}"
        yield _rule_of(flaw).at(path, message, hint=f"run doctor on {log.name}")


def _read_log(file: DataFile, schema: int) -> _Reading:
    if schema == 1:
        conversation, records = read_schema1(file.path, file.piped)
        return _Reading(file, schema, conversation.flaws, len(conversation.messages), records)
    if schema == 2:
        dag = Dag(file.path, file.piped)
        return _Reading(file, schema, dag.flaws, dag.message_count, dag.records)
    return _Reading(file, schema, [later_schema(file.path, schema)])


def _foreign(file: DataFile) -> Iterator[Finding]:
    lines = (line for line in read_lines(file.path, file.piped) if isinstance(line, Line))
    starts = (USUAL_START.match(line.data) for line in lines if line.number > 1)
    if any(start and start[2] in (b"replace", b"append", b"message") for start in starts):
        message = "its first record is damaged, so Reasonix ignores the later ones too and reads the transcript"
        hint = "if the transcript lacks turns, remove the log's first line in an editor and run doctor again"
        yield own.FOREIGN_LOG.at(file.path, message, line=1, hint=hint)
    elif file.size:
        message = "it is not an event log of any known schema, so Reasonix reads the transcript"
        yield own.FOREIGN_LOG.at(file.path, message, line=1, severity=Severity.NOTE)


def _limits(reading: _Reading) -> Iterator[Finding]:
    amounts = {"bytes": (reading.file.size, MOST_BYTES)}
    amounts |= {"records": (reading.records, MOST_ITEMS), "messages": (reading.messages, MOST_ITEMS)}
    for unit, (amount, most) in amounts.items():
        if amount >= most * _NEAR and reading.schema <= 2:
            severity, effect = (Severity.ERROR, "will not") if amount > most else (Severity.WARNING, "will soon not")
            message = f"it has {amount:,} {unit} and the limit is {most:,}; Reasonix {effect} open the session"
            yield own.REPLAY_LIMIT.at(reading.file.path, message, severity=severity, subject=unit)


def _findings(reading: _Reading) -> Iterator[Finding]:
    if not reading.flaws:
        return
    file = reading.file
    is_growing = file.piped is None and stamp_if_reachable(file.path) != file.stamp
    may_change = (
        file.piped is None
        and all(flaw.damage not in (Damage.UNSUPPORTED, Damage.PAST_LIMIT) for flaw in reading.flaws)
        and (reading.flaws[0].damage is not Damage.ENCODING or not _is_wide(file) or converts_without_loss(file.path))
    )
    for flaw in reading.flaws:
        if is_growing and flaw.damage is Damage.TORN_TAIL:
            continue
        rule = rules.UTF16 if flaw.damage is Damage.ENCODING and _is_wide(file) else _rule_of(flaw)
        fix = _fix_for(flaw, reading) if may_change else None
        if _is_being_written(flaw, transcript_of(file.path)):
            yield open_tail(flaw, fix)
        else:
            message = f"{flaw.reason}; {_effect(flaw, reading.schema)}"
            yield rule.at(file.path, message, line=flaw.line, offset=flaw.offset, fix=fix)


def _is_being_written(flaw: Flaw, transcript: Path) -> bool:
    return flaw.damage is Damage.TORN_TAIL and held_lock([sidecar(transcript, LEASE)]) is not None


def _is_wide(file: DataFile) -> bool:
    with open_text(file.source()) as text:
        return text.encoding.is_wide


def _rule_of(flaw: Flaw) -> Rule:
    if flaw.reason.startswith(REPEATED_ID):
        return own.REPEATED_ID
    return rules.BOM if flaw.damage is Damage.ENCODING else _RULES.get(flaw.damage, own.BAD_RECORD)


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
    return _CUT_OFF if schema == 1 and not flaw.reason.startswith(REPEATED_ID) else _REFUSED


def _fix_for(flaw: Flaw, reading: _Reading) -> Fix | None:
    path = reading.file.path
    if flaw.line is None:
        return None
    if flaw.damage not in (Damage.ENCODING, Damage.TORN_TAIL):
        return Fix.UNSAFE
    if flaw.damage is Damage.TORN_TAIL and reading.schema == 2 and holds_whole_entry(path, flaw):
        return Fix.UNSAFE
    # A log that the app accepts again hides whatever only the transcript holds.
    transcript = transcript_of(path)
    has_cache = reading.schema and transcript != path and os.path.isfile(transcript)
    return Fix.UNSAFE if has_cache and len(read_bare(transcript).messages) > reading.messages else Fix.SAFE


CHECK_TRANSCRIPT = Check(check_transcript, (TRANSCRIPT,))
CHECK_LOG = Check(check_log, (LOG,))
