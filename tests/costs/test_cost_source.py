"""The shared sums serve a source whose rows are nothing like Celestea's."""

from decimal import Decimal

import pytest
from msgspec import Struct, json

from celestea_cli.costs.budget import judge, parse_budgets
from celestea_cli.costs.query import Query
from celestea_cli.costs.reader import Span, read_rows
from celestea_cli.costs.summary import Account, CostSource, Ledgers, sum_ledgers
from celestea_cli.costs.totals import BILLION, Sum, format_amount


class Charge(Struct):
    ts: float
    kind: str
    amount: Decimal


class Charges(CostSource):
    home_ledgers = None

    def batches(self, span, dimensions, summary):
        for rows in read_rows(span, json.Decoder(Charge), lambda line, number: []):
            yield from (({"kind": row.kind}, [row]) for row in rows)

    def total(self, rows):
        result = Sum(len(rows), costs={"USD": (0, 0, 0, sum(int(row.amount * BILLION) for row in rows))})
        result.set_times([row.ts for row in rows])
        return result


def test_nine_decimals_are_summed_grouped_and_held_to_a_budget(tmp_path):
    path = tmp_path / "charges.jsonl"
    rows = [(0, "chat", "0.999999999"), (60, "chat", "0.000000001"), (86400, "title", "0.000000002")]
    size = path.write_bytes(json.Encoder().encode_lines([Charge(*row) for row in rows]))

    summary = sum_ledgers([Account(Charges(), Ledgers([Span(path, 0, size)]))], Query(by=("day", "kind")))

    assert {key: group.cost_text for key, group in summary.groups.items()} == {
        ("1970-01-01", "chat"): "1.000000 USD",
        ("1970-01-02", "title"): "0.000000002 USD",
    }
    assert [verdict.exceeded for verdict in judge(parse_budgets(["1USD"]), summary)] == [True]


@pytest.mark.parametrize(("billionths", "text"), [(0, "0.000000"), (80_722_420, "0.08072242"), (-1000, "-0.000001")])
def test_an_amount_has_six_decimals_unless_it_needs_more(billionths, text):
    assert format_amount(billionths) == text
