"""A first backup against `cp`, one with nothing changed against `rsync`, and a restore against `sessions show`."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.corpus import Scale
from benchmarks.measure import Command, celestea, expect
from benchmarks.table import Row, Target

MEGABYTES = 150
LINEAR = Target(slowdown=1.2, megabytes=MEGABYTES)


def run(bench: Bench) -> Iterator[Row]:
    home, tenth = bench.home(), bench.home(Scale(Scale().sessions // 10))
    with tempfile.TemporaryDirectory(dir=bench.work) as folder:
        place, copy, linked = (Path(folder, name) for name in ("backups", "copy", "linked"))
        cp = Command(["sh", "-c", 'cp -a "$0" "$1" && sync -f "$1"', home, copy], prepare=lambda: _clear(copy))
        small, first, plain = bench.race(_create(tenth, place, True), _create(home, place, True), cp)
        yield Row("`backup create`, the first", first, "`cp -a` and `sync`", plain.seconds, _within(2))
        yield Row("`backup create`, the first", first, "10 times a run on a tenth", 10 * small.seconds, LINEAR)
        rsync = Command(["rsync", "-a", f"--link-dest={copy}", f"{home}/", linked], prepare=lambda: _clear(linked))
        again, *peer = bench.race(_create(home, place, False), *([rsync] if shutil.which("rsync") else []))
        seconds = peer[0].seconds if peer else None
        yield Row("`backup create`, nothing changed", again, "`rsync -a --link-dest`", seconds, _within(3))
        if bench.runs:  # It works on the copy that the race left.
            yield from _restore_rows(bench, home, copy, tenth, shutil.copytree(tenth, Path(folder, "tenth")))


def _within(times: float) -> Target:
    return Target(slowdown=times, megabytes=MEGABYTES)


def _clear(folder: Path) -> None:
    """Remove a folder, and flush, so that no command pays for another's writes."""
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.run(["sync", "-f", folder.parent], check=True)


def _create(home: Path, place: Path, is_first: bool) -> Command:
    size = sum(path.stat().st_size for path in home.rglob("*") if path.is_file())
    return Command(
        celestea("backup", "create", "--json", "--home", home, "--to", place),
        lambda output: expect("bytes", json.loads(output)["backups"][0]["bytes"], size),
        lambda: _clear(place if is_first else place / "nothing"),
    )


def _restore_rows(bench: Bench, source: Path, home: Path, small_source: Path, small_home: Path) -> Iterator[Row]:
    (session, restore), (_, restore_small) = _restore(source, home), _restore(small_source, small_home)
    ours, shown, small = bench.race(
        restore, Command(celestea("sessions", "show", session, "--home", home)), restore_small
    )
    yield Row("`sessions restore`, one session", ours, "`sessions show`", shown.seconds, _within(3))
    yield Row("`sessions restore`, one session", ours, "10 times a run on a tenth", 10 * small.seconds, LINEAR)


def _restore(source: Path, home: Path) -> tuple[str, Command]:
    """Return a session's id, and the command that restores it after it has been cut to its first turn."""
    log = next(home.glob("workspaces/*/sessions/job_0-*/cli-main.jsonl"))
    whole, session = log.read_bytes(), f"{log.parents[2].name}/{log.parent.name}"

    def cut() -> None:
        log.write_bytes(whole[: whole.index(b"\n", whole.index(b'"turn_end"')) + 1])

    return session, Command(
        celestea("sessions", "restore", session, "--home", home, "--from", source),
        lambda _: expect("rows", log.read_bytes().count(b"\n"), whole.count(b"\n")),
        cut,
    )
