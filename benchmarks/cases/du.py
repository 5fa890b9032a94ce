"""`du` of many small sessions, against the system's."""

import json
import shutil
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.cases.scale import TINY_SESSIONS
from benchmarks.corpus import Scale
from benchmarks.measure import Command, celestea, expect
from benchmarks.table import Row, Target


def run(bench: Bench) -> Iterator[Row]:
    home = bench.home(Scale(TINY_SESSIONS, turns=1, most_steps=2, text_percent=1))
    size = sum(path.stat().st_size for path in home.rglob("*") if path.is_file())

    def adds_up(output: str) -> None:
        expect("bytes", sum(row["bytes"] for row in json.loads(output)["rows"] if row["app"] == "celestea"), size)

    commands = [Command(celestea("du", "--json", "--home", home), adds_up)]
    if program := shutil.which("du"):
        commands.append(Command([program, "-s", home], lambda out: expect("du names the home", home.name in out, True)))
    ours, *peers = bench.race(*commands)
    peer_seconds = peers[0].seconds if peers else None
    yield Row(
        f"`du`, {TINY_SESSIONS:,} tiny sessions", ours, "`du -s`", peer_seconds, Target(slowdown=3, megabytes=150)
    )
