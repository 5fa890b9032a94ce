"""A session's history: its segments and current log, read as one sequence of rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from celestea_cli.apps.base import CheckContext
from celestea_cli.apps.celestea.checks.calls import Spot, Step, orphan
from celestea_cli.apps.celestea.formats.checkpoint import Checkpoint, OpenTurn, judge_open_turn
from celestea_cli.apps.celestea.formats.plain_rows import decode_plain_rows
from celestea_cli.apps.celestea.layout import LOG_NAME, PRECOMPACT_NAME, TURN_ID, Layout, SessionFolder, segment_number
from celestea_cli.apps.session_restorer import restore_advice
from celestea_cli.common.folders import list_folder
from celestea_cli.common.words import quoted
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.model.advice import DOCTOR_FIX, Command
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

SEGMENT_GAP = Rule(
    id="link/segment-gap",
    severity=Severity.WARNING,
    summary="A part of a session's history is missing",
    what="Celestea numbers the older parts of a log from 1 and never removes just one, but a number is absent.",
    effect="It joins the parts that remain without a word, so you and the model miss the turns between them.",
    remedy="`celestea sessions restore ID` takes the missing turns from celestea's backups, or with `--from` from "
    "another copy of the home.",
    hint="bring the turns back with " + Command("sessions restore", "SESSION"),
)
MISSING_LOG = Rule(
    id="state/missing-log",
    severity=Severity.WARNING,
    summary="A rotated session has no current log",
    what="The folder has older parts of a log but no `cli-main.jsonl`, as a crash during rotation leaves it.",
    effect="Celestea neither lists nor opens the session, though its history is there.",
    remedy="`celestea doctor --fix` creates the empty log, unless a temporary file may hold the real one or the "
    "session would then hide another of its name.",
    hint="bring the log back with " + Command("sessions restore", "SESSION"),
)
TURN_ORDER = Rule(
    id="link/turn-order",
    severity=Severity.NOTE,
    summary="A turn's id repeats or goes back",
    what="An earlier turn has this id, or the turn before has a higher number. A compaction after a rotation, a cut "
    "in an older part and two logs joined by hand all cause this.",
    effect="Celestea reads the turns in file order. It may not close a crashed turn whose id has ended before.",
    remedy="Nothing needs doing.",
    hint="nothing needs doing",
)
MISSING_PARENT = Rule(
    id="link/missing-parent",
    severity=Severity.NOTE,
    summary="An answer or a sub-call has no parent",
    what="No question comes before this `user_answer`, or no call of its turn has this sub-call's `parent_id`.",
    effect="Celestea shows the row without what led to it. The model sees neither kind of row.",
    remedy="Nothing needs doing.",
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
    remedy="Check that the latest turns are there. The earlier log is `cli-main.jsonl.precompact`, until the "
    "next compaction replaces it. `celestea sessions restore ID` puts its turns back.",
    hint="check that the latest turns are there",
)


class _Value(Struct, gc=False):
    attachments: Any = None


class Row(Struct, gc=False):
    """The few fields that link rows. A plain row has, under the same names, those that are read of its type."""

    type: str
    id: Any = None
    parent_id: Any = None
    attachments: Any = None
    value: _Value | list[msgspec.Raw] | str | int | float | bool | None = None


_MARKERS = frozenset({"turn_start", "turn_end", "compaction_start", "compaction_end"})
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")
_skim = msgspec.json.Decoder(Row).decode


class History:
    """What is still unsettled after the rows read so far."""

    def __init__(
        self, tracked_turn: str | None = None, summarised: Sequence[range] = (), *, from_start: bool = True
    ) -> None:
        self.images: dict[str, Spot] = {}
        """Where each image that the model is sent is first mentioned."""
        self.unsent_images: dict[str, Spot] = {}
        self.step: Step | None = None
        self.open_turn: tuple[str, Spot] | None = None
        self.compaction: Spot | None = None
        self.tracked_turn_ended = False
        self._tracked_turn = tracked_turn
        self._summarised = summarised
        self._is_summarised = False
        """Whether the model is sent a summary in place of this turn, so that its rows can fail no request."""
        self._calls_of_turn: set[str] = set()
        self._questions: set[str] = set()
        self._turns: set[str] = set()
        self._turn_number = -1
        self._knows_calls = from_start
        self._is_calling = False
        self._soundness: list[Callable[[], bool]] = []

    def read(self, context: CheckContext, file: DataFile) -> Iterator[Finding]:
        """Take in the next file, and yield the faults in how its rows link up."""
        path = file.path
        self._soundness.append(lambda: context.is_sound(file))
        for line, row in context.records(file, _skim, decode_plain_rows):
            kind = row.type
            if kind == "tool_call":
                found = self._take_call(row, Spot(path, line))
            else:
                self._is_calling = False
                if kind == "tool_result":
                    found = self._take_result(row, Spot(path, line))
                elif kind == "thinking_delta":
                    continue
                else:
                    found = self._take_other(row, Spot(path, line))
            if found:
                yield from found

    def _is_sound(self) -> bool:
        """Tell whether all rows so far were read. One that was not may hold the other half of a pair."""
        return self._knows_calls and all(is_sound() for is_sound in self._soundness)

    def _take_call(self, row: Row, spot: Spot) -> Iterable[Finding]:
        found: Iterable[Finding] = ()
        step = self.step
        if row.parent_id is None:
            if step is None or not self._is_calling:
                found = self._unanswered() if step and step.waiting else ()
                step = self.step = Step(step is None or not step.is_patched, spot, {})
                self._is_calling = True
            if not self._is_summarised:
                step.waiting.setdefault(row.id, []).append(spot)
        elif row.parent_id not in self._calls_of_turn:
            message = f"the sub-call {quoted(row.id)} is part of {quoted(row.parent_id)}, which its turn lacks"
            found = self._parentless(message, row, spot)
        self._calls_of_turn.add(row.id)
        if step:
            step.end = spot
        return found

    def _take_result(self, row: Row, spot: Spot) -> Iterable[Finding]:
        step, is_sub_call = self.step, row.parent_id is not None
        if type(row.value) is _Value and row.value.attachments:
            _note_images(
                row.value.attachments, spot, self.unsent_images if is_sub_call or self._is_summarised else self.images
            )
        has_call = row.id in self._calls_of_turn if is_sub_call else step and step.answer(row.id)
        if not has_call and self._knows_calls and not self._is_summarised:
            return [orphan(row.id, spot, is_sub_call=is_sub_call, is_sound=self._is_sound())]
        if step:
            step.end = spot
        return ()

    def _take_other(self, row: Row, spot: Spot) -> Iterable[Finding]:
        kind = row.type
        found: Iterable[Finding] = ()
        if kind in ("user_message", "assistant_message"):
            found, self.step = self._unanswered(), None
            if kind == "user_message" and row.attachments:
                _note_images(row.attachments, spot, self.unsent_images if self._is_summarised else self.images)
        elif kind in _MARKERS:
            self._note_marker(row, spot)
            if kind == "turn_start" and (fault := self._misnumbering(row.id)):
                message = f"the turn {quoted(row.id)} {fault}"
                found = [TURN_ORDER.at(spot.path, message, line=spot.line, subject=row.id)]
        elif kind == "user_question":
            self._questions.add(row.id)
        elif kind == "user_answer" and row.id not in self._questions:
            found = self._parentless(f"no question comes before the answer {quoted(row.id)}", row, spot)
        return found

    def _unanswered(self) -> Iterable[Finding]:
        return self.step.unanswered() if self.step and self.step.waiting and self._is_sound() else ()

    def _parentless(self, message: str, row: Row, spot: Spot) -> Iterable[Finding]:
        return [MISSING_PARENT.at(spot.path, message, line=spot.line, subject=row.id)] if self._is_sound() else ()

    def _misnumbering(self, turn_id: str) -> str | None:
        """Take in a turn's id, and say what is odd about it."""
        previous = self._turn_number
        if match := TURN_ID.fullmatch(turn_id):
            self._turn_number = int(match[1])
        if turn_id in self._turns:
            return "has the id of an earlier one"
        self._turns.add(turn_id)
        return f"follows turn-{previous}" if self._turn_number < previous else None

    def _note_marker(self, row: Row, spot: Spot) -> None:
        if row.type == "turn_start":
            self.open_turn, self._knows_calls = (row.id, spot), True
            self._calls_of_turn.clear()
            match = self._summarised and TURN_ID.fullmatch(row.id)
            self._is_summarised = any(int(match[1]) in turns for turns in self._summarised) if match else False
        elif row.type == "turn_end":
            self._is_summarised = False
            self.tracked_turn_ended |= row.id == self._tracked_turn
            if self.open_turn and self.open_turn[0] == row.id:
                self.open_turn = None
        else:
            self.compaction = spot if row.type == "compaction_start" else None


