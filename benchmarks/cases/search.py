"""A search for a rare word, against grep."""

import json
import shutil
import subprocess
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.corpus import RARE_WORD
from benchmarks.measure import BenchmarkError, Command, celestea, expect
from benchmarks.table import MB, Row, Target


def run(bench: Bench) -> Iterator[Row]:
    if not shutil.which("grep"):
        raise BenchmarkError("grep is not installed")
    home = bench.home()
    grep = ["grep", "-riF", RARE_WORD, str(home)]
    # A given corpus may not hold the word. Both must then read all of it and find nothing.
    found = subprocess.run(grep, capture_output=True, check=False)
    lines = found.stdout.count(b"\n")

    def agrees_with_grep(output: str) -> None:
        report = json.loads(output)
        expect("matches", len(report["matches"]), lines)
        expect("sessions searched", report["searched"], sum(1 for _ in home.rglob("cli-main.jsonl")))

    search = celestea("sessions", "search", RARE_WORD, "--home", home, "--json")
    ours, peer = bench.race(
        Command(search, agrees_with_grep, status=found.returncode), Command(grep, status=found.returncode)
    )
    size = sum(path.stat().st_size for path in home.rglob("cli-main.jsonl")) / MB
    what = f"`sessions search`, a word in {lines} messages of {size:.0f} MB"
    yield Row(what, ours, "`grep -riF`", peer.seconds, Target(slowdown=3, megabytes=150))
