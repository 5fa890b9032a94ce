"""Repairs within one session's folder."""

import stat
import time
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.apps.celestea.checks.attachments import ATTACHMENT_HASH, MISSING_ATTACHMENT
from celestea_cli.apps.celestea.checks.calls import ORPHAN_RESULT, UNANSWERED_CALL
from celestea_cli.apps.celestea.checks.history import MISSING_LOG, OPEN_TURN
from celestea_cli.apps.celestea.checks.sidecars import VOID_SIDECAR
from celestea_cli.apps.celestea.formats.checkpoint import owner_edit
from celestea_cli.apps.celestea.layout import ATTACHMENTS, CHECKPOINT_NAME, LOG_NAME, RENAMABLE_SIDECARS, history_files
from celestea_cli.apps.celestea.sessions.engine import cancelled_result
from celestea_cli.apps.celestea.sessions.images import whole_copy
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.documents import Document, require_document
from celestea_cli.formats.encoding import open_text
from celestea_cli.formats.json_edits import JsonEditor, encode
from celestea_cli.formats.lines import numbered_lines
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import Edit, Plan, Splice, Write


def plan_turn_end(context: RepairContext) -> Plan:
    """Plan the end of a crashed turn, in the log and in the checkpoint.

    The log goes first: if we are cut off after it, the app clears the checkpoint's turn by itself.
    """
    turn_id = context.findings[0].subject or ""
    log, checkpoint = context.path.with_name(LOG_NAME), context.path.with_name(CHECKPOINT_NAME)
    row = encode({"type": "turn_end", "id": turn_id, "outcome": "interrupted"}) + b"\n"
    splices = _record_recovery(_document_with(checkpoint, "open_turn"), turn_id)
    turn = f"the crashed turn {quoted(turn_id)}"
    return Plan(
        (
            Edit(log, context.stamp(log), new_lines=row, keep_mtime=True, why=f"end {turn} as interrupted"),
            Edit(checkpoint, context.stamp(checkpoint), splices, keep_mtime=True, why=f"record the end of {turn}"),
        )
    )


def _record_recovery(checkpoint: Document, turn_id: str) -> tuple[Splice, ...]:
    """Return the edits that record a recovery in a checkpoint.

    `updated_at` stays: it tells when the process in `pid` lived, and so whether that pid has been reused.
    """
    editor, fields = JsonEditor(checkpoint), checkpoint.fields
    entry = {"at": int(time.time() * 1000), "action": "synthesize_turn_end", "turn_id": turn_id}

    def set_key(key: str, value: Any) -> Splice:
        return editor.replace(f"/{key}", value) if key in fields else editor.add("", value, key)

    noted = editor.add("/repaired", entry) if "repaired" in fields else set_key("repaired", [entry])
    return set_key("open_turn", None), set_key("last_outcome", "interrupted"), noted


def plan_cancelled_results(context: RepairContext) -> Plan:
    rows: dict[int | None, bytes] = defaultdict(bytes)
    for finding in context.findings:
        rows[finding.line] += encode(cancelled_result(finding.subject)) + b"\n"
    splices = tuple(
        Splice(start + len(line), start + len(line), (b"" if line.endswith(b"\n") else b"\n") + rows[number])
        for number, start, line in _lines(context, rows)
    )
    why = f"answer {counted(len(context.findings), 'tool call')} as cancelled"
    return Plan((Edit(context.path, context.stamp(context.path), splices, keep_mtime=True, why=why),))


def plan_orphans_aside(context: RepairContext) -> Plan:
    lines = _lines(context, {finding.line for finding in context.findings})
    splices = tuple(Splice(start, start + len(line)) for _, start, line in lines)
    why = f"set aside {counted(len(splices), 'tool result')} that no call waits for"
    return Plan((Edit(context.path, context.stamp(context.path), splices, keep_mtime=True, why=why),))


def _lines(context: RepairContext, numbers: Container[int | None]) -> Iterator[tuple[int, int, bytes]]:
    with open_text(context.path) as text:
        yield from ((number, start, line) for number, start, line in numbered_lines(text) if line and number in numbers)


def plan_images(context: RepairContext) -> Plan:
    """Plan to copy each missing or damaged image from a session that has it whole."""
    steps = []
    for finding in context.findings:
        source = whole_copy(finding.subject or "", context.home)
        if source is None:
            raise InputError("the other session's image changed after it was checked")
        why = f"copy the image from {source.parent.parent}"
        if finding.rule == ATTACHMENT_HASH.id:
            steps.append(Write(context.path, context.stamp(context.path), source, shown=False, why=why))
        else:
            path, mode = context.path.with_name(ATTACHMENTS) / source.name, stat.S_IMODE(context.stamp(source).mode)
            steps.append(Write(path, None, source, mode, shown=False, acl_from=source, why=why))
    return Plan(tuple(steps))


def plan_empty_log(context: RepairContext) -> Plan:
    """Plan an empty log for a rotated session that has none.

    It takes after the newest segment, so the session is no less private and keeps its place in the list.
    """
    segments = history_files(context.path.parent)
    if not segments:
        raise InputError("its older parts are gone")
    newest = context.stamp(segments[-1])
    why = "create the empty log that a rotation leaves"
    mode = stat.S_IMODE(newest.mode)
    return Plan((Write(context.path, None, b"", mode, newest.mtime_ns, acl_from=segments[-1], why=why),))


def plan_owner(context: RepairContext) -> Plan:
    sidecar = _document_with(context.path, "session")
    return Plan((owner_edit(context.path, context.stamp(context.path), sidecar, context.findings[0].subject or ""),))


def _document_with(path: Path, key: str) -> Document:
    if key not in (document := require_document(path)).fields:
        raise InputError("it changed after it was checked")
    return document


TURN_END = Repair(plan_turn_end, (OPEN_TURN,))
EMPTY_LOG = Repair(plan_empty_log, (MISSING_LOG,))
OWNER = Repair(plan_owner, (VOID_SIDECAR,), RENAMABLE_SIDECARS)
CANCELLED_RESULTS = Repair(plan_cancelled_results, (UNANSWERED_CALL,))
ORPHANS = Repair(plan_orphans_aside, (ORPHAN_RESULT,))
IMAGES = Repair(plan_images, (MISSING_ATTACHMENT, ATTACHMENT_HASH))
