"""Salvage of a huge log and of one with a million bad lines, against a plain copy that is flushed to disk."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.measure import Command, celestea, expect, peer_script
from benchmarks.table import MB, Row, Target

FRAGMENT = b'{"type":"tool_res\n'
LONG_ROW = (
    json.dumps({"type": "assistant_message", "text": "naïve 文字 text " * 220}, ensure_ascii=False).encode() + b"\n"
)
SHORT_ROW = b'{"type":"assistant_message","text":"ok"}\n'


def run(bench: Bench) -> Iterator[Row]:
    block = LONG_ROW * (MB // len(LONG_ROW) + 1)
    yield _salvage(bench, "a 1 GB log", block, times=1000, megabytes=150)
    yield _salvage(bench, "a million bad lines", SHORT_ROW, times=1_000_000, megabytes=300)


def _salvage(bench: Bench, what: str, good: bytes, *, times: int, megabytes: int) -> Row:
    """The log is a torn line and then `good`, so many times over."""
    wanted = hashlib.sha256()
    for _ in range(times):
        wanted.update(good)
    with tempfile.TemporaryDirectory(dir=bench.work) as folder:
        log, copy = Path(folder, "cli-main.jsonl"), Path(folder, "copy")

        def damage() -> None:
            copy.unlink(missing_ok=True)
            with log.open("wb") as stream:
                stream.writelines(FRAGMENT + good for _ in range(times))

        def kept_every_record(_output: str) -> None:
            with log.open("rb") as stream:
                expect("the salvaged log", hashlib.file_digest(stream, "sha256").hexdigest(), wanted.hexdigest())

        def copied_everything(_output: str) -> None:
            expect("bytes copied", copy.stat().st_size, log.stat().st_size)

        ours, plain = bench.race(
            Command(celestea("doctor", "--fix", log, "--json"), kept_every_record, damage),
            Command(peer_script("flushed_copy", log, copy), copied_everything, damage),
        )
    return Row(f"`doctor --fix`, {what}", ours, "a copy with `fsync`", plain.seconds, Target(megabytes=megabytes))
