"""Real processes, as a scheduler starts and stops them."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.celestea import CelesteaHome, turn
from tests.support.command import CELESTEA
from tests.support.homes import Home, jsonl

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "cron.md").read_text("utf-8")
STEP = {"v": 1, "ts": 1790000000, "kind": "ok", "session": "app/旅行", "model": "模型", "priced_by": "table"}
STEP |= {"price": {"currency": "USD"}, "cost": {"in": 1, "out": 0, "cache": 0, "total": 1}}
STEP |= {"usage": dict.fromkeys(("prompt_tokens", "completion_tokens", "total_tokens", "cache_read"), 1)}

# Doctor, with workers that say when they have started and then never finish.
STALLED = """
import os, sys, time
from celestea_cli.common import parallel
from celestea_cli.cli.main import main
from celestea_cli.doctor import run

def stall(unit):
    os.write(1, b"working\\n")
    time.sleep(600)

parallel._WORTH_A_PROCESS = parallel._BATCH_WEIGHT = 1
run.inspect = stall
main()
"""

# Doctor, told to stop just before its new baseline would take the old one's place.
INTERRUPTED = """
import signal
from celestea_cli.cli.main import main
from celestea_cli.store import atomic

atomic.sync = lambda descriptor: signal.raise_signal(signal.SIGTERM)
main()
"""


def busy_home(path):
    home = CelesteaHome(path)
    home.trip = home.add_session("旅行", turn(0, "你好"))
    home.write("usage-ledger.jsonl", jsonl(STEP))
    home.table = home.write("worker-registry.tsv", "工人\t2020-01-01_00:00:00Z\tRUNNING\tproc=2147483647 brief=任务\n")
    return home


def scheduled(line, **variables):
    """With no other variable, no terminal, a closed standard input and another working directory."""
    options = {"env": variables, "cwd": "/", "start_new_session": True, "timeout": 60}
    done = subprocess.run(["/bin/sh", "-c", f"{line} <&-"], capture_output=True, encoding="utf-8", **options)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.posix("sh")
@pytest.mark.parametrize("locale", [{}, {"LANG": "C", "LC_ALL": "C"}])
def test_an_empty_environment(tmp_path, locale):
    home, baseline = busy_home(tmp_path / "数据"), tmp_path / "基线.json"

    def run(*args):
        # Without a state folder, a run that has no HOME would write to the real user's.
        line = shlex.join([*CELESTEA, *map(str, args), "--home", str(home.path)])
        return scheduled(line, CELESTEA_CLI_STATE_DIR=str(tmp_path / "状态"), **locale)

    assert run("doctor", "--quiet", "--baseline", baseline, "--update-baseline") == (0, "")
    (home.trip / "cli-main.jsonl").write_bytes(b"")
    status, output = run("doctor", "--quiet", "--baseline", baseline)
    assert (status, "旅行" in output, "\x1b" in output) == (1, True, False)
    assert run("ledger", "archive", "--quiet") == (0, "")
    status, output = run("ledger", "sum", "--by", "model", "--budget", "0.5")
    assert (status, "模型" in output) == (1, True)
    assert run("registry", "gc", "--quiet") == (0, "")
    assert "FAILED" in home.table.read_text("utf-8")


@pytest.mark.posix("sh")
def test_a_closed_standard_input_reads_as_empty(machine):
    line = shlex.join([*CELESTEA, "doctor", "-", "--as", "celestea.session-log", "--quiet"])
    assert scheduled(line, HOME=str(machine / "user")) == (0, "")


@pytest.mark.posix("sh")
def test_the_documented_crontab(machine):
    user = Home(machine / "user")
    home = busy_home(user.path / ".celestea")
    user.write(".local/bin/celestea-cli", f'#!/bin/sh\nexec {shlex.join(CELESTEA)} "$@"\n', 0o755)
    variables = {"HOME": str(user.path), "TMPDIR": str(machine / "tmp")}
    lines = [row.split(maxsplit=5)[5] for row in re.search(r"```crontab\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()]
    assert [it.replace("%h", "$HOME") for it in re.findall("ExecStart=-?(.*)", PAGE)] == lines
    first = re.search(r"celestea (doctor .*--update-baseline)\n", PAGE)[1]
    assert scheduled(f"$HOME/.local/bin/celestea-cli {first}", **variables)[0] == 0
    assert [scheduled(line, **variables) for line in lines] == [(0, "")] * 4
    assert "FAILED" in home.table.read_text("utf-8")
    home.log.write_bytes(b"")
    status, output = scheduled(lines[2], **variables)
    assert (status, "state/session-shrunk" in output) == (1, True)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="only forked workers inherit the stalling")
@pytest.mark.parametrize(
    ("send", "number", "status"),
    [
        ("killpg", "SIGINT", 130),
        ("kill", "SIGTERM", 143),
        ("killpg", "SIGTERM", 143),
        ("kill", "SIGKILL", -9),
    ],
)
def test_a_signal_leaves_no_worker_and_no_baseline(celestea, tmp_path, send, number, status):
    baseline = tmp_path / "kept" / "baseline.json"
    args = ["doctor", "--home", celestea.path, "--jobs", "2", "--baseline", baseline, "--update-baseline"]
    command = [sys.executable, "-c", STALLED, *args]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as doctor:
        try:
            assert [doctor.stdout.readline() for _ in range(2)] == [b"working\n"] * 2
            workers = psutil.Process(doctor.pid).children()
            getattr(os, send)(doctor.pid, getattr(signal, number))
            assert doctor.wait(30) == status
            deadline = time.monotonic() + 30
            while any(map(is_running, workers)) and time.monotonic() < deadline:
                time.sleep(0.01)
            assert list(map(is_running, workers)) == [False, False]
            assert b"Traceback" not in doctor.stderr.read()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(doctor.pid, signal.SIGKILL)
    assert not baseline.parent.exists()


def test_a_signal_during_the_update_leaves_the_old_baseline(celestea, tmp_path):
    baseline = tmp_path / "kept" / "baseline.json"
    args = ["doctor", "--baseline", baseline, "--update-baseline"]
    celestea.run(*args)
    before = baseline.read_bytes()
    done = subprocess.run([sys.executable, "-c", INTERRUPTED, *args, "--home", celestea.path], capture_output=True)
    assert (done.returncode, baseline.read_bytes(), list(baseline.parent.iterdir())) == (143, before, [baseline])
