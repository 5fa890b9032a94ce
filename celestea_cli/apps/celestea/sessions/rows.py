"""The rows of a session's history, read past damage, and the markers for what happens between messages."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from celestea_cli.formats import jsontext
from celestea_cli.formats.documents import fault_of
from celestea_cli.formats.encoding import Encoding, open_text
from celestea_cli.formats.jsonl import are_plainly_sound, is_plainly_sound, read_records, values_in
from celestea_cli.formats.limits import LimitError
from celestea_cli.formats.lines import line_batches, numbered_lines, without_ending
from celestea_cli.formats.schema import Schema
from celestea_cli.model.sessions import Marker, Skipped

_OUTCOMES = {"cancelled": "was cancelled", "step_limit": "reached the step limit", "interrupted": "was interrupted"}


class Row(Struct, frozen=True):
    fields: dict[str, Any]
    """Valid, so its `type` says which other fields it has."""
    unseen: str | None = None
    line: bytes | None = None
    """The line as it is stored, if all of it is this row."""


def read_rows(files: Sequence[Path], schema: Schema) -> Iterator[Row | Skipped]:
    unseen: str | None = None
    for path in files:
        try:
            with open_text(path) as text:
                if text.encoding is not Encoding.UTF8:
                    unseen = unseen or f"Celestea cannot read {path.name}, which is not plain UTF-8"
                for number, _, line in numbered_lines(text):
                    rows, reason, stops = _rows_in(line, schema)
                    if line and not line.endswith(b"\n") and _runs_into_next(path, files):
                        stops = True
                    if stops and not unseen:
                        unseen = f"Celestea stops reading at line {number:,} of {path.name}"
                    if reason:
                        yield Skipped(path, reason, line=number)
                    for fields in rows:
                        yield Row(fields, unseen, None if reason else line)
        except OSError as error:
            yield Skipped(path, fault_of(error).reason)


def refused_rows(files: Sequence[Path], schema: Schema) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield the objects that `read_rows` skips although they parse, each with its place and the reason."""
    for path in files:
        for number, value in read_records(path, schema, lambda skipped: None):
            if isinstance(value, dict) and (refusal := _refusal(value, schema)):
                yield value, f"Celestea refuses line {number:,} of {path.name}: {refusal}"


def has_damage(files: Sequence[Path], schema: Schema) -> bool:
    """Tell whether the app or `read_rows` would miss any of a history, without decoding sound rows. Raises OSError."""
    for path in files:
        with open_text(path) as text:
            line: bytes | None = None
            for _, _, lines in line_batches(text):
                if not are_plainly_sound(lines, schema) and _skips_any(lines, schema):
                    return True
                line = lines[-1]
            if text.encoding is not Encoding.UTF8 or (line and line[-1:] != b"\n" and _runs_into_next(path, files)):
                return True
    return False


def _skips_any(lines: list[bytes], schema: Schema) -> bool:
    return not lines or any(_rows_in(line, schema)[1] for line in lines if not is_plainly_sound(line, schema))


def _runs_into_next(path: Path, files: Sequence[Path]) -> bool:
    """Tell whether a later file has content. The app joins the files, so a missing newline glues two rows."""
    return any(os.path.isfile(later) and os.path.getsize(later) for later in files[files.index(path) + 1 :])


def _rows_in(line: bytes | None, schema: Schema) -> tuple[list[dict[str, Any]], str | None, bool]:
    """Return a line's valid rows, why any of it is skipped, and whether the app stops at it."""
    if line and is_plainly_sound(line, schema):
        try:
            return [jsontext.parse(line)], None, False
        except LimitError as limit:
            return [], f"the line is {limit}", False
    if line and without_ending(line).isspace():
        return [], "damaged line: only white space", True
    values, reason = values_in(line, schema)
    rows = []
    for value in values:
        if refusal := _refusal(value, schema):
            reason = reason or f"a row that Celestea refuses: {refusal}"
        else:
            rows.append(value)
    return rows, reason, line is not None and reason is not None


def _refusal(value: Any, schema: Schema) -> str | None:
    return next((fault.message for fault in schema.violations(value) if fault.refuses_row), None)


def with_markers(rows: Iterable[Row | Skipped]) -> Iterator[Row | Skipped | Marker]:
    """Yield the rows, with a marker after each that ends a turn, leaves one unended or belongs to a compaction."""
    open_turn: str | None = None
    for row in rows:
        yield row
        if isinstance(row, Skipped) or not row.fields["type"].startswith(("turn_", "compaction_")):
            continue  # The patterns below would take a tenth of a search.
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
        error = f"({outcome['error']['kind']}): {outcome['error']['message']}"
        return Marker(f"{turn} failed {error}", failed=True, error=error)
    return Marker(f"{turn} {_OUTCOMES[outcome]}", failed=True) if outcome in _OUTCOMES else Marker(f"{turn} completed")
