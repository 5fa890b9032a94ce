"""A session's rows as turns, with those that its last compaction removed."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.apps.celestea.layout import PRECOMPACT_NAME
from celestea_cli.apps.celestea.sessions.engine import CANCELLED_ERROR
from celestea_cli.apps.celestea.sessions.rows import read_rows
from celestea_cli.formats import jsontext
from celestea_cli.formats.jsonl import plain_text
from celestea_cli.formats.lines import without_ending
from celestea_cli.formats.loose import text_in
from celestea_cli.formats.schema import Schema
from celestea_cli.model.sessions import Skipped
from celestea_cli.model.turns import History, Turn, holds_all, line_up, step_digest

_SUMMARY, _OMISSION = "【上下文压缩】", "【上下文压缩·省略】"
_KEPT_TURNS = 4
_MARKERS = ("turn_start", "turn_end", "compaction_start", "compaction_end")
# A compaction writes the rows that it keeps anew, without unknown or null fields, so only these say what a row is.
_CONTENT = ("type", "id", "text", "name", "args", "value", "error", "questions", "answers")
_SORTED = msgspec.json.Encoder(order="sorted")


class StoredRow(Struct, frozen=True, gc=False):
    type: str
    text: bytes
    """The row as it is stored, without its line ending."""
    file: Path
    id: str
    is_nested: bool


def read_history(files: Sequence[Path], schema: Schema) -> History:
    """Read a session's segments and log, and put back in their places the turns that only `.precompact` holds."""
    history, summary_at = _read(files, schema)
    if summary_at is None or (before := files[-1].with_name(PRECOMPACT_NAME)) in files or not os.path.isfile(before):
        return history
    earlier = _read([before], schema)[0].turns
    whole = [at for at, turn in enumerate(earlier) if any(row.type == "turn_end" for row in turn.rows)]
    kept = set(whole[-_KEPT_TURNS:])
    earlier = [replace(turn, compacted=at not in kept) for at, turn in enumerate(earlier)]
    turns, later = history.turns[:summary_at], history.turns[summary_at:]
    if later and later[0].rows[0].type == "compaction_start" and not holds_all(earlier, later[:1]):
        turns.append(later.pop(0))  # Such a summary stands before the oldest turns, which are kept too.
    for pair in line_up(later, earlier):
        # The file says exactly what this compaction removed, so only the gaps of earlier ones stay unexplained.
        if pair.held:
            turns.append(replace(pair.held, follows_compaction=bool(pair.other and pair.other.follows_compaction)))
        elif pair.other and pair.other.compacted:
            turns.append(pair.other)
    return History(turns, history.skipped)


def removed_rows(turns: Sequence[Turn], precompact: Sequence[Turn]) -> dict[int, list[bytes]]:
    """Return the rows that only `.precompact` holds, by the number of the session's messages that precede them."""
    removed: dict[int, list[bytes]] = {}
    position = 0
    for pair in line_up(turns, precompact):
        if pair.held and not pair.held.compacted:
            position += sum(row.type not in _MARKERS for row in pair.held.rows)
        elif turn := pair.held or pair.other:
            removed.setdefault(position, []).extend(row.text for row in turn.rows)
    return removed


def _read(files: Sequence[Path], schema: Schema) -> tuple[History, int | None]:
    """Return the turns, and where those of the last file that holds a summary start."""
    groups: list[tuple[list[int], list[StoredRow]]] = [([], [])]
    skipped: list[Skipped] = []
    summary_at, gaps, has_ended = None, set[int](), False
    calls = set[str]()
    for file in files:
        first = None
        for item in read_rows([file], schema):
            if isinstance(item, Skipped):
                skipped.append(item)
                continue
            fields, stored = item.fields, without_ending(item.line) if item.line else plain_text(item.fields)
            row = StoredRow(fields["type"], stored, file, text_in(fields, "id"), bool(fields.get("parent_id")))
            said = fields["text"] if row.type == "user_message" else ""
            is_marker = row.type in _MARKERS or said.startswith(_OMISSION)
            opens = row.type in ("turn_start", "compaction_start") or (has_ended and not is_marker)
            if opens and groups[-1][0]:
                groups.append(([], []))
                calls.clear()
            has_ended = row.type == "turn_end" or (has_ended and not opens)
            first = len(groups) - 1 if first is None else first
            if said.startswith(_SUMMARY):
                summary_at = first
            if said.startswith(_OMISSION):  # The oldest turns were kept, so the gap is here and not after the summary.
                gaps -= {at for at in gaps if at > first}
            if said.startswith((_SUMMARY, _OMISSION)):
                gaps.add(len(groups))
            groups[-1][1].append(row)
            if row.type == "tool_call":
                calls.add(row.id)
            # Repairs add results that say "cancelled" and remove those without a call, and the turn stays the same.
            is_passing = row.type == "tool_result" and (row.id not in calls or fields.get("error") == CANCELLED_ERROR)
            if not (is_marker or is_passing):
                groups[-1][0].append(_digest(fields))
    if len(groups) > 1 and not groups[-1][0]:  # A turn in which nothing was said goes with the one before it.
        unsaid = groups.pop()[1]
        groups[-1][1].extend(unsaid)
    turns = [Turn(tuple(steps), rows, follows_compaction=at in gaps) for at, (steps, rows) in enumerate(groups)]
    return History([turn for turn in turns if turn.steps], skipped), summary_at


def _digest(fields: dict[str, Any]) -> int:
    content = list(map(fields.get, _CONTENT))
    if attachments := fields.get("attachments"):
        content.append([it["attachment_id"] for it in attachments])
    try:
        return step_digest(_SORTED.encode(content))
    except ValueError:
        return step_digest(_SORTED.encode(jsontext.cleaned(content)))
