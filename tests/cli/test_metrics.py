"""Metrics for node_exporter, and the script that publishes them."""

import json
import math
import os
import platform
import re
import subprocess
import sys
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from celestea_cli import __version__
from celestea_cli.costs.totals import COUNTERS
from tests.support.command import run_cli
from tests.support.homes import jsonl

PAGE = (Path(__file__).parents[2] / "docs" / "monitoring.md").read_text("utf-8")


def parsed(text):
    """Each metric's values, by the values of its labels in the order of their names."""
    return {
        family.name.removeprefix("celestea_"): {
            tuple(value for _, value in sorted(it.labels.items())): it.value for it in family.samples
        }
        for family in text_string_to_metric_families(text)
    }


def test_doctors_metrics_agree_with_its_report(demo_home):
    log = next(demo_home.glob("workspaces/shop/sessions/refunds*/cli-main.jsonl"))
    log.write_bytes(b"junk\n" * 150 + log.read_bytes())
    run_cli("backup", "create", "--app", "celestea")
    report, result = run_cli("doctor", "--json").json, run_cli("doctor", "--format", "prometheus", "--quiet")
    metrics = parsed(result.stdout)
    expected = Counter((it["app"], it["rule"], it["severity"]) for it in report["findings"])
    expected["celestea", "syntax/bad-line", "error"] += 50
    assert metrics["doctor_findings"] == expected
    assert (result.exit_code, metrics["doctor_ok"], metrics["doctor_completed"]) == (1, {(): 0}, {(): 1})
    assert metrics["sessions"]["celestea",] >= 3
    assert metrics["backup_age_seconds"]["celestea",] < 600
    assert metrics["backup_age_seconds"]["reasonix",] == math.inf
    assert all(f"`celestea_{name}`" in PAGE for name in metrics)


def test_a_report_says_what_ran_where_and_when(celestea):
    report = json.loads(celestea.doctor().stdout)
    assert (report["version"], report["host"]) == (__version__, platform.node())
    assert abs(datetime.fromisoformat(report["checked_at"]).timestamp() - time.time()) < 600


def test_a_sums_metrics_keep_unknown_costs_apart(celestea):
    call = {"v": 1, "ts": 1790000000, "kind": "ok", "session": "app/a", "usage": dict.fromkeys(COUNTERS, 7)}
    priced = {
        "priced_by": "table",
        "price": {"currency": "CNY"},
        "cost": {"in": 0.1, "out": 0, "cache": 0, "total": 0.1},
    }
    rows = [call | priced | {"model": '模型 "a"'}] * 3 + [
        call | {"model": "new", "priced_by": "unpriced", "cost": None}
    ]
    celestea.write("usage-ledger.jsonl", jsonl(*rows))
    result = celestea.run("ledger", "sum", "--format", "prometheus", "--budget", "5CNY", "--quiet")
    metrics = parsed(result.stdout)
    assert metrics["ledger_cost"] == {("celestea", "CNY", '模型 "a"'): 0.3}
    assert metrics["ledger_unknown_cost_calls"] == {("celestea", '模型 "a"'): 0, ("celestea", "new"): 1}
    assert metrics["ledger_tokens"]["celestea", "prompt_tokens", "new"] == 7
    assert (result.exit_code, metrics["ledger_budget_met"]) == (1, {("CNY",): 0})
    assert all(f"`celestea_{name}`" in PAGE for name in metrics)


def test_a_run_that_fails_says_so_and_nothing_else(tmp_path):
    result = run_cli("doctor", "--format", "prometheus", "--home", tmp_path / "gone")
    metrics = parsed(result.stdout)
    assert (result.exit_code, metrics.pop("doctor_completed")) == (3, {(): 0})
    assert list(metrics) == ["doctor_last_run_timestamp_seconds"]


def test_a_command_without_metrics_refuses_the_format(demo_home):
    assert run_cli("sessions", "ls", "--format", "prometheus").exit_code == 2


@pytest.mark.posix("sh")
def test_the_documented_script_never_leaves_an_old_or_half_file(demo_home, tmp_path):
    (script,) = re.findall(r"(?s)```sh\n(#!/bin/sh.*?)```", PAGE)
    folder = tmp_path / "textfile"
    folder.mkdir()

    def publish(body):
        program = tmp_path / "celestea-cli"
        program.write_text(f"#!/bin/sh\n{body}\n")
        program.chmod(0o755)
        environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(["sh", "-c", script, "publish", folder], env=environment, capture_output=True, check=True)
        assert done.stdout + done.stderr == b""
        return {path.name: parsed(path.read_text("utf-8")) for path in folder.iterdir()}

    (demo_home / "usage-ledger.jsonl").unlink()
    files = publish(f'exec "{sys.executable}" -m celestea_cli "$@"')
    assert files["celestea_doctor.prom"]["doctor_ok"] == {(): 0}
    assert files["celestea_ledger.prom"]["ledger_completed"] == {(): 1}
    assert publish("echo celestea_doctor_ok 1.0; exit 137") == {}


@pytest.mark.parametrize("command", ["registry gc", "registry ls", "backup create", "doctor"])
def test_a_scheduled_command_is_silent_without_a_worker_table(celestea, command):
    result = celestea.run(*command.split(), "--quiet")
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "")
