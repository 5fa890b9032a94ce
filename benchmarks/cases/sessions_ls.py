"""Listing every session: with a cold cache against doctor, and with a warm one against starting the program."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.measure import Command, celestea, expect
from benchmarks.table import Row, Target

SETTLED_SECONDS = 4
"""The listing remembers nothing about a log that is younger than this."""


def run(bench: Bench) -> Iterator[Row]:
    home = bench.home()
    logs = list(home.glob("workspaces/*/sessions/*/cli-main.jsonl"))
    count, newest = len(logs), max(log.stat().st_ctime for log in logs)
    listing = celestea("sessions", "ls", "--home", home)

    def lists_all(output: str) -> None:
        expect("sound sessions", sum(it["status"] == "active" for it in json.loads(output)["sessions"]), count)

    with tempfile.TemporaryDirectory(dir=bench.work) as state:
        warm = ["env", f"CELESTEA_CLI_STATE_DIR={state}", *listing]

        def warm_up() -> None:
            time.sleep(max(newest + SETTLED_SECONDS - time.time(), 0))
            subprocess.run(warm, env={"HOME": state, "PATH": os.environ["PATH"]}, capture_output=True, check=True)

        cold, doctor, as_json, table, start = bench.race(
            Command([*listing, "--json"], lists_all),
            Command(celestea("doctor", "--home", home, "--json")),
            Command([*warm, "--json"], lists_all, warm_up),
            Command(warm, lambda out: expect("rows", out.count("\n") - 1, count)),
            Command(celestea("--help"), lambda out: expect("help lists sessions", "sessions" in out, True)),
        )
    what = f"`sessions ls --json`, {count:,} sessions, cold cache"
    yield Row(what, cold, "`doctor`", doctor.seconds, Target(slowdown=1, megabytes=150))
    for name, timing in (("`sessions ls --json`", as_json), ("`sessions ls`", table)):
        target = Target(slowdown=1.5, megabytes=150)
        yield Row(f"{name}, {count:,} sessions, warm cache", timing, "`celestea --help`", start.seconds, target)
