import csv
import io
import json
import random
import shutil
import subprocess
import sys
from collections import Counter
from datetime import datetime

import pytest

from benchmarks import corpus
from celestea_cli.apps.celestea.ledger.source import session_cost
from celestea_cli.cli.run import Run
from celestea_cli.costs import reader
from tests.support.celestea import API_KEY
from tests.support.command import run_process

LEDGER = "usage-ledger.jsonl"
USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 200,
    "total_tokens": 1200,
    "cache_read": 400,
    "reasoning_tokens": 5,
}
UNPRICED = {"model": "local", "price": None, "cost": None, "priced_by": "unpriced"}


def row(at="2026-09-20T10:00Z", amount=0.1, currency="CNY", **changes):
    fields = {
        "v": 1,
        "ts": int(datetime.fromisoformat(at).timestamp()),
        "kind": "ok",
        "session": "app/a",
        "turn": 0,
        "turn_id": "turn-0",
        "step": 1,
        "attempt": 0,
        "provider": "acme",
        "model": "small",
        "base_url_host": "llm.example.com",
        "usage": USAGE,
        "billed_unknown": False,
        **dict.fromkeys(("error_kind", "http_status", "retryable", "fallback_from")),
        "price": {"version": "1", "currency": currency, "unit": "per_mtok", "in": 1, "out": 2, "cache_read": 0},
        "cost": {"in": amount, "out": 0, "cache": 0, "total": amount},
        "priced_by": "table",
    }
    return json.dumps(fields | changes, separators=(",", ":")).encode() + b"\n"


@pytest.fixture
def total(celestea):
    def run(lines, *args):
        celestea.write(LEDGER, b"".join(lines))
        return celestea.run("ledger", "sum", *args)

    return run


def costs(group):
    return {currency: parts["total"] for currency, parts in group["cost"].items()}


def counts(result):
    return {"/".join(it["key"].values()): it["records"] for it in result.json["rows"]}


def assert_true_totals(result, home):
    truth, totals = json.loads((home / "truth.json").read_text("utf-8")), result.json["totals"]
    assert totals["tokens"] == {name: truth[name] for name in USAGE}
    assert (totals["records"], totals["unknown_cost_records"]) == (truth["steps"], truth["unpriced_steps"])
    assert costs(totals) == {"CNY": truth["cost_micros"] / 1e6}
    assert sum(round(costs(it).get("CNY", 0) * 1e6) for it in result.json["rows"]) == truth["cost_micros"]


def test_totals_equal_the_truth_of_a_shared_corpus(cli, shared, tmp_path):
    home = tmp_path / "corpus"
    subprocess.run([sys.executable, shared / "tools/make-corpus", home, "--sessions", "4"], check=True)
    assert_true_totals(cli("ledger", "sum", "--home", home, "--by", "day,turn", "--json"), home)


def test_totals_equal_the_truth_when_processes_share_the_work(tmp_path):
    corpus.write_home(tmp_path, corpus.Scale(sessions=170, text_percent=0))
    assert (tmp_path / LEDGER).stat().st_size > 16 << 20
    assert_true_totals(run_process("ledger", "sum", "--home", tmp_path, "--by", "model,day", "--json"), tmp_path)


def test_which_rows_count(total):
    failed = row(kind="error", usage=None, cost=None, billed_unknown=True, model=None)
    lines = [
        row(),
        row(),
        row(kind="error"),
        failed,
        row(kind="turn_total", amount=9),
        row(kind="extraction", amount=2),
    ]
    assert costs(total(lines, "--json").json["totals"]) == {"CNY": 2.3}
    as_the_app = total(lines, "--json", "--tz", "UTC", "--kind", "ok,error", "--by", "model")
    assert counts(as_the_app) == {"(unknown model)": 1, "small": 3}
    totals = as_the_app.json["totals"]
    assert (costs(totals), totals["tokens"]["prompt_tokens"], totals["cost_complete"]) == ({"CNY": 0.3}, 3000, False)


