"""A session's history: its segments and current log, read as one sequence of rows."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from celestea_cli.apps.base import CheckContext
from celestea_cli.apps.celestea.formats.checkpoint import Checkpoint, OpenTurn, judge_open_turn
from celestea_cli.apps.celestea.layout import LOG_NAME, PRECOMPACT_NAME, Layout, SessionFolder, segment_number
from celestea_cli.common.words import quoted
from celestea_cli.manifest.home import DataFile
from celestea_cli.model.advice import DOCTOR_FIX
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

SEGMENT_GAP = Rule(
    id="link/segment-gap",
    severity=Severity.WARNING,
    summary="A part of a session's history is missing",
    what="Celestea numbers the older parts of a log from 1 and never removes just one, but a number is absent.",
    effect="It joins the parts that remain without a word, so you and the model miss the turns between them.",
    remedy="Restore the missing `cli-main.jsonl.<n>` from a backup. The other parts need no renumbering.",
    hint="restore the missing part from a backup",
)
MISSING_LOG = Rule(
    id="state/missing-log",
    severity=Severity.WARNING,
    summary="A rotated session has no current log",
    what="The folder has older parts of a log but no `cli-main.jsonl`, as a crash during rotation leaves it.",
    effect="Celestea neither lists nor opens the session, though its history is there.",
    remedy="`celestea doctor --fix` creates the empty log, unless a temporary file may hold the real one or the "
    "session would then hide another of its name.",
    hint="restore cli-main.jsonl from a backup",
)
ORPHAN_RESULT = Rule(
    id="link/orphan-result",
    severity=Severity.WARNING,
    summary="A tool result has no call",
    what="No readable `tool_call` before this `tool_result` waits for its id, in any part of the log. "
    "For a sub-call, which the model never sees, this is a note.",
    effect="Celestea sends the result to the model as it is, and a provider may reject the whole history.",
    remedy="No repair invents a call. If the session no longer runs, remove that line while the app is stopped.",
    hint="if the provider rejects the session, remove this line while the app is stopped",
)
UNANSWERED_CALL = Rule(
    id="link/unanswered-call",
    severity=Severity.NOTE,
    summary="A tool call has no result",
    what="The turn was cancelled or crashed between a `tool_call` and its `tool_result`.",
    effect="Celestea tells the model that the call was cancelled, and leaves the log as it is.",
    remedy="Nothing needs doing. No repair invents a result.",
    hint="nothing needs doing",
)
OPEN_TURN = Rule(
    id="state/open-turn",
    severity=Severity.WARNING,
    summary="A session's last turn has no end",
    what="The last `turn_start` has no `turn_end`. It is a warning when the checkpoint shows a crash in that turn, "
    "and a note when the turn may be running or nothing shows what became of it.",
    effect="At start Celestea closes a crashed turn of the active session only. Elsewhere the turn stays open, "
    "and a compaction drops it.",
    remedy="`celestea doctor --fix` ends a crashed turn as `interrupted`, as the app would. Others are left alone.",
    hint="nothing needs doing; the session can go on",
)
UNFINISHED_COMPACTION = Rule(
    id="state/unfinished-compaction",
    severity=Severity.WARNING,
    summary="A compaction did not finish",
    what="The last `compaction_start` has no `compaction_end`: the log was replaced, but not loaded again.",
    effect="Celestea reads the shortened log. Turns made just after the compaction may not have reached it.",
    remedy="Check that the latest turns are there. The earlier log is `cli-main.jsonl.precompact`; copy it "
    "elsewhere to keep it, since the next compaction replaces it.",
    hint="check that the latest turns are there",
)


class _Value(Struct, gc=False):
    attachments: Any = None


class Row(Struct, gc=False):
    """The few fields that link rows. The long texts are skipped, which is what keeps doctor fast."""

    type: str
    id: Any = None
    parent_id: Any = None
    attachments: Any = None
    value: _Value | list[msgspec.Raw] | str | int | float | bool | None = None


class Spot(Struct, frozen=True, gc=False):
    path: Path
    line: int


_MARKERS = frozenset({"turn_start", "turn_end", "compaction_start", "compaction_end"})
_skim = msgspec.json.Decoder(Row).decode


class History:
    """What is still unsettled after the rows read so far."""

    def __init__(self, tracked_turn: str | None = None, *, from_start: bool = True) -> None:
        self.attachments: dict[str, Spot] = {}
        """Where each image is first mentioned."""
        self.waiting_calls: dict[str, Spot] = {}
        self.open_turn: tuple[str, Spot] | None = None
        self.compaction: Spot | None = None
        self.tracked_turn_ended = False
        self._tracked_turn = tracked_turn
        self._calls_of_turn: set[str] = set()
        self._knows_calls = from_start

    def read(self, context: CheckContext, file: DataFile) -> Iterator[Finding]:
        """Take in the next file, and yield its orphan results."""
        path, waiting, calls = file.path, self.waiting_calls, self._calls_of_turn
        for line, row in context.records(file, _skim):
            kind = row.type
            if kind == "tool_call":
                calls.add(row.id)
                if row.parent_id is None:
                    waiting[row.id] = Spot(path, line)
            elif kind == "tool_result":
                if waiting.pop(row.id, None) is None and row.id not in calls and self._knows_calls:
                    yield _orphan(row, path, line)
                if type(row.value) is _Value and row.value.attachments:
                    self._note_attachments(row.value.attachments, Spot(path, line))
            elif kind == "user_message":
                if row.attachments:
                    self._note_attachments(row.attachments, Spot(path, line))
            elif kind in _MARKERS:
                self._note_marker(row, Spot(path, line))

    def _note_marker(self, row: Row, spot: Spot) -> None:
        if row.type == "turn_start":
            self.open_turn, self._knows_calls = (row.id, spot), True
            self._calls_of_turn.clear()
        elif row.type == "turn_end":
            self.tracked_turn_ended |= row.id == self._tracked_turn
            if self.open_turn and self.open_turn[0] == row.id:
                self.open_turn = None
        else:
            self.compaction = spot if row.type == "compaction_start" else None

    def _note_attachments(self, items: Any, spot: Spot) -> None:
        if not isinstance(items, list):
            return
        for item in items:
            if isinstance(item, dict) and "media_type" in item and isinstance(item.get("attachment_id"), str):
                self.attachments.setdefault(item["attachment_id"], spot)


def _orphan(row: Row, path: Path, line: int) -> Finding:
    message = f"the tool result {quoted(row.id)} answers no readable call"
    if row.parent_id is None:
        return ORPHAN_RESULT.at(path, f"{message}; a provider may reject the history", line=line, subject=row.id)
    message += "; it is a sub-call's, which the model never sees"
    hint = "nothing needs doing"
    return ORPHAN_RESULT.at(path, message, line=line, subject=row.id, severity=Severity.NOTE, hint=hint)


def check_segments(segments: list[DataFile]) -> Iterator[Finding]:
    """Report each gap in the numbers of these segments, which are in numeric order."""
    expected = 1
    for segment in segments:
        number = segment_number(segment.path.name) or 0
        if number > expected:
            first = f"{LOG_NAME}.{expected}"
            absent = f"{first} is" if number == expected + 1 else f"{first} to .{number - 1} are"
            message = f"{absent} missing before this part; Celestea shows the history without those turns"
            yield SEGMENT_GAP.at(segment.path, message, subject=first)
        expected = number + 1


def missing_log(session: SessionFolder, layout: Layout) -> Finding:
    path = session.path / LOG_NAME
    message = "the session has older parts but no current log, so Celestea does not list it"
    if any(name.startswith(f"{LOG_NAME}.tmp") for name in os.listdir(session.path)):
        hint = "a temporary file beside it may be the log; if so, rename it"
    elif any(copy.has_log for copy in layout.copies_of(session.id, session.lifecycle)):
        hint = "another session has the same name; rename this folder, then run " + DOCTOR_FIX
    else:
        return MISSING_LOG.at(path, message, subject=session.id, fix=Fix.SAFE)
    return MISSING_LOG.at(path, message, subject=session.id, hint=hint)


def check_ending(history: History, checkpoint: Checkpoint, log: Path, *, is_sound: bool) -> Iterator[Finding]:
    """Report what a history leaves open. In a damaged one, the row that closes it may be among the bad ones."""
    state = None
    if history.open_turn:
        turn_id, spot = history.open_turn
        state = judge_open_turn(checkpoint, turn_id, id_ended_before=history.tracked_turn_ended)
        yield _open_turn(turn_id, spot, state, is_sound=is_sound, has_log=log.is_file())
    if not is_sound:
        return
    if state is not OpenTurn.RUNNING:
        for call_id, spot in history.waiting_calls.items():
            message = f"the tool call {quoted(call_id)} has no result; Celestea tells the model that it was cancelled"
            yield UNANSWERED_CALL.at(spot.path, message, line=spot.line, subject=call_id)
    if history.compaction:
        kept = log.with_name(PRECOMPACT_NAME).exists()
        message = f"this compaction did not finish; the earlier log {'is' if kept else 'is missing from'} "
        yield UNFINISHED_COMPACTION.at(history.compaction.path, message + PRECOMPACT_NAME, line=history.compaction.line)


def _open_turn(turn_id: str, spot: Spot, state: OpenTurn, *, is_sound: bool, has_log: bool) -> Finding:
    turn, severity, hint = f"the last turn, {quoted(turn_id)},", Severity.NOTE, OPEN_TURN.hint
    if state is OpenTurn.RUNNING:
        message, hint = f"{turn} may be running: the process that the checkpoint names is alive", "let it finish"
    elif state is OpenTurn.CRASHED:
        message = f"{turn} was cut off by a crash; Celestea closes it only if it starts with this session active"
        if is_sound and has_log:
            return OPEN_TURN.at(spot.path, message, line=spot.line, subject=turn_id, fix=Fix.SAFE)
        severity, hint = Severity.WARNING, DOCTOR_FIX + " closes it once the log is sound"
    else:
        message = f"{turn} has no readable end, and no checkpoint makes Celestea close it"
    return OPEN_TURN.at(spot.path, message, line=spot.line, subject=turn_id, severity=severity, hint=hint)
