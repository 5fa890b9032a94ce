"""The usage ledger's arithmetic: each cost against its own price, and each turn's total against its steps."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.celestea.ledger.plain_rows import decode_plain_rows
from celestea_cli.apps.celestea.ledger.rows import (
    Call,
    Micros,
    OpenTurns,
    Step,
    Turn,
    TurnTotal,
    Usage,
    charge,
    decode_row,
    format_micros,
    recorded,
    tokens_of,
)
from celestea_cli.common.words import counted, quoted
from celestea_cli.costs.totals import COUNTERS, PARTS
from celestea_cli.manifest.home import DataFile
from celestea_cli.model.findings import Finding, Rule, Severity

_ROTATED = ".1"
_NEVER_REWRITTEN = "The usage ledger records what was spent, so no repair rewrites it. "

WRONG_COST = Rule(
    id="link/ledger-cost",
    severity=Severity.WARNING,
    summary="A usage row's cost does not follow from its price",
    what="The row's tokens, at the prices stored in that same row, do not give its cost, or those prices are "
    "missing or not numbers. Today's pricing.json plays no part.",
    effect="Celestea never works a cost out again, so its totals include the figure as it stands.",
    remedy=_NEVER_REWRITTEN + "Compare that period with your provider's bill.",
    hint="totals use the recorded cost; compare them with your provider's bill",
)
CACHE_CHARGED_TWICE = Rule(
    id="state/cache-charged-twice",
    severity=Severity.NOTE,
    summary="Old usage rows charge cached tokens twice",
    what="Before 2.6.0, Celestea charged cached tokens at the input price as well as at the cache price.",
    effect="Totals that include those rows are too high. What the provider billed is not affected.",
    remedy=_NEVER_REWRITTEN + "Later releases charge new rows correctly.",
    hint="nothing needs doing; totals for that period are too high",
)
WRONG_TOTAL = Rule(
    id="link/turn-total",
    severity=Severity.WARNING,
    summary="A turn's total differs from its steps",
    what="A `turn_total` row does not restate the steps written for that turn since its previous total. Steps that "
    "may have been rotated away, or lost in a damaged line, are allowed for.",
    effect="Celestea sums only the steps. If some were lost or edited, its usage and cost figures are wrong.",
    remedy=_NEVER_REWRITTEN + "Compare that period with your provider's bill.",
    hint="totals use the steps; compare them with your provider's bill",
)
UNPRICED = Rule(
    id="link/unpriced-model",
    severity=Severity.NOTE,
    summary="A model was used without a price",
    what="Rows record tokens for a model that pricing.json did not list at the time.",
    effect="Their cost is unknown, not zero, so every total that covers them is a lower bound.",
    remedy="Add the model's exact id to pricing.json and restart Celestea. Old rows are never priced again.",
    hint="to price future calls, list the model in pricing.json and restart Celestea",
)
MISSING_COUNTER = Rule(
    id="state/missing-token-counter",
    severity=Severity.WARNING,
    summary="A usage row lacks a token counter",
    what="A step's `usage` has no `cache_read` or no `reasoning_tokens`. Celestea writes both, so something else "
    "wrote or edited the row.",
    effect="Celestea's sum of that counter becomes NaN for every total that covers the row.",
    remedy=_NEVER_REWRITTEN + "While the app is stopped, you can add the counter with the value 0.",
    hint="while the app is stopped, add the counter with the value 0",
)


class _Repeats(Struct):
    """Rows that get one finding together, at the first of them."""

    line: int
    count: int = 0


def check_ledger(context: CheckContext) -> Iterator[Finding]:
    files = {file.path: file for file in context.files()}
    older = {path: files.get(Path(f"{path}{_ROTATED}")) for path in files}
    rotated = {file.path for file in older.values() if file}
    for path, file in files.items():
        if path not in rotated:
            parts = [it for it in (older[path], file) if it]
            history = _History(context, parts)
            for part in parts:
                yield from history.check(part)


class _History:
    """A ledger and its rotated part, read as one."""

    def __init__(self, context: CheckContext, files: list[DataFile]) -> None:
        self._context = context
        self._files = files
        self._turns = OpenTurns()
        self._sessions_with_total: set[str] = set()
        self._start_may_be_cut = not context.home.is_whole or files[0].path.name.endswith(_ROTATED)

    def check(self, file: DataFile) -> Iterator[Finding]:
        unpriced: dict[str | None, _Repeats] = {}
        charged_twice: _Repeats | None = None
        for line, row in self._context.records(file, decode_row, decode_plain_rows):
            cost, usage = recorded(row.cost) if row.cost else None, row.usage
            if isinstance(row, Step):
                self._turns.add(row, cost)
                if usage and (usage.cache_read is None or usage.reasoning_tokens is None):
                    names = " and ".join(name for name in COUNTERS if getattr(usage, name) is None)
                    message = f"usage lacks {names}; Celestea's sum becomes NaN"
                    yield MISSING_COUNTER.at(file.path, message, line=line, pointer="/usage")
            elif isinstance(row, TurnTotal):
                if fault := self._total_fault(row, cost):
                    yield WRONG_TOTAL.at(file.path, fault, line=line)
                continue
            if usage is None or row.priced_by == "record":
                continue
            if cost is None and row.priced_by != "table":
                unpriced.setdefault(row.model, _Repeats(line)).count += 1
            elif cost and row.price and cost == charge(usage, row.price):
                continue
            elif cost and row.price and cost == charge(usage, row.price, cached_twice=True):
                charged_twice = charged_twice or _Repeats(line)
                charged_twice.count += 1
            else:
                yield WRONG_COST.at(file.path, _cost_fault(row, usage, cost), line=line, pointer="/cost")
        yield from _notes(file.path, unpriced, charged_twice)

    def _total_fault(self, total: TurnTotal, cost: Micros | None) -> str | None:
        turn = self._turns.close(total)
        is_first = total.session not in self._sessions_with_total
        self._sessions_with_total.add(total.session)
        if total.steps > turn.rows:
            began_earlier = self._start_may_be_cut and is_first and turn.first != (1, 0)
            if began_earlier or not all(map(self._context.is_sound, self._files)):
                return None
        difference = _difference(total, cost, turn)
        name = f"{quoted(total.turn_id or '-')} in {quoted(total.session)}" if difference else ""
        return difference and f"the total of {name} has {difference}; Celestea sums the steps"


def _difference(total: TurnTotal, cost: Micros | None, turn: Turn) -> str | None:
    if total.steps != turn.rows:
        return f"steps {total.steps:.15g}, but the ledger holds {turn.rows}"
    if total.attempts not in (turn.rows, turn.weighted_attempts):
        return f"attempts {total.attempts:.15g}, but the ledger holds {turn.rows}"
    if (tokens := tokens_of(total.usage)) != turn.tokens:
        name, stated, summed = next(it for it in zip(COUNTERS, tokens, turn.tokens, strict=True) if it[1] != it[2])
        return f"usage.{name} {stated:.15g}, but its steps give {summed:.15g}"
    if cost != turn.cost:
        return _cost_difference(cost, turn.cost, "its steps give")
    if total.billed_unknown_steps != turn.billed_unknown:
        return f"billed_unknown_steps {total.billed_unknown_steps:.15g}, but its steps give {turn.billed_unknown}"
    if total.cost_complete != turn.cost_complete:
        return f"cost_complete {str(total.cost_complete).lower()}, but its steps say otherwise"
    return None


def _cost_fault(row: Call, usage: Usage, cost: Micros | None) -> str:
    expected = charge(usage, row.price) if row.price else None
    if expected is None:
        return "the row counts as priced, but its price is missing or holds a rate that is not a number"
    difference = _cost_difference(cost, expected, "its tokens at its own price give")
    return f"the row has {difference}; Celestea sums what is recorded"


def _cost_difference(stated: Micros | None, expected: Micros | None, source: str) -> str:
    if stated is None or expected is None:
        has, should = (f"a cost of {format_micros(it[-1])}" if it else "no cost" for it in (stated, expected))
        return f"{has}, but {source} {should}"
    part, given, due = next(it for it in zip(PARTS, stated, expected, strict=True) if it[1] != it[2])
    return f"cost.{part} {format_micros(given)}, but {source} {format_micros(due)}"


def _notes(path: Path, unpriced: dict[str | None, _Repeats], charged_twice: _Repeats | None) -> Iterator[Finding]:
    for model, rows in unpriced.items():
        name = quoted(model) if model else "an unnamed model"
        message = f"{name} had no price in {counted(rows.count, 'row')}, so totals leave that cost out"
        yield UNPRICED.at(path, message, line=rows.line, subject=model)
    if charged_twice:
        message = f"cached tokens are charged twice in {counted(charged_twice.count, 'row')}, as they were before 2.6.0"
        yield CACHE_CHARGED_TWICE.at(path, message, line=charged_twice.line)


LEDGER = Check(check_ledger, ("celestea.usage-ledger",), per="place")
