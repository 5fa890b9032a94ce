"""Doctor on a Reasonix home, against only decompressing and hashing its frames."""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks import reasonix_corpus
from benchmarks.bench import Bench
from benchmarks.measure import CORES, Command, celestea, expect, peer_script
from benchmarks.table import MB, Row, Target


def run(bench: Bench) -> Iterator[Row]:
    scale = reasonix_corpus.Scale()
    name = reasonix_corpus.name_of(scale)
    keyless = bench.cached(name, lambda folder: reasonix_corpus.write_home(folder, scale))
    home = bench.cached(f"{name}-with-key", lambda folder: _copy_with_key(keyless, folder))
    decoded: list[int] = []

    def checked_everything(output: str) -> None:
        report = json.loads(output)
        expect("files checked", report["files_checked"], 2 * scale.sessions + 2)
        expect("faults", [found["rule"] for found in report["findings"] if found["severity"] != "note"], [])

    ours, bare = bench.race(
        Command(celestea("doctor", "--home", home, "--jobs", str(CORES), "--json"), checked_everything),
        Command(peer_script("bare_frames", home), lambda output: decoded.append(int(output))),
    )
    what = f"`doctor`, {scale.sessions:,} Reasonix sessions, {max(decoded, default=0) / MB:.0f} MB decoded"
    yield Row(what, ours, "bare zstd and SHA-256", bare.seconds, Target(slowdown=2, megabytes=200))


def _copy_with_key(home: Path, copy: Path) -> None:
    """Without a configured key, doctor would have none to search the frames for."""
    shutil.copytree(home, copy, copy_function=os.link, dirs_exist_ok=True)
    (copy / ".env").touch(0o600)
    (copy / ".env").write_text("EXAMPLE_API_KEY=sk-corpus-0123456789abcdef0123456789\n", encoding="ascii")
