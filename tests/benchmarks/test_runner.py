import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.bench import Bench
from benchmarks.cases import long_files, scale, search
from benchmarks.corpus import Scale, write_home
from benchmarks.measure import BenchmarkError, Command, Timing, celestea, run_once
from benchmarks.table import Row, Target, render

CHECKOUT = Path(__file__).resolve().parents[2]


def test_a_generated_home_is_healthy_and_knows_its_totals(tmp_path):
    write_home(tmp_path, Scale(sessions=4, turns=5))
    done = subprocess.run(celestea("doctor", "--home", tmp_path, "--fail-on", "warning"), capture_output=True)
    assert done.returncode == 0, done.stdout
    rows = map(json.loads, (tmp_path / "usage-ledger.jsonl").read_bytes().splitlines())
    micros = sum(round(row["cost"]["total"] * 1e6) for row in rows if row["kind"] == "ok" and row["cost"])
    assert micros == json.loads((tmp_path / "truth.json").read_bytes())["cost_micros"]


@pytest.mark.posix("wait4")
def test_the_table_is_printed_even_without_jq(tmp_path, monkeypatch):
    write_home(tmp_path / "home", Scale(sessions=2, turns=2))
    monkeypatch.setenv("PATH", str(tmp_path))
    options = ["--corpus", tmp_path / "home", "--work", tmp_path / "work", "--runs", "1"]
    command = [sys.executable, "-m", "benchmarks", "doctor", *options]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("| What | Ours | Peer |")
    assert "`jq empty` under `xargs -P2`: not installed" in done.stdout


@pytest.mark.posix("wait4")
@pytest.mark.parametrize(
    ("case", "size", "rows"), [(scale.tiny_sessions, 100, 4), (scale.bad_lines, 2000, 2), (long_files.run, 20, 2)]
)
def test_the_growth_cases_verify_their_work_and_leave_only_their_data(tmp_path, case, size, rows):
    assert len(list(case(Bench(tmp_path, runs=1), size))) == rows
    assert all(path.name.startswith("celestea-") for path in tmp_path.iterdir())


@pytest.mark.posix("wait4")
def test_the_search_of_many_heads_verifies_its_work(tmp_path):
    (row,) = search.many_heads(Bench(tmp_path, runs=1), 10)
    assert row.what.endswith("10 heads")


@pytest.mark.posix("wait4")
def test_a_report_that_lists_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(scale, "MOST_LINES", 3)
    with pytest.raises(BenchmarkError, match="at most 3 lines"):
        list(scale.bad_lines(Bench(tmp_path, runs=1), 20))


@pytest.mark.posix("wait4")
def test_a_failing_command_gives_no_timing(tmp_path):
    with pytest.raises(BenchmarkError, match="exited with 3"):
        run_once(Command([sys.executable, "-c", "raise SystemExit(3)"]), tmp_path)


@pytest.mark.parametrize(("seconds", "megabytes", "met"), [(1, 99, "yes"), (2, 99, "**no**"), (1, 151, "**no**")])
def test_a_target_needs_both_speed_and_memory(seconds, megabytes, met):
    row = Row("job", Timing(seconds, megabytes * 10**6), "peer", 3, Target(speedup=2, megabytes=150))
    assert f"| {met} |\n" in render([row], runs=1)


@pytest.mark.parametrize(("second", "verdict"), [(1.4, "ahead in 2 of 2"), (1.6, "ahead in 1 of 2")])
def test_a_better_best_time_is_not_being_ahead_in_every_run(second, verdict):
    row = Row("job", Timing(1, 0, (1, second)), "peer", 1.5, Target(always_ahead=True), (2, 1.5))
    table = render([row], runs=2)
    assert verdict in table
    assert ("| yes |" in table) == (second < 1.5)


@pytest.mark.posix("flock")
def test_data_is_built_once_when_two_runs_want_it(tmp_path):
    built = []
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: Bench(tmp_path, runs=0).cached("data", built.append), range(8)))
    assert built == [tmp_path / "data"]


def test_preparing_starts_no_command(tmp_path):
    (timing,) = Bench(tmp_path, runs=0).race(Command(["no-such-program"]))
    assert timing.rounds == ()
