"""Much data, many sessions and many faults, each against the same run at a tenth of the size."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.corpus import Scale
from benchmarks.damaged_log import FRAGMENT, DamagedLog
from benchmarks.measure import BenchmarkError, Command, celestea, expect
from benchmarks.table import MB, Row, Target

LARGE_SESSIONS, TINY_SESSIONS, BAD_LINES = 3000, 50_000, 200_000
LINEAR = Target(slowdown=1.2, megabytes=150)  # A fifth is allowed for noise.
MOST_LINES = 40

_TORN = FRAGMENT.rstrip()
_GOOD = b'{"type":"assistant_message","text":"ok"}\n'


def run(bench: Bench) -> Iterator[Row]:
    yield from large_home(bench, LARGE_SESSIONS)
    yield from tiny_sessions(bench, TINY_SESSIONS)
    yield from bad_lines(bench, BAD_LINES)


def large_home(bench: Bench, sessions: int) -> Iterator[Row]:
    homes = {count: bench.home(Scale(count)) for count in (sessions, sessions // 10)}
    size = sum(path.stat().st_size for path in homes[sessions].rglob("*.jsonl")) / MB
    commands = [_doctor(home, count) for count, home in homes.items()]
    yield growth(bench, f"`doctor`, {size:,.0f} MB in {sessions:,} sessions", *commands)


def tiny_sessions(bench: Bench, sessions: int) -> Iterator[Row]:
    for what, command, most in (
        ("`doctor`", _doctor, sessions),
        ("`doctor --fix` of one fault", _fix_of_one_fault, sessions // 10),
        ("`sessions ls`", _table, sessions),
        ("`sessions ls --json`", _listing, sessions),
    ):
        commands = [command(tiny_home(bench, count), count) for count in (most, most // 10)]
        yield growth(bench, f"{what}, {most:,} tiny sessions", *commands)


def tiny_home(bench: Bench, sessions: int) -> Path:
    home = bench.home(Scale(sessions, turns=1, most_steps=2, text_percent=1))
    log = _first_log(home)
    if (data := log.read_bytes()).endswith(_TORN):  # An earlier run was interrupted.
        log.write_bytes(data.removesuffix(_TORN))
    return home


def bad_lines(bench: Bench, lines: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=bench.work) as folder:
        logs = [DamagedLog(Path(folder, str(count), "cli-main.jsonl"), _GOOD, count) for count in (lines, lines // 10)]
        reports = [
            Command(celestea("doctor", log.path), partial(_readable, f"{log.times:,} errors"), log.write, status=1)
            for log in logs
        ]
        yield growth(bench, f"`doctor`, {lines:,} bad lines", *reports)
        yield growth(bench, f"`doctor --fix`, {lines:,} bad lines", *(log.salvage() for log in logs))


def growth(bench: Bench, what: str, *whole_and_tenth: Command) -> Row:
    whole, tenth = bench.long_race(*whole_and_tenth)
    return Row(what, whole, "10 times a run on a tenth", 10 * tenth.seconds, LINEAR)


def _doctor(home: Path, sessions: int) -> Command:
    return Command(celestea("doctor", "--home", home, "--jobs", "2"), partial(_found_healthy, sessions))


def _fix_of_one_fault(home: Path, sessions: int) -> Command:
    log = _first_log(home)
    sound = log.read_bytes()

    def tear() -> None:
        log.write_bytes(sound + _TORN)

    def mended(output: str) -> None:
        expect("the mended log", log.read_bytes(), sound)
        _found_healthy(sessions, output)

    return Command(celestea("doctor", "--fix", "--home", home, "--jobs", "2"), mended, tear)


def _table(home: Path, sessions: int) -> Command:
    return Command(
        celestea("sessions", "ls", "--home", home), lambda out: expect("rows", out.count("\n") - 1, sessions)
    )


def _listing(home: Path, sessions: int) -> Command:
    argv = celestea("sessions", "ls", "--json", "--home", home)
    return Command(argv, lambda out: expect("sessions", len(json.loads(out)["sessions"]), sessions))


def _first_log(home: Path) -> Path:
    return next(home.glob("workspaces/*/sessions/job_0-*/cli-main.jsonl"))


def _found_healthy(sessions: int, output: str) -> None:
    _readable(f"Nothing wrong in {2 * sessions + 4:,} files", output)


def _readable(words: str, output: str) -> None:
    if words not in output or output.count("\n") > MOST_LINES:
        raise BenchmarkError(f"expected '{words}' in at most {MOST_LINES} lines, found: {output[-500:]}")
