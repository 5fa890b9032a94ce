import json
import random
import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import portalocker
import pytest

from tests.support.homes import Home

DAY = "stats/2026-09-20.jsonl"
MARK = b'{"ts":"2026-09-20T10:00:01Z","source":"cli","turn":true}\n'


def call(amount="0.000000001", **changes):
    fields = {"ts": "2026-09-20T10:00:00.123456789Z", "model": "acme/org/big", "source": "cli", "prompt": 10}
    fields |= {"completion": 2, "total": 12, "requests": 1, "usage_source": "executor", "cost_amount": amount}
    fields |= {"cost_currency": "CNY", "cost_complete": True, "billing_mode": "payg"} | changes
    return json.dumps({name: it for name, it in fields.items() if it is not None}).encode() + b"\n"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "reasonix")


@pytest.fixture
def total(home):
    def run(lines, *args):
        home.write(DAY, b"".join(lines), 0o600)
        return home.run("ledger", "sum", "--json", *args)

    return run


def costs(group):
    return {currency: parts["total"] for currency, parts in group["cost"].items()}


def test_totals_equal_those_of_the_real_app(cli, shared, tmp_path):
    def summed(name):
        copy = tmp_path / name
        shutil.copytree(shared / "samples" / name / "stats", copy / "stats")
        expected = json.loads((shared / "samples" / name / "expected.json").read_text(encoding="utf-8"))
        return cli("ledger", "sum", "--home", copy, "--json").json["totals"], expected

    totals, expected = summed("usage-rows")
    wanted = expected["computed_from_the_rows"]
    names = ("prompt", "completion", "total", "cache_hit", "reasoning")
    assert [totals["records"], *totals["tokens"].values()] == [wanted[it] for it in ("requests", *names)]
    assert totals["unknown_cost_records"] == wanted["rows_with_unknown_or_incomplete_cost"]
    assert costs(totals) == {"CNY": float(wanted["cost"]["CNY"]), "USD": 0.000306142}
    assert totals["subscription_equivalent"] == {"USD": float(wanted["cost_by_model"]["plan/flat"]["USD"])}
    totals, expected = summed("with-caches")
    assert (totals["records"], costs(totals)) == (expected["usage"]["calls"], {"CNY": float(expected["usage"]["cost"])})


@pytest.mark.parametrize(
    ("row", "cost", "unknown"),
    [
        (call("0"), {"CNY": 0}, 0),
        (call("123456.123456789", incomplete_reason="display_unavailable"), {"CNY": 123456.123456789}, 0),
        (call("0", cost_complete=False), {}, 1),
        (call("0.5", cost_complete=False), {"CNY": 0.5}, 1),
        (call(None), {}, 1),
        (call(None, cost_currency=None, cost_complete=None, requests=None), {}, 1),
        (call("1", cost_currency=None), {}, 1),
        (call("NaN"), {}, 1),
        (call("-1"), {}, 1),
        (call("5", billing_mode="subscription_equivalent"), {}, 0),
    ],
)
def test_the_states_of_a_cost(total, row, cost, unknown):
    totals = total([MARK, row, MARK]).json["totals"]
    assert (totals["records"], costs(totals), totals["unknown_cost_records"]) == (1, cost, unknown)
    assert all(parts["in"] is None for parts in totals["cost"].values())


def test_a_budget_is_exact_and_leaves_a_flat_rate_out(total):
    lines = [call(), call(requests=3), call("9", billing_mode="subscription_equivalent")]
    assert [total(lines, "--budget", limit).exit_code for limit in ("0.000000002", "0.000000001")] == [0, 1]
    assert total(lines).json["totals"]["records"] == 5


def test_labels(total):
    lines = [call(ts="2026-09-20T23:30:00-10:00"), call(model="bare", usage_source="title")]
    document = total(lines, "--by", "day,provider,kind,session", "--tz", "UTC").json
    assert [tuple(it["key"].values()) for it in document["rows"]] == [
        ("2026-09-20", "default", "title", "(not recorded)"),
        ("2026-09-21", "acme", "executor", "(not recorded)"),
    ]
    assert total(lines, "--kind", "title").json["totals"]["records"] == 1
    assert total(lines, "--kind", "titel").exit_code == 2
    assert "its calls are left out" in total(lines, "--session", "a").json["notes"][0]


def test_damage_is_named_by_the_sum_and_by_doctor(total, home):
    total([call(), MARK])
    assert home.doctor().json["findings"] == []
    document = total([call()[:40] + b"\n", call(prompt="many"), call(ts="noon"), call()]).json
    assert (document["totals"]["records"], document["skipped_lines"], document["odd_records"]) == (3, 1, 2)
    assert {it["line"] for it in home.doctor().json["findings"]} == {1, 2, 3}


