"""`migrate v4-to-v5`: a first run against checking and copying the same folders, its growth, and a rerun."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import reasonix_corpus
from benchmarks.bench import Bench
from benchmarks.measure import Command, celestea, expect, peer_script
from benchmarks.table import Row, Target

MANY, FEW = 2000, 200


def run(bench: Bench) -> Iterator[Row]:
    home, small = _home(bench, MANY), _home(bench, FEW)
    copy = bench.work / "upgrade-copy"
    try:
        doctor, copied, few, first = bench.race(
            Command(celestea("doctor", "--home", home), prepare=partial(_reset, home)),
            Command(peer_script("flushed_tree", home / "projects", copy), prepare=partial(_remove, copy)),
            Command(_migrate(small), partial(_accounts_for, FEW, "imported"), partial(_reset, small)),
            Command(_migrate(home), partial(_accounts_for, MANY, "imported")),
        )
        again, shown = bench.race(
            Command(_migrate(home), partial(_accounts_for, MANY, "unchanged")), Command(celestea("--help"))
        )
    finally:
        _reset(home)
        _reset(small)
        _remove(copy)
    what, peers = f"`migrate v4-to-v5`, {MANY:,} sessions", doctor.seconds + copied.seconds
    yield Row(what, first, "`doctor` plus a flushed copy", peers, Target(slowdown=2, megabytes=200))
    yield Row(what, first, f"{MANY // FEW} times a run on {FEW}", few.seconds * MANY / FEW, Target(slowdown=1.2))
    yield Row(f"{what}, run again", again, "`celestea --help`", shown.seconds, Target(slowdown=3, megabytes=200))


def _home(bench: Bench, sessions: int) -> Path:
    """A corpus of its own, since it is written to."""
    scale = reasonix_corpus.Scale(sessions)
    return bench.cached(f"upgrade-{reasonix_corpus.name_of(scale)}", partial(reasonix_corpus.write_home, scale=scale))


def _migrate(home: Path) -> list[str | Path]:
    return celestea("migrate", "v4-to-v5", "--home", home)


def _accounts_for(sessions: int, outcome: str, output: str) -> None:
    totals = [line for line in output.splitlines() if " sources: " in line]
    expect("totals", totals, [f"{sessions:,} sources: {sessions:,} {outcome}."])


def _reset(home: Path) -> None:
    _remove(home / "desktop")
    _remove(home / "desktop-sessions-v5")


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
