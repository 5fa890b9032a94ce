"""`ledger sum` against the same query in DuckDB, as whole processes."""

import json
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from benchmarks import reasonix_usage
from benchmarks.bench import Bench
from benchmarks.cases.scale import LARGE_SESSIONS
from benchmarks.corpus import Scale
from benchmarks.measure import Command, Timing, celestea, expect, peer_script
from benchmarks.table import Row, Target

AHEAD = Target(always_ahead=True, megabytes=150)


def run(bench: Bench) -> Iterator[Row]:
    yield _race(bench, bench.home(), Target(speedup=1.25, megabytes=150))
    yield _race(bench, bench.home(Scale(LARGE_SESSIONS)), AHEAD)
    yield _race_reasonix(bench)


def _race_reasonix(bench: Bench) -> Row:
    home = bench.cached(f"reasonix-usage-{reasonix_usage.ROWS}", reasonix_usage.write_home)
    truth = json.loads((home / "truth.json").read_text())

    def our_totals(output: str) -> None:
        totals = json.loads(output)["totals"]
        counts = totals["records"], totals["unknown_cost_records"], totals["tokens"]["total_tokens"]
        expect("our totals", [*counts, round(totals["cost"]["CNY"]["total"] * 1e9)], truth)

    def its_totals(output: str) -> None:
        rows, names = json.loads(output), ("records", "unknown", "total", "cost")
        expect("DuckDB's totals", [sum(row[name] or 0 for row in rows) for name in names], truth)

    commands = [Command(celestea("ledger", "sum", "--by", "model", "--json", "--home", home), our_totals)]
    if find_spec("duckdb"):
        commands.append(Command(peer_script("duckdb_usage", home / "stats"), its_totals))
    ours, *peer = bench.race(*commands)
    what = f"`ledger sum --by model --json`, {reasonix_usage.ROWS:,} Reasonix usage rows"
    return _against_duckdb(what, ours, peer, AHEAD)


def _race(bench: Bench, home: Path, target: Target) -> Row:
    truth = json.loads((home / "truth.json").read_text())
    wanted = [truth[name] for name in ("steps", "unpriced_steps", "total_tokens", "cost_micros")]

    def our_totals(output: str) -> None:
        totals = json.loads(output)["totals"]
        counts = totals["records"], totals["unknown_cost_records"], totals["tokens"]["total_tokens"]
        expect("our totals", [*counts, round(totals["cost"]["CNY"]["total"] * 1e6)], wanted)

    def its_totals(output: str) -> None:
        rows, names = json.loads(output), ("records", "unknown", "total_tokens", "total")
        expect("DuckDB's totals", [sum(row[name] or 0 for row in rows) for name in names], wanted)

    commands = [Command(celestea("ledger", "sum", "--by", "model", "--json", "--home", home), our_totals)]
    if find_spec("duckdb"):
        commands.append(Command(peer_script("duckdb_ledger", home / "usage-ledger.jsonl"), its_totals))
    ours, *peer = bench.race(*commands)
    what = f"`ledger sum --by model --json`, {truth['steps']:,} calls"
    return _against_duckdb(what, ours, peer, target)


def _against_duckdb(what: str, ours: Timing, peer: list[Timing], target: Target) -> Row:
    if not peer:
        return Row(what, ours, "DuckDB", None, target)
    return Row(what, ours, "DuckDB", peer[0].seconds, target, peer[0].rounds)