@pytest.mark.parametrize(
    "changes",
    [UNPRICED, {"billed_unknown": True}, {"kind": "extraction", "status": "error", "usage": dict.fromkeys(USAGE, 0)}],
)
def test_an_unknown_cost_is_not_zero(total, changes):
    assert "at least" not in total([row()]).stdout
    shown = total([row(), row(amount=0, **changes)]).stdout
    assert "at least 0.100000 CNY" in shown
    assert f"for 1 call: {changes.get('model', 'small')}" in shown


def test_currencies_stay_apart(total):
    lines = [row(), row(currency="USD", amount=2), row(currency="usd", amount=0.000007)]
    assert costs(total(lines, "--json").json["totals"]) == {"CNY": 0.1, "USD": 2.000007}
    assert "0.100000 CNY + 2.000007 USD" in total(lines).stdout


def test_the_rotated_file_is_read_with_a_warning(total, celestea):
    assert total([row()]).stderr == ""
    celestea.write(f"{LEDGER}.1", row("2026-09-01T00:00Z"))
    result = total([row()], "--tz", "utc")
    assert "2026-09-01 00:00 to 2026-09-20 10:00, time zone UTC" in result.stdout
    assert "older rows may be gone" in result.stderr
    quiet = total([row()], "--quiet")
    assert quiet.stdout + quiet.stderr == ""


def test_a_day_on_which_the_clocks_go_back_has_25_hours(total):
    lines = [row(f"2026-10-{at}Z") for at in ("24T21:59:59", "24T22:00", "25T22:59:59", "25T23:00")]
    args = ["--json", "--tz", "europe/berlin"]
    assert counts(total(lines, *args)) == {"2026-10-24": 1, "2026-10-25": 2, "2026-10-26": 1}
    assert counts(total(lines, *args, "--since", "25 Oct 2026", "--until", "2026-10-25")) == {"2026-10-25": 2}
    assert counts(total(lines, *args, "--by", "Month, week")) == {"2026-10/2026-W43": 3, "2026-10/2026-W44": 1}


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("--by workspace", {"(no workspace)": 1, "app": 2}),
        ("--by turn", {"app/a|turn-0": 1, "app/ab|turn-0": 1, "cli-main|-": 1}),
        ("--by session --session app/a", {"app/a": 1}),
        ("--by provider --model LOCAL", {"acme": 1}),
        ("--by kind --workspace app --provider acme --provider other", {"ok": 2}),
    ],
)
def test_groups_and_filters(total, args, expected):
    lines = [row(), row(session="app/ab", provider="other"), row(session="cli-main", turn_id=None, **UNPRICED)]
    result = total(lines, "--json", *args.split())
    assert (counts(result), result.json["warnings"]) == (expected, [])


def test_a_filter_that_matches_nothing_is_pointed_out(total):
    result = total([row()], "--model", "smal")
    assert "No calls match" in result.stdout
    assert "did you mean small?" in result.stderr


@pytest.mark.parametrize(
    "args",
    ["--by year", "--by=", "--kind turn_total", "--since 03/04/2026", "--budget nan", "--budget 1,5", "--budget=-1"],
)
def test_wrong_usage(total, args):
    result = total([row()], "--json", *args.split())
    assert (result.exit_code, result.json["error"]["code"]) == (2, "usage")


@pytest.mark.parametrize(
    ("budget", "status"),
    [
        ("2", 0),
        ("1.999999", 1),
        ("0.3CNY", 0),
        ("0.29 cny", 1),
        ("usd 1", 1),
        ("¥0.299999999", 1),
        ("0.2元", 1),
        ("$1", 1),
        ("1rmb", 0),
    ],
)
def test_budgets(total, budget, status):
    lines = [row(), row(), row(), row(currency="USD", amount=2)]
    result = total(lines, "--budget", budget, "--quiet")
    assert (result.exit_code, "Over budget" in result.stdout) == (status, bool(status))
    assert ("no budget covers" in result.stderr) == (not budget.replace(".", "").isdigit())
    assert total(lines, "--budget", budget, "--json").exit_code == status


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_resaved_ledger_gives_the_same_sums(total, encoding, monkeypatch):
    monkeypatch.setattr(reader, "_SPAN_BYTES", 700)
    lines = [row(), row(**UNPRICED), row(usage={name: float(count) for name, count in USAGE.items()})] * 3
    resaved = b"".join(lines).decode().replace("\n", "\r\n\r\n").strip().encode(encoding)
    assert total([resaved], "--json").json == total(lines, "--json").json


