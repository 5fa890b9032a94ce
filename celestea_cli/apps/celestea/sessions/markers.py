"""What happens between messages: turns that end badly or never, and compactions."""

from collections.abc import Iterable, Iterator
from typing import Any

from celestea_cli.apps.celestea.sessions.rows import Row
from celestea_cli.model.sessions import Marker, Skipped

_OUTCOMES = {"cancelled": "was cancelled", "step_limit": "reached the step limit", "interrupted": "was interrupted"}


def with_markers(rows: Iterable[Row | Skipped]) -> Iterator[Row | Skipped | Marker]:
    """A marker follows the row that it tells of."""
    open_turn: str | None = None
    for row in rows:
        yield row
        match row:
            case Row({"type": "turn_start", "id": turn}):
                if open_turn is not None:
                    yield Marker(f"{open_turn} never ended", failed=True)
                open_turn = turn
            case Row({"type": "turn_end", "id": turn}):
                open_turn = None
                yield _outcome(turn, row.fields.get("outcome"))
            case Row({"type": "compaction_start"}):
                yield Marker("the history was compacted: a summary stands for older turns")
            case Row({"type": "compaction_end"}):
                yield Marker("the compaction finished")
    if open_turn is not None:
        yield Marker(f"{open_turn} has not ended")


def _outcome(turn: str, outcome: Any) -> Marker:
    if isinstance(outcome, dict):
        return Marker(f"{turn} failed ({outcome['error']['kind']}): {outcome['error']['message']}", failed=True)
    return Marker(f"{turn} {_OUTCOMES[outcome]}", failed=True) if outcome in _OUTCOMES else Marker(f"{turn} completed")
