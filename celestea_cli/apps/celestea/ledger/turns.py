"""Pair each turn's total with the steps that it restates."""

from msgspec import Struct

from celestea_cli.apps.celestea.ledger.costs import Micros, add
from celestea_cli.apps.celestea.ledger.rows import Step, TurnTotal, Usage

Tokens = tuple[float, float, float, float, float]
"""A usage's five counters."""

_NO_TOKENS: Tokens = (0, 0, 0, 0, 0)


class Turn(Struct, gc=False):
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
    """Give it the rows in file order, the rotated file first."""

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
        if step.usage:
            a, b = turn.tokens, tokens_of(step.usage)
            turn.tokens = a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4]
        if cost:
            turn.cost = add(turn.cost, cost)

    def close(self, total: TurnTotal) -> Turn:
        return self._turns.pop((total.session, total.turn_id), None) or Turn()


def tokens_of(usage: Usage | None) -> Tokens:
    if usage is None:
        return _NO_TOKENS
    cached, reasoning = usage.cache_read or 0, usage.reasoning_tokens or 0
    return usage.prompt_tokens, usage.completion_tokens, usage.total_tokens, cached, reasoning