@pytest.mark.parametrize("span_bytes", [700, 1 << 20])
def test_damage_is_counted_and_located(total, monkeypatch, span_bytes):
    monkeypatch.setattr(reader, "_SPAN_BYTES", span_bytes)
    glued = [b'{"v":1,"ts":17' + row(), b'{"v":1,"ts":' + row(), row().strip() + row()]
    lines = [row(), *glued, b"\0\0\n", b"7\n", row(kind="new"), row(v=2), b"[" * 5000 + b"\n", row(), row()[:50]]
    document = total(lines, "--json").json
    assert (document["totals"]["records"], document["skipped_lines"], document["recovered_records"]) == (6, 8, 4)
    assert [it["line"] for it in document["damage"]] == [2, 3, 5, 6, 7, 8, 9, 11]
    assert "all or part of 8 lines" in total(lines, "--quiet").stderr


@pytest.mark.parametrize("name", ["ts", "kind", "session", "model", "usage", "price", "cost", "billed_unknown"])
def test_any_value_in_any_field_is_summed_or_reported(total, name):
    for value in ([1], -1, 1e300, 10**400, {"currency": 3}):
        document = total([row(), row(**{name: value})], "--json", "--by", "day,turn,model").json
        assert document["skipped_lines"] + document["odd_records"] == 1
        assert document["totals"]["cost_complete"] == (name not in ("price", "cost", "billed_unknown"))


def test_a_row_with_no_time_counts_unless_a_period_is_asked_for(total):
    lines = [row(), row(ts=None)]
    assert counts(total(lines, "--json", "--tz", "UTC")) == {"(unknown date)": 1, "2026-09-20": 1}
    assert "left out 1 row with no usable time" in total(lines, "--since", "2026").stderr


@pytest.mark.parametrize(
    ("lines", "budget", "why"),
    [
        ([row(), row(**UNPRICED)], "9CNY", "is unknown"),
        ([row(**UNPRICED)], "9", "is unknown"),
        ([row()], "9EUR", "no cost is in EUR, only in CNY"),
    ],
)
def test_a_budget_that_cannot_be_proved_is_not_met(total, lines, budget, why):
    result = total(lines, "--budget", budget, "--quiet")
    assert result.exit_code == 1
    assert why in " ".join(result.stdout.split())


