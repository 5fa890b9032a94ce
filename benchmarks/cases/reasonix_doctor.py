"""Doctor on a Reasonix home, against only decompressing and hashing its frames."""

import json
from collections.abc import Iterator

from benchmarks import reasonix_corpus
from benchmarks.bench import Bench
from benchmarks.measure import Command, celestea, expect, peer_script
from benchmarks.table import MB, Row, Target


def run(bench: Bench) -> Iterator[Row]:
    scale = reasonix_corpus.Scale()
    home = bench.cached(reasonix_corpus.name_of(scale), lambda folder: reasonix_corpus.write_home(folder, scale))
    decoded: list[int] = []

    def checked_everything(output: str) -> None:
        report = json.loads(output)
        expect("files checked", report["files_checked"], 2 * scale.sessions + 1)
        expect("faults", [found["rule"] for found in report["findings"] if found["severity"] != "note"], [])

    ours, bare = bench.race(
        Command(celestea("doctor", "--home", home, "--jobs", "2", "--json"), checked_everything),
        Command(peer_script("bare_frames", home), lambda output: decoded.append(int(output))),
    )
    what = f"`doctor`, {scale.sessions:,} Reasonix sessions, {max(decoded, default=0) / MB:.0f} MB decoded"
    yield Row(what, ours, "bare zstd and SHA-256", bare.seconds, Target(slowdown=2, megabytes=200))
