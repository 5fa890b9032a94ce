"""The usage ledger's arithmetic."""

import pytest

from tests.support.homes import jsonl

LEDGER = "usage-ledger.jsonl"
COST, TOTAL = "link/ledger-cost", "link/turn-total"
PRICE = {"version": "1", "currency": "USD", "unit": "per_mtok", "in": 1, "out": 2, "cache_read": 0.1}
TURN = {"v": 1, "ts": 1790000000, "session": "app/main", "turn": 0, "turn_id": "turn-0", "priced_by": "table"}
NO_PRICE = {"price": None, "cost": None, "priced_by": "unpriced"}


def usage(times=1):
    counts = {"prompt_tokens": 1000, "completion_tokens": 200, "total_tokens": 1200, "cache_read": 65}
    return {name: count * times for name, count in counts.items()} | {"reasoning_tokens": 0}


def cost(times=1, read=935, cache=7):
    """The cached tokens cost 6.5 millionths, which the app rounds up."""
    micros = {"in": read, "out": 400, "cache": cache, "total": read + 400 + cache}
    return {part: amount * times / 1e6 for part, amount in micros.items()}


def step(number=1, **changes):
    row = {"kind": "ok", "step": number, "attempt": 0, "model": "small", "billed_unknown": False, "price": PRICE}
    return TURN | row | {"usage": usage(), "cost": cost()} | changes


def total(count, **changes):
    row = {"kind": "turn_total", "steps": count, "attempts": count, "usage": usage(count), "cost": cost(count)}
    flags = {"cost_complete": True, "unpriced_models": [], "billed_unknown_steps": 0, "outcome": "completed"}
    return TURN | row | flags | changes


def found(celestea, *rows):
    celestea.write(LEDGER, jsonl(*rows), 0o600)
    return [(it["rule"], it["line"]) for it in celestea.doctor().json["findings"]]


FAILED = step(kind="error", usage=None, billed_unknown=True, **NO_PRICE)
RETRIED = {"usage": usage(), "cost": cost(), "cost_complete": False, "billed_unknown_steps": 1}
HEALTHY = {
    "two steps": [step(), step(2.0), total(2)],
    "a gap in the step numbers": [step(2), step(5), total(2)],
    "a turn id used again": [step(), total(1), step(), step(2), total(2)],
    "a crashed turn's id used again": [step(), step(2), step(), total(1)],
    "sessions side by side": [step(), step(session="b"), step(2), total(1, session="b"), total(2)],
    "an extraction within a turn": [step(), step(kind="extraction"), total(1)],
    "steps outside any turn": [step(), step(turn_id=None), step(turn_id=None), total(1)],
    "a retry": [FAILED, step(attempt=1), total(2, **RETRIED)],
    "attempts as once counted": [FAILED, step(2, attempt=1), total(2, attempts=3, **RETRIED)],
    "a cost that the provider gave": [step(cost=cost(3), priced_by="record")],
}


@pytest.mark.parametrize("case", HEALTHY)
def test_a_healthy_ledger(celestea, case):
    assert found(celestea, *HEALTHY[case]) == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"cost": cost(cache=6)}, "cost.cache 0.000006, but its tokens at its own price give 0.000007"),
        ({"cost": cost() | {"total": -1}, "kind": "extraction"}, "cost.total -1.000000"),
        ({"cost": None}, "no cost"),
        ({"cost": cost() | {"in": 1e308}}, "cost.in"),
        ({"price": None}, "price is missing"),
        *[({"price": PRICE | {"in": odd}}, "not a number") for odd in ("1", True, None, [], {})],
    ],
)
def test_a_cost_that_does_not_follow_from_its_price(celestea, changes, words):
    assert found(celestea, step(**changes)) == [(COST, 1)]
    assert words in celestea.doctor().finding(COST)["message"]


@pytest.mark.parametrize(
    "changes",
    [
        {"steps": 3},
        {"attempts": 5},
        {"usage": usage(3)},
        {"cost": cost(3)},
        {"cost": None},
        {"billed_unknown_steps": 1},
        {"cost_complete": False},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_a_total_that_differs_from_its_steps(celestea, changes):
    assert found(celestea, step(), step(2), total(2, **changes)) == [(TOTAL, 3)]
    assert next(iter(changes)) in celestea.doctor().finding(TOTAL)["message"]


def test_a_turn_runs_on_across_the_rotation(celestea):
    celestea.write(f"{LEDGER}.1", jsonl(step()), 0o600)
    assert found(celestea, step(2), total(2)) == []
    assert found(celestea, step(2), total(1)) == [(TOTAL, 2)]


def test_steps_may_be_missing_only_where_history_was_cut(celestea, cli):
    assert found(celestea, step(2), total(2)) == [(TOTAL, 2)]
    assert cli("doctor", celestea.path / LEDGER, "--json").rules == set()
    celestea.write(f"{LEDGER}.1", jsonl(step(2), total(2)), 0o600)
    assert found(celestea, step(2), total(2)) == [(TOTAL, 2)]


def test_a_damaged_step_is_reported_once_and_hides_no_other_fault(celestea):
    rows = [step(), b'{"v":1,"ts\n', total(2), step(), total(1, cost=cost(2))]
    assert found(celestea, *rows) == [("syntax/bad-line", 2), (TOTAL, 5)]


@pytest.mark.parametrize(
    ("changes", "rule"), [({"cost": cost(read=1000)}, "state/cache-charged-twice"), (NO_PRICE, "link/unpriced-model")]
)
def test_old_and_unpriced_rows_give_one_note(celestea, changes, rule):
    assert found(celestea, step(), step(2, **changes), step(3, **changes)) == [(rule, 2)]
    finding = celestea.doctor().finding(rule)
    assert finding["severity"] == "note"
    assert "2 rows" in finding["message"]


def test_a_row_may_lack_its_cost_and_model(celestea):
    row = {key: value for key, value in step(**NO_PRICE).items() if key not in ("cost", "model")}
    assert found(celestea, row) == [("link/unpriced-model", 1)]


def test_a_missing_counter(celestea):
    row = step()
    del row["usage"]["reasoning_tokens"]
    assert found(celestea, row, total(1)) == [("state/missing-token-counter", 1)]
