"""Editing 3,000 session.json files through the API, against a plain loop that flushes and renames each."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.corpus import Scale
from benchmarks.measure import Command, expect, peer_script
from benchmarks.table import Row, Target

FILES = 3000
MODEL = "renamed-model"
SCRIPT = """
import sys
from celestea_cli import api

home = api.open_home("celestea", sys.argv[1])
with home.change("rename a model") as change:
    for path in home.files("celestea.session-meta"):
        change.json(path).set("model", sys.argv[2])
"""


def run(bench: Bench) -> Iterator[Row]:
    source = bench.home(Scale(FILES, turns=0))
    with tempfile.TemporaryDirectory(dir=bench.work) as folder:
        home = Path(folder, "home")

        def renew() -> None:
            shutil.rmtree(home, ignore_errors=True)
            shutil.copytree(source, home)
            subprocess.run(["sync", "-f", home], check=True)

        def verify(_: str) -> None:
            expect("files", sum(MODEL in path.read_text("utf-8") for path in home.rglob("session.json")), FILES)

        ours, plain = bench.race(
            Command([sys.executable, "-c", SCRIPT, home, MODEL], verify, renew),
            Command(peer_script("flushed_edits", home, MODEL), verify, renew),
        )
        what = f"the API, editing {FILES:,} `session.json`"
        yield Row(what, ours, "a loop with `fsync` and rename", plain.seconds, Target(slowdown=3, megabytes=150))
