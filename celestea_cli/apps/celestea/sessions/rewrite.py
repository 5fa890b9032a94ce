"""Lay a merged history out as files: each row in its segment or the log, with turn ids that rise."""

import math
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.celestea.layout import LOG_NAME, TURN_ID, segment_number
from celestea_cli.apps.celestea.sessions.engine import cancelled_result
from celestea_cli.apps.celestea.sessions.turns import StoredRow
from celestea_cli.formats import jsontext
from celestea_cli.formats.json_edits import encode
from celestea_cli.model.turns import Turn


def rows_of(turns: Sequence[Turn], own: Collection[Path]) -> list[StoredRow]:
    """Return the rows of a history. Those from its `own` files keep their bytes, unless their turn is renumbered."""
    rows = [row for turn in turns for row in (turn.rows if turn.rows[0].file in own else _made_whole(turn.rows))]
    highest, current = -1, None
    for at, row in enumerate(rows):
        if row.type == "turn_start":
            number = TURN_ID.fullmatch(row.id)
            highest = max(highest + 1, int(number[1]) if number else 0)
            current = f"turn-{highest}"
        if row.type in ("turn_start", "turn_end") and current and row.id != current:
            rows[at] = replace(row, id=current, text=encode(jsontext.parse(row.text) | {"id": current}))
    return rows


def files_of(rows: Sequence[StoredRow], own: Sequence[Path]) -> dict[str, bytes]:
    """Return each file's content. A row that comes back joins the next row's file, or a segment that is gone."""
    ranks = {file: segment_number(file.name) or math.inf for file in own}
    names = {rank: file.name for file, rank in ranks.items()} | {math.inf: LOG_NAME}
    places, following = [], math.inf
    for row in reversed(rows):
        following = ranks.get(row.file, following)
        places.append(following)
    lines: dict[str, list[bytes]] = {name: [] for name in names.values()}
    last: float = 0
    for row, place in zip(rows, reversed(places), strict=True):
        if row.file not in ranks and place < math.inf:
            gone = (segment_number(row.file.name) or 0, last, last + 1)
            place = next((it for it in gone if it and last <= it < place and it not in names), place)
        last = place
        lines.setdefault(names.get(place, f"{LOG_NAME}.{place}"), []).append(row.text + b"\n")
    return {name: b"".join(content) for name, content in lines.items()}


def _made_whole(rows: Sequence[StoredRow]) -> Iterator[StoredRow]:
    """Yield a turn as providers accept it: each call answered, no result without a call, and with an end."""
    waiting: list[StoredRow] = []
    start = None
    for row in rows:
        if row.type in ("user_message", "assistant_message", "turn_end"):
            yield from map(_cancelled, waiting)
            waiting.clear()
        if row.type in ("turn_start", "turn_end"):
            start = row if row.type == "turn_start" else None
        elif row.type == "tool_call" and not row.is_nested:
            waiting.append(row)
        elif row.type == "tool_result" and not row.is_nested:
            if (call := next((it for it in waiting if it.id == row.id), None)) is None:
                continue
            waiting.remove(call)
        yield row
    yield from map(_cancelled, waiting)
    if start:
        end = {"type": "turn_end", "id": start.id, "outcome": "interrupted"}
        yield replace(start, type="turn_end", text=encode(end))


def _cancelled(call: StoredRow) -> StoredRow:
    return replace(call, type="tool_result", text=encode(cancelled_result(call.id)))