def test_a_period_without_calls_in_a_currency_meets_its_budget(total):
    lines = [row("2026-09-01T10:00Z", currency="USD"), row("2026-09-01T10:00Z", **UNPRICED), row()]
    for since in ("2026-09-10", "2026-10"):
        result = total(lines, "--since", since, "--budget", "1USD", "--budget", "1CNY", "--quiet")
        assert (result.exit_code, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("seed", range(5))
def test_a_row_counts_as_often_as_the_file_that_has_it_most(cli, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(reader, "_SPAN_BYTES", 1500)
    chance, most, paths = random.Random(seed), Counter(), []
    for encoding, ending in (("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\n\n"), ("utf-8", "\n")):
        models = chance.choices("abcdefgh", k=12)
        most |= Counter(models)
        paths.append(tmp_path / str(len(paths)))
        paths[-1].write_bytes(ending.join(row(model=it).decode().strip() for it in models).encode(encoding))
    document = cli("ledger", "sum", *paths, "--by", "model", "--json").json
    assert {it["key"]["model"]: it["records"] for it in document["rows"]} == most
    assert (document["repeated_lines"], document["skipped_lines"]) == (48 - most.total(), 0)


@pytest.mark.parametrize("only_rotated", [0, 2])
def test_a_rotated_file_that_is_a_copy_counts_once_also_in_the_archive(total, celestea, only_rotated):
    lines = [row(), row(), row(step=2)]
    celestea.write(f"{LEDGER}.1", b"".join(lines) + row(step=9) * only_rotated)
    assert total(lines, "--json").json["totals"]["records"] == 3 + only_rotated
    assert celestea.run("ledger", "archive", "--json").json["rows_added"] == 3 + only_rotated
    assert total([*lines, row(step=3)], "--json").json["totals"]["records"] == 4 + only_rotated


def test_a_late_archive_goes_on_warning(total, celestea):
    celestea.write(f"{LEDGER}.1", row())
    for step in (2, 3):
        assert "older rows may be gone" in total([row(step=it) for it in range(2, step + 1)]).stderr
        celestea.run("ledger", "archive")


def test_an_archive_follows_a_moved_home_and_not_a_copy(cli, total, celestea, tmp_path):
    for step in (1, 2, 3):
        if step > 1:
            (celestea.path / LEDGER).replace(celestea.path / f"{LEDGER}.1")
        celestea.write(LEDGER, row(step=step))
        celestea.run("ledger", "archive")

    def records(home):
        return cli("ledger", "sum", "--home", home, "--json").json["totals"]["records"]

    assert records(shutil.copytree(celestea.path, tmp_path / "copy")) == 2
    home = celestea.path
    for name in ("moved", "again", home.name):
        home = home.rename(tmp_path / name)
        assert records(home) == 3
        assert cli("ledger", "archive", "--home", home, "--json").json["rows_added"] == 0
        assert records(home) == 3


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("host", {"llm.example.com": 4, "other.example.com": 1}),
        ("status", {"(none)": 4, "429": 1}),
        ("error", {"(none)": 4, "generate": 1}),
        ("outcome", {"(no turn)": 1, "(unfinished)": 1, "completed": 2, "error": 1}),
        ("app", {"celestea": 5}),
    ],
)
def test_dimensions_of_a_call(total, monkeypatch, by, expected):
    monkeypatch.setattr(reader, "_SPAN_BYTES", 600)
    failed = {"kind": "error", "http_status": 429, "error_kind": "generate", "base_url_host": "other.example.com"}
    lines = [row(), row(), row(session="app/b", **failed), row(step=2), row(kind="extraction")]
    lines += [row(kind="turn_total", outcome="completed"), row(kind="turn_total", session="app/b", outcome={})]
    assert {it["key"][by]: it["records"] for it in total(lines, "--by", by, "--json").json["rows"]} == expected


@pytest.mark.parametrize(("typed", "records"), [("app/fix", 1), ("app/fix-", 1), ("app/f", 2), ("log", 1), ("x", 0)])
def test_a_whole_session_id_wins_over_a_prefix(total, typed, records):
    lines = [row(session=f"app/{name}") for name in ("fix", "fix-2", "login")]
    assert total(lines, "--session", typed, "--json").json["totals"]["records"] == records


def test_an_estimate_stays_apart(total, celestea, tmp_path):
    lines, other = [row(), row(**UNPRICED), row(**UNPRICED | {"model": "unlisted"})], tmp_path / "other.json"
    assert total(lines, "--estimate").exit_code == 3
    celestea.write("pricing.json", b'{"models":{"local":{"in":1,"out":2,"cache_read":0.1},"small":{"in":9,"out":9}}}')
    other.write_text('{"currency":"USD","models":{"local":{"in":0,"out":5}}}', encoding="utf-8-sig")
    totals = total(lines, "--estimate", "--json").json["totals"]
    assert (totals["estimate"], totals["estimated_records"]) == ({"CNY": 0.00104}, 1)
    assert (costs(totals), totals["unknown_cost_records"]) == ({"CNY": 0.1}, 2)
    assert "1 unpriced call: 0.001000 USD" in total(lines, "--estimate", other).stdout


def test_the_provider_comes_with_a_remark(total):
    assert "provider that it started with" in total([row()], "--by", "provider").stdout


@pytest.mark.posix("symlinks")
def test_named_files(cli, tmp_path):
    first, second, link = tmp_path / "a", tmp_path / "a.1", tmp_path / "link"
    first.write_bytes(row())
    second.write_bytes(row(step=2))
    link.symlink_to(first)
    document = cli("ledger", "sum", first, link, second, first, "-", "-", "--json", stdin=row(step=3)).json
    assert (document["totals"]["records"], document["warnings"]) == (3, [])
    assert "a.1 holds older rows" in cli("ledger", "sum", first).stderr
    second.write_text("not a ledger\n")
    assert [cli("ledger", "sum", path).exit_code for path in (second, tmp_path, tmp_path / "gone")] == [3, 3, 3]


