"""`du` of many sessions, against the system's in one process or in two, whichever is faster."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from benchmarks import reasonix_corpus
from benchmarks.bench import Bench
from benchmarks.cases.scale import TINY_SESSIONS, tiny_home
from benchmarks.measure import Command, celestea, expect, on_each_core
from benchmarks.table import Row, Target

CACHED_SESSIONS = 5000
_STORES = "projects/*/sessions-v4/[!.]*"


def run(bench: Bench) -> Iterator[Row]:
    yield _race(bench, "celestea", tiny_home(bench, TINY_SESSIONS), "workspaces/*/sessions/*")
    yield _race(bench, "reasonix", _reasonix_home(bench, TINY_SESSIONS, with_caches=False), _STORES)
    row = _race(bench, "reasonix", _reasonix_home(bench, CACHED_SESSIONS, with_caches=True), _STORES)
    yield replace(row, what=f"{row.what}, each with a recovery cache")


def _reasonix_home(bench: Bench, sessions: int, *, with_caches: bool) -> Path:
    name = f"reasonix-tiny-{reasonix_corpus.VERSION}-{sessions}{'-cached' if with_caches else ''}"
    return bench.cached(name, partial(reasonix_corpus.write_tiny_home, sessions=sessions, with_caches=with_caches))


def _race(bench: Bench, app: str, home: Path, pattern: str) -> Row:
    sessions = list(home.glob(pattern))
    size = sum(path.stat().st_size for path in home.rglob("*") if path.is_file())

    def adds_up(output: str) -> None:
        expect("bytes", sum(row["bytes"] for row in json.loads(output)["rows"] if row["app"] == app), size)

    with tempfile.TemporaryDirectory(dir=bench.work) as folder:
        shared_out = on_each_core(["du", "-s"], sessions, Path(folder, "sessions"))
        ours, *peers = bench.race(
            Command(celestea("du", "--json", "--home", home), adds_up),
            Command(["du", "-s", home], lambda out: expect("du names the home", home.name in out, True)),
            Command(shared_out, lambda out: expect("sessions measured", out.count("\n"), len(sessions))),
        )
    what, best = f"`du`, {len(sessions):,} {app.capitalize()} sessions", min(peer.seconds for peer in peers)
    return Row(what, ours, "`du -s`, alone or under `xargs -P2`", best, Target(slowdown=3, megabytes=150))
