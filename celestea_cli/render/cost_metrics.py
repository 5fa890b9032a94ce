"""Turn a sum of costs into metrics."""

from collections.abc import Sequence

from celestea_cli.costs.budget import Verdict
from celestea_cli.costs.summary import Summary
from celestea_cli.costs.totals import BILLION, COUNTERS, ESTIMATE, FLAT_RATE
from celestea_cli.render.metrics import Gauge


def cost_gauges(summary: Summary, by: Sequence[str], verdicts: Sequence[Verdict], warnings: int) -> list[Gauge]:
    """Return the gauges of a sum, labelled with its dimensions. A cost that is unknown has no series."""
    groups = [(dict(zip(by, key, strict=True)), group) for key, group in summary.groups.items()]
    unknown = [(key, sum(it.unknown.values())) for key, it in groups]
    tokens = [(key | {"counter": name}, it.tokens[at]) for key, it in groups for at, name in enumerate(COUNTERS)]
    budgets = [({"currency": it.currency}, it.is_met) for it in verdicts]

    def amounts(apart: str | None) -> list[tuple[dict[str, str], float]]:
        return [
            (key | {"currency": currency}, amount / BILLION)
            for key, group in groups
            for currency, amount in (group.amounts_apart(apart) if apart else group.totals).items()
        ]

    return [
        Gauge("ledger_calls", "The calls that were summed.", [(key, it.records) for key, it in groups]),
        Gauge("ledger_tokens", "Their tokens. The counters overlap, so choose one.", tokens),
        Gauge("ledger_cost", "Their known cost, in units of the currency.", amounts(None)),
        Gauge("ledger_unknown_cost_calls", "The calls whose cost is unknown or incomplete.", unknown),
        Gauge("ledger_flat_rate", "What the calls on flat-rate plans were worth.", amounts(FLAT_RATE)),
        Gauge("ledger_estimate", "Unpriced calls at today's prices.", amounts(ESTIMATE)),
        Gauge("ledger_budget_met", "1 if the budget is met.", budgets),
        Gauge("ledger_skipped_lines", "The lines that could not be read.", [({}, summary.damage.skipped_lines)]),
        Gauge("ledger_warnings", "The warnings that were printed on standard error.", [({}, warnings)]),
    ]
