"""What the command tree adds to Typer's own start."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.measure import Command, celestea, expect, peer_script
from benchmarks.table import Row, Target


def run(bench: Bench) -> Iterator[Row]:
    ours, empty = bench.race(
        Command(celestea("--help"), lambda out: expect("help lists doctor", "doctor" in out, True)),
        Command(peer_script("empty_typer", "--help"), lambda out: expect("help is shown", "Usage" in out, True)),
    )
    yield Row("`celestea --help`", ours, "an empty Typer app", empty.seconds, Target(slowdown=1.3))
