"""A whole doctor run, against a syntax check, a plain validator and bare parsing."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.measure import CORES, BenchmarkError, Command, celestea, expect, on_each_core, peer_script
from benchmarks.table import MB, Row, Target

SCHEMAS = Path(__file__).resolve().parents[2] / "schemas" / "celestea"
SCHEMA_OF = {"cli-main.jsonl": "session-log.schema.json", "usage-ledger.jsonl": "usage-ledger.schema.json"}
SAMPLE_EVERY = 20


def run(bench: Bench) -> Iterator[Row]:
    home = bench.home()
    logs = sorted(path for path in home.rglob("*.jsonl") if path.name in SCHEMA_OF)
    if not logs:
        raise BenchmarkError(f"{home} holds no session log or ledger")
    files = logs + sorted(path for path in home.rglob("*.json") if path.name != "truth.json")
    records = sum(map(_count_lines, logs))

    def checked_everything(output: str) -> None:
        report = json.loads(output)
        expect("files checked", report["files_checked"], len(files))
        expect("faults", [found["rule"] for found in report["findings"] if found["severity"] != "note"], [])

    with tempfile.TemporaryDirectory(dir=bench.work) as folder:
        samples, sampled = _write_samples(logs, Path(folder))
        commands = {
            "doctor": Command(celestea("doctor", "--home", home, "--jobs", str(CORES), "--json"), checked_everything),
            "parse": Command(peer_script("bare_parse", *logs), _counted(records)),
        }
        if shutil.which("jq"):
            commands["jq"] = Command(on_each_core(["jq", "empty"], files, Path(folder, "files")))
        if find_spec("jsonschema"):
            commands["loop"] = Command(peer_script("jsonschema_loop", *samples), _counted(sampled))
        timings = dict(zip(commands, bench.race(*commands.values()), strict=True))

    what = f"`doctor`, {sum(path.stat().st_size for path in files) / MB:.0f} MB"
    ours, jq, loop = timings["doctor"], timings.get("jq"), timings.get("loop")
    yield Row(
        what, ours, f"`jq empty` under `xargs -P{CORES}`", jq.seconds if jq else None, Target(speedup=3, megabytes=150)
    )
    scaled = loop.seconds * records / sampled / CORES if loop else None
    yield Row(
        what, ours, f"a `jsonschema` loop (1 record in {SAMPLE_EVERY}, scaled to all and to {CORES} cores)", scaled
    )
    yield Row(what, ours, "bare `msgspec` parsing", timings["parse"].seconds)


def _counted(records: int) -> Callable[[str], None]:
    return lambda output: expect("records read", int(output), records)


def _count_lines(path: Path) -> int:
    with path.open("rb") as lines:
        return sum(1 for _ in lines)


def _write_samples(logs: list[Path], folder: Path) -> tuple[list[Path], int]:
    """The loop's arguments (a schema, then its sample, for each kind of log) and the number of records sampled."""
    arguments = []
    for name, schema in SCHEMA_OF.items():
        with (folder / name).open("wb") as sample:
            for log in (log for log in logs if log.name == name):
                with log.open("rb") as lines:
                    sample.writelines(islice(lines, 0, None, SAMPLE_EVERY))
        arguments += [SCHEMAS / schema, folder / name]
    return arguments, sum(_count_lines(folder / name) for name in SCHEMA_OF)
