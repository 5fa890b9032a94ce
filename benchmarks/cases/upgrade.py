"""`migrate v4-to-v5`: a first run against checking and copying the same folders, its growth, and a rerun."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import reasonix_corpus
from benchmarks.bench import Bench
from benchmarks.measure import Command, celestea, expect, peer_script
from benchmarks.table import Row, Target

MANY = 2000
FEW = MANY // 10

_MADE = ("desktop", "desktop-sessions-v5")


def run(bench: Bench) -> Iterator[Row]:
    home, small = _home(bench, MANY), _home(bench, FEW)
    with tempfile.TemporaryDirectory(prefix="upgrade-", dir=bench.work) as spent:
        copy = Path(spent, "copy")
        reset, reset_small = (partial(_put_aside, spent, *(it / name for name in _MADE)) for it in (home, small))
        doctor, copied, few, first = bench.long_race(
            Command(celestea("doctor", "--home", home), prepare=reset),
            Command(peer_script("flushed_tree", home / "projects", copy), prepare=partial(_put_aside, spent, copy)),
            Command(_migrate(small), partial(_accounts_for, FEW, "imported"), reset_small),
            Command(_migrate(home), partial(_accounts_for, MANY, "imported"), reset),
        )
        again, shown = bench.race(
            Command(_migrate(home), partial(_accounts_for, MANY, "unchanged")), Command(celestea("--help"))
        )
        reset()
        reset_small()
    what, peers = f"`migrate v4-to-v5`, {MANY:,} sessions", doctor.seconds + copied.seconds
    yield Row(what, first, "`doctor` plus a flushed copy", peers, Target(slowdown=2, megabytes=200))
    yield Row(what, first, "10 times a run on a tenth", 10 * few.seconds, Target(slowdown=1.2))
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


def _put_aside(spent: str, *folders: Path) -> None:
    """Deleting waits until the end, since ext4 is slow to create files just after thousands were deleted."""
    for folder in filter(Path.exists, folders):
        folder.rename(Path(tempfile.mkdtemp(dir=spent), folder.name))
