"""Ledger rows as doctor recomputes them: every number is a double, as in the app. Sums use the leaner `entries`."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct, field, json

# The format does not type a price's values, and a row with an odd one still counts.
_Rate = float | str | bool | list[Any] | dict[str, Any] | None


class Usage(Struct, frozen=True, gc=False):
    prompt_tokens: float
    """It includes the cached tokens."""
    completion_tokens: float
    total_tokens: float
    cache_read: float | None = None
    reasoning_tokens: float | None = None


class Price(Struct, frozen=True, gc=False):
    """The rates per million tokens when the row was written."""

    version: Any = None
    currency: Any = None
    input: _Rate = field(name="in", default=None)
    output: _Rate = field(name="out", default=None)
    cache_read: _Rate = None


class Cost(Struct, frozen=True, gc=False):
    input: float = field(name="in")
    output: float = field(name="out")
    cache: float
    total: float


class BaseRow(Struct, frozen=True, gc=False, kw_only=True, tag_field="kind"):
    ts: float
    session: str
    turn_id: str | None = None
    usage: Usage | None = None
    cost: Cost | None = None
    """None is unknown, never zero."""
    priced_by: str = ""


class Call(BaseRow, frozen=True, kw_only=True):
    """One request to a model. Only these rows are ever summed."""

    provider: str | None = None
    model: str | None = None
    price: Price | None = None


class Step(Call, frozen=True, kw_only=True):
    step: float = 1
    attempt: float = 0
    billed_unknown: bool = False


class OkStep(Step, frozen=True, tag="ok"):
    pass


class FailedStep(Step, frozen=True, tag="error"):
    pass


class Extraction(Call, frozen=True, kw_only=True, tag="extraction"):
    """Background work on the workspace's memory, which is part of no turn's total."""

    status: str = ""


class TurnTotal(BaseRow, frozen=True, kw_only=True, tag="turn_total"):
    """A row that restates the steps of one turn."""

    steps: float = 0
    attempts: float = 0
    cost_complete: bool = False
    billed_unknown_steps: float = 0


Row = OkStep | FailedStep | Extraction | TurnTotal

decode_row: Callable[[bytes], Row] = json.Decoder(Row).decode