def test_a_torn_row_is_ended_only_under_the_apps_lock(total, home):
    total([call(), call()[:40]])
    with home.write("stats/.append.lock", b"").open() as lock:
        portalocker.lock(lock, portalocker.LOCK_EX)
        assert home.doctor("--fix").exit_code == 4
    home.doctor("--fix")
    assert (home.path / DAY).read_bytes() == call() + call()[:40] + b"\n"


def test_a_conflict_copy_is_left_out_unless_it_is_named(cli, total, home):
    home.write("stats/2026-09-20 (conflicted copy).jsonl", call() + call("1"))
    document = total([call()]).json
    assert (document["totals"]["records"], len(document["warnings"])) == (1, 1)
    assert costs(cli("ledger", "sum", *home.path.glob("stats/*"), "--json").json["totals"]) == {"CNY": 1.000000001}


def test_a_home_beside_its_backup_counts_each_call_once(cli, total, home, tmp_path):
    total([call(), call()])
    backup = Home(shutil.copytree(home.path, tmp_path / "backup"))
    backup.write("stats/2026-09-01.jsonl", call(ts="2026-09-01T00:00:00Z"))
    total([call()] * 3)
    rows = cli("ledger", "sum", "--home", home.path, "--home", backup.path, "--by", "home", "--json").json["rows"]
    assert {it["key"]["home"]: it["records"] for it in rows} == {str(home.path): 3, str(backup.path): 1}


def test_every_app_that_is_found_is_summed(cli, demo_home):
    Home(demo_home).write(DAY, call())
    rows = cli("ledger", "sum", "--by", "app", "--json").json["rows"]
    assert [it["key"]["app"] for it in rows] == ["celestea", "reasonix"]


@pytest.mark.parametrize("seed", range(6))
def test_rows_in_any_order_and_zone_fall_on_their_own_day_and_side_of_the_period(total, seed):
    chance, lines, wanted, undated = random.Random(seed), [], Counter(), 0
    zone, since, until = ZoneInfo("Europe/Berlin"), "2026-10-24 07:30:00", "2026-10-27 18:00:00"
    start, end = (datetime.fromisoformat(it).replace(tzinfo=zone) for it in (since, until))
    for _ in range(300):
        moment = datetime(2026, 10, 23, tzinfo=UTC) + timedelta(seconds=chance.randrange(6 * 86400))
        written = moment.astimezone(timezone(timedelta(hours=chance.choice([-10, 0, 8])))).isoformat()
        ts = chance.choice(["1960-01-01T00:00:00Z", "9999-12-31T23:00:00Z", *[written] * 30]) if seed % 2 else written
        model, kind, requests = (
            chance.choice("ab"),
            chance.choice(["executor", "subagent"]),
            chance.choice([None, 1, 3]),
        )
        lines.append(call(ts=ts, model=model, usage_source=kind, requests=requests))
        if ts != written:
            undated += 1
        elif start <= moment <= end:
            wanted[f"{moment.astimezone(zone):%Y-%m-%d}", model, kind] += requests or 1

    document = total(lines, "--by", "day,model,kind", "--tz", zone.key, "--since", since, "--until", until).json

    assert {tuple(it["key"].values()): it["records"] for it in document["rows"]} == wanted
    assert document["warnings"] == ([f"left out {undated} rows with no usable time"] if undated else [])


def test_an_old_row_is_a_call_only_if_it_has_tokens(total):
    lines = [call(requests=None), call(None, requests=None, prompt=None, completion=None, total=None), call(requests=2)]
    totals = total(lines).json["totals"]
    assert (totals["records"], totals["unknown_cost_records"], costs(totals)) == (3, 1, {"CNY": 0.000000002})


@pytest.mark.parametrize(("model", "records"), [("acme/org/big", 1), ("ORG/big", 2), ("big", 0)])
def test_a_model_may_be_named_without_its_provider(total, model, records):
    result = total([call(), call(model="other/org/big"), call(model="acme/small")], "--model", model).json
    assert (result["totals"]["records"], bool(result["warnings"])) == (records, not records)


@pytest.mark.parametrize(("since", "status"), [("2026-09-20", 1), ("2026-09-21", 0)])
def test_a_torn_row_fails_only_the_budget_of_its_own_period(total, since, status):
    assert total([call(), call()[:-30]], "--budget", "1", "--tz", "UTC", "--since", since).exit_code == status


def test_a_kind_of_one_app_says_that_the_other_is_left_out(total, celestea):
    celestea.write("usage-ledger.jsonl", b"")
    notes = total([call()], "--home", celestea.path, "--kind", "ok").json["notes"]
    assert notes == ["Reasonix has no kind ok, so its calls are left out."]
    assert total([call()], "--home", celestea.path, "--kind", "ok,executor").json["notes"] == []
