"""A ledger row cut down to what a sum needs, since decoding is most of a sum's time."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast

import msgspec
from msgspec import Meta, Struct, defstruct, field, json, structs

from celestea_cli.costs.reader import Damage
from celestea_cli.costs.summary import LAST_SECOND, Summary
from celestea_cli.costs.totals import COUNTERS, UNDATED
from celestea_cli.formats import jsontext
from celestea_cli.formats.limits import MAX_EXACT_INTEGER, LimitError
from celestea_cli.manifest.spec import load_manifest

T = TypeVar("T")

LEDGER = "celestea.usage-ledger"
KINDS = ("ok", "error", "extraction")
"""The rows that are summed. A `turn_total` only restates them."""

_LABELS = ("session", "turn_id", "provider", "base_url_host", "error_kind", "http_status", "step", "attempt", "outcome")
"""The fields that are decoded only for a query that needs them."""
_Count = Annotated[int, Meta(ge=0, le=MAX_EXACT_INTEGER)]
_Amount = Annotated[float, Meta(ge=0, le=1e9)]  # Far above this a double no longer holds every millionth.
_Seconds = Annotated[float, Meta(ge=0, le=LAST_SECOND)]


class Tokens(Struct, gc=False):
    prompt_tokens: _Count
    completion_tokens: _Count
    total_tokens: _Count
    cache_read: _Count = 0
    reasoning_tokens: _Count = 0


class Amounts(Struct, gc=False):
    input: _Amount = field(name="in")
    output: _Amount = field(name="out")
    cache: _Amount
    total: _Amount


class Tariff(Struct, frozen=True, gc=False):
    currency: str | None = None


class Entry(Struct, gc=False, kw_only=True):
    v: Literal[1] = 1
    ts: _Seconds
    kind: Literal["ok", "error", "extraction", "turn_total"]
    session: str | None = None
    turn_id: str | None = None
    step: Any = None
    attempt: Any = None
    provider: str | None = None
    model: str | None = None
    base_url_host: str | None = None
    usage: Tokens | None = None
    billed_unknown: bool = False
    error_kind: str | None = None
    http_status: int | None = None
    price: Tariff | None = None
    cost: Amounts | None = None
    priced_by: str | None = None
    status: str | None = None
    outcome: Any = None


@cache
def decoder_for(needed: frozenset[str]) -> json.Decoder[Entry]:
    """Build a decoder that passes over the _LABELS that are not `needed`, which then read as None."""
    unread = dict.fromkeys(set(_LABELS) - needed)
    read = [(it.name, it.type, field(default=it.default)) for it in structs.fields(Entry) if it.name not in unread]
    return json.Decoder(cast(type[Entry], defstruct("Skimmed", read, namespace=unread, kw_only=True, gc=False)))


class NotARowError(ValueError):
    """A value cannot be summed, and the message says why."""


def salvage_line(path: Path, summary: Summary, line: bytes, number: int) -> list[Entry]:
    """Return what can be summed of a line that the decoder refused, and tell `summary` of the rest."""
    values, loss = _values_in(line, summary.damage)
    entries = []
    for value in values:
        try:
            entry, odd = entry_of(value)
        except NotARowError as error:
            loss = loss or str(error)
            continue
        entries.append(entry)
        if odd:
            summary.damage.note_odd(path, number, odd)
    if loss:
        summary.skip(path, number, line, loss)
    return entries


def _values_in(line: bytes, damage: Damage) -> tuple[list[Any], str | None]:
    """Return the line's values, and why anything else in it is lost."""
    with suppress(jsontext.JsonError, LimitError):
        return [jsontext.parse(line)], None
    # Only damage pays for loading the validator.
    from celestea_cli.formats.jsonl import Damaged, Parsed, Unchecked, judge_line
    from celestea_cli.formats.schema_files import schema_of

    schema = schema_of(next(file for app in load_manifest().apps for file in app.files if file.id == LEDGER))
    verdict = judge_line(line, schema)
    if not isinstance(verdict, Damaged):
        return [], f"the line is {verdict.limit}" if isinstance(verdict, Unchecked) else None
    # No row holds another, so one that lies where a torn row expects a value is a row all the same.
    texts = [line[piece.start : piece.end] for piece in verdict.pieces]
    values = [it.value for text in texts if isinstance(it := judge_line(text, schema), Parsed)]
    damage.recovered_records += len(values)
    if len(values) == len(texts) and sum(map(len, texts)) == len(line):
        return values, None
    return values, "a fragment beside a whole row, which was kept" if values else verdict.reason


def entry_of(value: Any) -> tuple[Entry, list[str]]:
    """Take what is usable from a row that the decoder refused, and name the fields that are not."""
    if not isinstance(value, dict) or not isinstance(value.get("kind"), str):
        raise NotARowError("not a ledger row")
    if value["kind"] not in (*KINDS, "turn_total"):
        raise NotARowError("a row of an unknown kind")
    if value.get("v", 1) != 1:
        raise NotARowError("a row of an unknown version")
    row, odd = jsontext.cleaned(value), list[str]()

    def usable(found: Any, shape: Any, name: str, otherwise: T) -> Any | T:
        try:
            return msgspec.convert(found, shape)
        except msgspec.ValidationError:
            odd.append(name)
            return otherwise

    entry = Entry(ts=usable(row.get("ts"), _Seconds, "ts", UNDATED), kind=row["kind"])
    for name in ("session", "turn_id", "provider", "model", "base_url_host", "error_kind", "priced_by", "status"):
        setattr(entry, name, usable(row.get(name), str | None, name, None))
    entry.http_status = usable(_whole(row.get("http_status")), int | None, "http_status", None)
    entry.step, entry.attempt, entry.outcome = row.get("step"), row.get("attempt"), row.get("outcome")
    entry.billed_unknown = bool(usable(row.get("billed_unknown"), bool | None, "billed_unknown", True))
    entry.price = usable(row.get("price"), Tariff | None, "price", None)
    if "price" not in odd:  # An amount in no known currency can be added to nothing.
        entry.cost = usable(row.get("cost"), Amounts | None, "cost", None)
    if (usage := usable(row.get("usage"), dict | None, "usage", None)) is not None:
        usage |= {name: 0 for name in COUNTERS[3:] if usage.get(name) is None}
        entry.usage = Tokens(*(usable(_whole(usage.get(name)), _Count, f"usage.{name}", 0) for name in COUNTERS))
    return entry, odd if entry.kind in KINDS else []


def _whole(number: Any) -> Any:
    """To the app, `1.0` is a count."""
    return int(number) if isinstance(number, float) and number.is_integer() else number