def _note_images(items: Any, spot: Spot, mentions: dict[str, Spot]) -> None:
    """Note the items that the app takes for images. A tool's value may hold anything under the same key."""
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict) and item.get("media_type") in _IMAGE_TYPES and "width" in item and "height" in item:
            mentions.setdefault(text_in(item, "attachment_id"), spot)


def check_segments(segments: list[DataFile], home: Home, session_id: str) -> Iterator[Finding]:
    """Report each gap in the numbers of these segments, which are in numeric order."""
    expected = 1
    for segment in segments:
        number = segment_number(segment.path.name) or 0
        if number > expected:
            first = f"{LOG_NAME}.{expected}"
            absent = f"{first} is" if number == expected + 1 else f"{first} to .{number - 1} are"
            message = f"{absent} missing before this part; Celestea shows the history without those turns"
            yield SEGMENT_GAP.at(segment.path, message, subject=first, hint=restore_advice(home, session_id))
        expected = number + 1


def missing_log(session: SessionFolder, layout: Layout) -> Finding:
    path = session.path / LOG_NAME
    message = "the session has older parts but no current log, so Celestea does not list it"
    if any(entry.name.startswith(f"{LOG_NAME}.tmp") for entry in list_folder(session.path, {})):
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
    if history.step and state is not OpenTurn.RUNNING:
        yield from history.step.unanswered()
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
