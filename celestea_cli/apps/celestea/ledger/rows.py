"""Ledger rows as doctor recomputes them, in doubles and rounded as in the app. Sums use the leaner `entries`."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from math import floor
from typing import Any

from msgspec import Struct, field, json

from celestea_cli.costs.totals import format_amount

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


Row = Step | Extraction | TurnTotal

decode_row: Callable[[bytes], Row] = json.Decoder(OkStep | FailedStep | Extraction | TurnTotal).decode


BILLIONTHS_PER_MICRO = 1000
DEFAULT_CURRENCY = "CNY"

Micros = tuple[int, int, int, int]
"""A cost's PARTS, in whole millionths of a currency unit."""


def to_micros(amount: float) -> int:
    """Round an amount to millionths. Halves go up, as in JavaScript, and not to the even neighbour."""
    try:
        return (floor(amount * 2e6) + 1) // 2  # Doubling is exact, where adding a half is not.
    except OverflowError:
        return int(max(-sys.float_info.max, min(amount * 1e6, sys.float_info.max)))


def recorded(cost: Cost) -> Micros:
    return to_micros(cost.input), to_micros(cost.output), to_micros(cost.cache), to_micros(cost.total)


def charge(usage: Usage, price: Price, *, cached_twice: bool = False) -> Micros | None:
    """Price the tokens, or return None if a rate is no number. Before 2.6.0 the app charged `cached_twice`."""
    input_rate, output_rate, cache_rate = price.input, price.output, price.cache_read
    if type(input_rate) is not float or type(output_rate) is not float or type(cache_rate) is not float:
        return None
    prompt, cached = usage.prompt_tokens, usage.cache_read or 0.0
    fresh = prompt if cached_twice else prompt - cached if prompt > cached else 0.0
    # The order of the operations decides the last digit.
    read = to_micros(fresh / 1e6 * input_rate)
    written = to_micros(usage.completion_tokens / 1e6 * output_rate)
    cache = to_micros(cached / 1e6 * cache_rate)
    return read, written, cache, read + written + cache


def format_micros(micros: int) -> str:
    return format_amount(micros * BILLIONTHS_PER_MICRO)


Tokens = tuple[float, float, float, float, float]
"""A usage's five counters."""

_NO_TOKENS: Tokens = (0, 0, 0, 0, 0)


@dataclass(slots=True)  # Its fields are set for each row, and a Struct's are slower to set.
class Turn:
    """The sums of the steps that were read."""

    first: tuple[float, float] | None = None
    """(step, attempt), as is `last`."""
    last: tuple[float, float] = (0, 0)
    rows: int = 0
    weighted_attempts: float = 0
    """What early releases wrote as `attempts`."""
    billed_unknown: int = 0
    cost_complete: bool = True
    tokens: Tokens = _NO_TOKENS
    cost: Micros | None = None


class OpenTurns:
    """Pairs each turn's total with its steps. It must be given the rows in file order, the rotated file first."""

    def __init__(self) -> None:
        self._turns: dict[tuple[str, str | None], Turn] = {}

    def add(self, step: Step, cost: Micros | None) -> None:
        key, position = (step.session, step.turn_id), (step.step, step.attempt)
        turn = self._turns.get(key)
        # A crashed turn has no total, and its id comes round again after a clear or a compaction.
        if turn is None or position <= turn.last:
            turn = self._turns[key] = Turn(position)
        turn.rows += 1
        turn.last = position
        turn.weighted_attempts += step.attempt + 1
        if step.billed_unknown or step.priced_by == "unpriced":
            turn.billed_unknown += step.billed_unknown
            turn.cost_complete = False
        if usage := step.usage:
            prompt, completion, total, cached, reasoning = turn.tokens
            turn.tokens = (
                prompt + usage.prompt_tokens,
                completion + usage.completion_tokens,
                total + usage.total_tokens,
                cached + (usage.cache_read or 0),
                reasoning + (usage.reasoning_tokens or 0),
            )
        if cost:
            # As in the app, the first cost is taken as it is, and after that the total is the sum of the parts.
            if turn.cost:
                read, written, cache = turn.cost[0] + cost[0], turn.cost[1] + cost[1], turn.cost[2] + cost[2]
                cost = read, written, cache, read + written + cache
            turn.cost = cost

    def close(self, total: TurnTotal) -> Turn:
        return self._turns.pop((total.session, total.turn_id), None) or Turn()


def tokens_of(usage: Usage | None) -> Tokens:
    if usage is None:
        return _NO_TOKENS
    cached, reasoning = usage.cache_read or 0, usage.reasoning_tokens or 0
    return usage.prompt_tokens, usage.completion_tokens, usage.total_tokens, cached, reasoning
