"""Ledger rows as the app writes them, typed so narrowly that one which decodes needs no validator.

Each type is at least as strict as the schema, which judges every other row. No field is skipped or left untyped,
since msgspec would not look at the encoding or the depth of its value.
"""

from functools import partial
from typing import Annotated, Literal

from msgspec import Meta, field, json

from celestea_cli.apps.celestea.ledger.rows import Cost, Extraction, Price, Step, TurnTotal, Usage
from celestea_cli.formats.jsonl import decode_block

# Small enough for sums in integers to equal the app's in doubles.
_Count = Annotated[int, Meta(ge=0, le=2**32)]
_Ordinal = Annotated[int, Meta(ge=1, le=2**32)]
_PricedBy = Literal["table", "record", "unpriced"]


class _Usage(Usage, frozen=True, forbid_unknown_fields=True):
    prompt_tokens: _Count
    completion_tokens: _Count
    total_tokens: _Count
    cache_read: _Count
    reasoning_tokens: _Count


class _Price(Price, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: str | None
    currency: str
    unit: str
    input: float = field(name="in")
    output: float = field(name="out")
    cache_read: float


class _Cost(Cost, frozen=True, forbid_unknown_fields=True):
    pass


class _Step(Step, frozen=True, kw_only=True, forbid_unknown_fields=True, tag="ok"):
    v: Literal[1]
    turn: int | None
    turn_id: str | None
    step: _Ordinal
    attempt: _Count
    usage: _Usage | None
    price: _Price | None
    cost: _Cost | None
    priced_by: _PricedBy
    billed_unknown: bool
    base_url_host: str | None = None
    error_kind: Literal["generate", "stream", "timeout"] | None = None
    http_status: int | None = None
    retryable: bool | None = None
    fallback_from: str | None = None


class _FailedStep(_Step, frozen=True, tag="error"):
    pass


class _Extraction(Extraction, frozen=True, kw_only=True, forbid_unknown_fields=True, tag="extraction"):
    v: Literal[1]
    usage: _Usage | None
    price: _Price | None
    cost: _Cost | None
    priced_by: _PricedBy
    status: Literal["ok", "no-op", "error"]
    base_url_host: str | None = None
    entries: _Count = 0


class _TurnTotal(TurnTotal, frozen=True, kw_only=True, forbid_unknown_fields=True, tag="turn_total"):
    v: Literal[1]
    turn: int | None
    turn_id: str | None
    steps: _Ordinal
    attempts: _Ordinal
    usage: _Usage | None
    cost: _Cost | None
    cost_complete: bool
    priced_by: _PricedBy
    unpriced_models: tuple[str, ...]
    billed_unknown_steps: _Count
    outcome: Literal["completed", "cancelled", "step_limit", "interrupted", "error"]


decode_plain_rows = partial(decode_block, json.Decoder(_Step | _FailedStep | _Extraction | _TurnTotal))
