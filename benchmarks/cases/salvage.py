"""Salvage of a huge log, against a plain copy that is flushed to disk."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.damaged_log import DamagedLog
from benchmarks.measure import Command, expect, peer_script
from benchmarks.table import MB, Row, Target

ROW = json.dumps({"type": "assistant_message", "text": "naïve 文字 text " * 220}, ensure_ascii=False).encode() + b"\n"


def run(bench: Bench) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=bench.work) as folder:
        log = DamagedLog(Path(folder, "cli-main.jsonl"), ROW * (MB // len(ROW) + 1), times=1000)
        copy = Path(folder, "copy")

        def copied_everything(_output: str) -> None:
            expect("bytes copied", copy.stat().st_size, log.path.stat().st_size)
            copy.unlink()

        ours, plain = bench.long_race(
            log.salvage(), Command(peer_script("flushed_copy", log.path, copy), copied_everything)
        )
    yield Row("`doctor --fix`, a 1 GB log", ours, "a copy with `fsync`", plain.seconds, Target(megabytes=150))
