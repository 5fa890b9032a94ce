"""What listing every session adds to starting the program."""

import json
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.measure import Command, celestea, expect
from benchmarks.table import Row, Target


def run(bench: Bench) -> Iterator[Row]:
    home = bench.home()
    count = len(list(home.glob("workspaces/*/sessions/*/cli-main.jsonl")))
    listing = celestea("sessions", "ls", "--home", home)
    as_json, table, start = bench.race(
        Command([*listing, "--json"], lambda out: expect("sessions", len(json.loads(out)["sessions"]), count)),
        Command(listing, lambda out: expect("rows", out.count("\n") - 1, count)),
        Command(celestea("--help"), lambda out: expect("help lists sessions", "sessions" in out, True)),
    )
    for what, timing, slowdown in (("`sessions ls --json`", as_json, 1.5), ("`sessions ls`", table, 3)):
        target = Target(slowdown=slowdown, megabytes=150)
        yield Row(f"{what}, {count:,} sessions", timing, "`celestea --help`", start.seconds, target)
