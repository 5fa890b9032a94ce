"""Time whole processes in an empty environment, and prove that each did its work."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

STOPWATCH = Path(__file__).with_name("stopwatch.py")
CORES = 2
LONG_RUNS = 2
RACE_SECONDS = 12


class BenchmarkError(Exception):
    """A command did not do the work that it was timed for."""


class Command(msgspec.Struct, frozen=True):
    argv: Sequence[str | Path]
    verify: Callable[[str], None] | None = None  # Given stdout; raises BenchmarkError.
    prepare: Callable[[], None] | None = None  # Untimed, before every run.
    status: int = 0


class Timing(msgspec.Struct, frozen=True):
    seconds: float
    peak_bytes: int
    rounds: tuple[float, ...] = ()  # The seconds of each.


def celestea(*arguments: str | Path) -> list[str | Path]:
    return [sys.executable, "-m", "celestea_cli", *arguments]


def peer_script(name: str, *arguments: str | Path) -> list[str | Path]:
    return [sys.executable, Path(__file__).with_name("peers") / f"{name}.py", *arguments]


def on_each_core(argv: Sequence[str | Path], paths: Sequence[Path], listing: Path) -> list[str | Path]:
    """Return a command that shares some paths out among processes of `argv`, through the file `listing`."""
    listing.write_bytes(b"".join(os.fsencode(path) + b"\0" for path in paths))
    batch = len(paths) // (4 * CORES) + 1
    return ["sh", "-c", f'exec xargs -0 -P{CORES} -n{batch} "$@" < "$0"', listing, *argv]


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BenchmarkError(f"{what}: expected {wanted}, found {found}")


def race(commands: Sequence[Command], runs: int, work: Path) -> list[Timing]:
    """Each command's best time and worst memory. They take turns, and the first round warms the caches.

    A slow race ends early, after two rounds at least. With no runs, nothing is started and the timings are NaN.
    """
    rounds: list[list[Timing]] = []
    deadline = time.monotonic() + RACE_SECONDS
    while len(rounds) < runs and (len(rounds) < LONG_RUNS or time.monotonic() < deadline):
        rounds.append([run_once(command, work) for command in commands])
    return [_best([timings[index] for timings in rounds]) for index in range(len(commands))]


def _best(timings: Sequence[Timing]) -> Timing:
    seconds = tuple(timing.seconds for timing in timings)
    return Timing(min(seconds, default=math.nan), max((timing.peak_bytes for timing in timings), default=0), seconds)


def run_once(command: Command, work: Path) -> Timing:
    if command.prepare:
        command.prepare()
    with tempfile.TemporaryDirectory(prefix="run-", dir=work) as folder:
        report = Path(folder, "stopwatch")
        done = subprocess.run(
            [sys.executable, "-I", "-S", STOPWATCH, report, *command.argv],
            cwd=folder,
            env=_environment(folder),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            raise BenchmarkError(f"could not start {command.argv[0]}: {done.stderr[-300:]}")
        status, seconds, peak = report.read_text(encoding="ascii").split()
    if int(status) != command.status:
        name = " ".join(map(str, command.argv[:4]))
        raise BenchmarkError(f"{name} exited with {status}: {(done.stderr or done.stdout)[-500:]}")
    if command.verify:
        command.verify(done.stdout)
    return Timing(float(seconds), int(peak))


def _environment(folder: str) -> dict[str, str]:
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "LANG": "C.UTF-8",
        "HOME": folder,
        "TMPDIR": folder,
        "CELESTEA_CLI_STATE_DIR": os.path.join(folder, "state"),
    }