def test_no_ledger_is_not_a_cost_of_zero(celestea, total):
    assert celestea.run("ledger", "sum", "--json").json["error"]["code"] == "no-data"
    for command in ("sum", "archive"):
        quiet = celestea.run("ledger", command, "--quiet")
        assert (quiet.exit_code, quiet.stdout, quiet.stderr) == (0, "", "")
    assert "No calls are recorded" in total([]).stdout


def test_text_stays_text(total):
    names = ["=1+1", "[bold]<script>\x1b[2J\ud83d", API_KEY]
    lines = [row(model=name, currency="<b>|\x1b") for name in names]
    shown = {
        form: total(lines, "--by", "model", "--format", form).stdout for form in ("table", "csv", "markdown", "json")
    }
    assert not any("\x1b" in text or API_KEY in text for text in shown.values())
    assert "[bold]<script>" in shown["table"]
    assert "<" not in shown["markdown"]
    first = next(csv.DictReader(io.StringIO(shown["csv"])))
    assert (first["model"], first["cache_hit_rate"], first["prompt_tokens"]) == ("'=1+1", "0.400000", "1000")


def test_the_table_fits_80_columns(total):
    lines = total([row(amount=1000), row("2026-09-25T10:00Z", amount=500), row(**UNPRICED)]).stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert "40%" in lines[1]
    assert lines[1].count("█") // 2 == lines[2].count("█") > 0


def test_the_cost_of_one_session(celestea):
    home = Run(homes=[celestea.path]).open_home("celestea")
    assert session_cost(home, "app/a") is None
    celestea.write(LEDGER, row() + row(kind="extraction") + row(session="app/b") + row(session="app/b", **UNPRICED))
    assert [session_cost(home, f"app/{name}") for name in "abc"] == ["0.200000 CNY", "at least 0.100000 CNY", None]


@pytest.mark.parametrize(
    ("amounts", "expected"),
    [
        ([0.0000005, 0.0000025, 0.0000065, 0.0000004, 0.000001] * 500, 0.006),
        ([999_999.999999], 999_999.999999),
        ([900_000_000.000001] * 6 + [0.000001], 5_400_000_000.000007),
    ],
)
def test_each_amount_is_rounded_to_a_millionth_and_added_exactly(total, amounts, expected):
    assert costs(total([row(amount=amount) for amount in amounts], "--json").json["totals"]) == {"CNY": expected}


@pytest.mark.parametrize(("names", "is_copy"), [(["old", "new"], True), (["new", "new.1"], False)])
def test_a_turn_has_its_outcome_when_it_runs_on_in_another_file(cli, tmp_path, names, is_copy):
    for name in names:
        ending = row() * is_copy + row(step=2) + row(kind="turn_total", outcome="completed")
        (tmp_path / name).write_bytes(ending if name == "new" else row())
    result = cli("ledger", "sum", *(tmp_path / name for name in names), "--by", "outcome", "--json")
    assert counts(result) == {"completed": 2}


@pytest.mark.parametrize(
    ("line", "since", "status"),
    [
        (row(amount=50)[:-30] + b"\n", "2026-09-20", 1),
        (row(amount=50)[:-30] + b"\n", "2026-09-21", 0),
        (b"\0\0\0\n", None, 1),
        (b'{"v":1,"ts":17\n', "2026-09-20", 0),
        (row(amount=50, ts=None), "2026-09-20", 1),
    ],
    ids=["torn in the period", "torn before it", "no time, no period", "no time", "a whole row with no time"],
)
def test_a_budget_is_not_met_if_a_damaged_line_may_hold_a_call(total, line, since, status):
    period = ["--since", since, "--tz", "UTC"] if since else []
    result = total([line, row("2026-09-21T10:00Z")], "--budget", "1", *period)
    assert (result.exit_code, "damaged lines may hold more calls" in result.stdout) == (status, bool(status))


def test_calls_that_an_estimate_leaves_out_are_counted(total, celestea):
    celestea.write("pricing.json", b'{"models": {"local": {"in": "1", "out": "2"}}}')
    assert "No estimate for 1 call" in total([row(), row(**UNPRICED)], "--estimate").stdout
    assert "No estimate" not in total([row()], "--estimate").stdout
