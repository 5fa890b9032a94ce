"""`ledger sum` against the same query in DuckDB, as whole processes."""

import json
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from benchmarks import reasonix_usage
from benchmarks.bench import Bench
from benchmarks.cases.scale import LARGE_SESSIONS
from benchmarks.corpus import Scale
from benchmarks.measure import Command, celestea, expect, peer_script
from benchmarks.table import Row, Target

TUNED = "DuckDB, told the columns"


def run(bench: Bench) -> Iterator[Row]:
    yield _race(bench, bench.home(), Target(speedup=1.25, megabytes=150))
    yield _race(bench, bench.home(Scale(LARGE_SESSIONS)), Target(always_ahead=True, megabytes=150))
    yield _race_reasonix(bench, TUNED)
    yield _race_reasonix(bench, "DuckDB, finding the columns", "--infer")


def _race_reasonix(bench: Bench, peer_name: str, *options: str) -> Row:
    home = bench.cached(f"reasonix-usage-{reasonix_usage.VERSION}-{reasonix_usage.ROWS}", reasonix_usage.write_home)
    truth = json.loads((home / "truth.json").read_text())

    peer, names = peer_script("duckdb_usage", home / "stats", *options), ("records", "unknown", "total", "cost")
    what, target = f"{reasonix_usage.ROWS:,} Reasonix usage rows", Target(speedup=1, megabytes=150)
    return _against_duckdb(bench, what, _our_sum(home, truth, 1e9), _its_sum(peer, names, truth), target, peer_name)


def _race(bench: Bench, home: Path, target: Target) -> Row:
    truth = json.loads((home / "truth.json").read_text())
    wanted = [truth[name] for name in ("steps", "unpriced_steps", "total_tokens", "cost_micros")]
    peer = peer_script("duckdb_ledger", home / "usage-ledger.jsonl")
    theirs = _its_sum(peer, ("records", "unknown", "total_tokens", "total"), wanted)
    return _against_duckdb(bench, f"{truth['steps']:,} calls", _our_sum(home, wanted, 1e6), theirs, target)


def _our_sum(home: Path, wanted: list[int], parts_of_a_yuan: float) -> Command:
    def verify(output: str) -> None:
        totals = json.loads(output)["totals"]
        counts = totals["records"], totals["unknown_cost_records"], totals["tokens"]["total_tokens"]
        expect("our totals", [*counts, round(totals["cost"]["CNY"]["total"] * parts_of_a_yuan)], wanted)

    return Command(celestea("ledger", "sum", "--by", "model", "--json", "--home", home), verify)


def _its_sum(argv: Sequence[str | Path], columns: Sequence[str], wanted: list[int]) -> Command:
    def verify(output: str) -> None:
        rows = json.loads(output)
        expect("DuckDB's totals", [sum(row[name] or 0 for row in rows) for name in columns], wanted)

    return Command(argv, verify)


def _against_duckdb(
    bench: Bench, size: str, our_sum: Command, its_sum: Command, target: Target, name: str = TUNED
) -> Row:
    what = f"`ledger sum --by model --json`, {size}"
    if not find_spec("duckdb"):
        return Row(what, bench.race(our_sum)[0], name, None, target)
    ours, peer = bench.race(our_sum, its_sum)
    return Row(what, ours, name, peer.seconds, target, peer.rounds)
