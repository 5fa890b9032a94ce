"""No fix is made while CodeLark's bridge, launcher or web UI runs."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.codelark import CodeLarkHome
from tests.support.homes import snapshot

WITNESSES = ["bridge.pid", "status.json", "bridge.instance.lock", "bridge.start.lock", "ui-server.json"]
LOG = "data/messages/s1.jsonl"


@pytest.fixture
def home(tmp_path):
    home = CodeLarkHome(tmp_path / "codelark")
    home.write(LOG, b'{"role":')
    return home


@pytest.fixture
def bridge():
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as process:
        yield process


def claim(home, name, pid, age=0):
    created = (datetime.now(UTC) - timedelta(seconds=age)).isoformat()
    content = f"{pid}\n" if name == "bridge.pid" else {"pid": pid, "running": False, "createdAt": created}
    return home.write(f"runtime/{name}", content)


@pytest.mark.parametrize("name", WITNESSES)
def test_a_fix_waits_until_the_process_has_ended(home, bridge, name):
    claim(home, name, bridge.pid)
    before = snapshot(home.path)
    refused = home.run("doctor", "--fix")
    assert (refused.exit_code, snapshot(home.path)) == (4, before)
    assert name in refused.stderr
    bridge.communicate()
    assert home.doctor("--fix").json["operation"]


def test_force_overrides_a_live_pid(home, bridge):
    claim(home, "bridge.pid", bridge.pid)
    assert home.doctor("--fix", "--force").json["operation"]


def test_a_start_lock_lapses(home):
    claim(home, "bridge.start.lock", os.getpid(), age=31)
    assert home.doctor("--fix").json["operation"]


def test_a_pid_that_a_later_process_has_taken_is_no_bridge(home, bridge):
    os.utime(claim(home, "status.json", bridge.pid), (1e9, 1e9))
    assert home.doctor("--fix").json["operation"]


def test_a_file_named_by_itself_is_guarded_too(home, bridge, cli):
    claim(home, "bridge.pid", bridge.pid)
    assert cli("doctor", "--fix", home.path / LOG).exit_code == 4
