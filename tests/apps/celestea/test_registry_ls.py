"""`registry ls`, and which table the registry commands use."""

import csv
import json
import os
import time

import pytest

from tests.support.homes import snapshot

pytestmark = pytest.mark.usefixtures("outside_any_container")

TABLE = "worker-registry.tsv"
GONE = 2**31 - 1
LONG_AGO = "2001-01-01_00:00:00Z"


@pytest.fixture
def mixed(celestea):
    now = int(time.time())
    rows = [
        f"live\t{LONG_AGO}\tRUNNING\tlease={os.getpid()}@{now} title==SUM(1)\x1b[2J",
        f"dead\t{LONG_AGO}\tRUNNING\tproc={GONE} brief=two words proc=1",
        f"reused\t{LONG_AGO}\tRUNNING\tproc={os.getpid()}",
        "unowned\tsome day\tRUNNING\t",
        f"twice\t{LONG_AGO}\tRUNNING\tproc={GONE}",
        "junk",
        f"twice\t0001-01-01_00:00:00\tSTOPPED\tended_at={LONG_AGO} stop=asked",
    ]
    celestea.write(TABLE, "\n".join(rows) + "\n")
    return celestea


def wids(result):
    return [worker["wid"] for worker in result.json["workers"]]


def test_each_worker_is_listed_with_its_liveness_and_nothing_is_written(mixed):
    before = snapshot(mixed.path)
    listed = mixed.run("registry", "ls", "--json").json
    workers = {worker["wid"]: worker for worker in listed["workers"]}
    liveness = {wid: worker["liveness"] for wid, worker in workers.items()}
    assert liveness == {"live": "live", "dead": "stale", "reused": "stale", "unowned": "unknown", "twice": None}
    assert "newer process" in workers["reused"]["liveness_reason"]
    assert workers["dead"]["tokens"] == {"proc": str(GONE), "brief": "two"}
    assert (workers["twice"]["ended_at"], workers["unowned"]["started_at"]) == ("2001-01-01T00:00:00Z", None)
    assert [it["line"] for it in listed["skipped"]] == [5, 6]
    assert snapshot(mixed.path) == before


def test_the_status_filter_takes_statuses_and_liveness(mixed):
    assert wids(mixed.run("registry", "ls", "--status", "Stopped,live", "--json")) == ["live", "twice"]
    assert wids(mixed.run("registry", "ls", "--status", "stale", "--status", "DONE", "--json")) == ["dead", "reused"]
    wrong = mixed.run("registry", "ls", "--status", "runing")
    assert (wrong.exit_code, "did you mean running" in wrong.stderr) == (2, True)


def test_tables_keep_text_inert_and_report_skipped_lines_on_stderr(mixed):
    shown = mixed.run("registry", "ls")
    assert "2 stale rows" in " ".join(shown.stdout.split())
    assert "\x1b" not in shown.stdout
    assert f"{TABLE}:6: expected 4" in shown.stderr
    rows = list(csv.DictReader(mixed.run("registry", "ls", "--format", "csv").stdout.splitlines()))
    assert (len(rows), rows[0]["title"][:5], rows[0]["started"]) == (5, "'=SUM", "2001-01-01T00:00:00Z")
    assert "dead" in mixed.run("registry", "ls", "--quiet").stdout
    assert mixed.run("registry", "ls", "--quiet", "--status", "live").stdout == ""


@pytest.mark.parametrize("verb", ["ls", "gc"])
def test_a_home_without_a_table_is_fine_but_a_wrong_place_is_not(celestea, cli, machine, verb):
    before = snapshot(celestea.path)
    quiet = celestea.run("registry", verb, "--quiet")
    assert (quiet.exit_code, quiet.stdout, quiet.stderr, snapshot(celestea.path)) == (0, "", "", before)
    for args in ([], ["--home", machine / "cwd"], ["--file", "absent.tsv"], ["--file", machine / "tmp"]):
        result = cli("registry", verb, *args, "--json")
        assert (result.exit_code, "error" in result.json) == (3, True), args
    for args in (["--legacy", "--file", "x"], ["--legacy", "--home", celestea.path], ["--app", "codelark"]):
        assert cli("registry", verb, *args).exit_code == 2


def test_the_tables_are_never_merged(celestea, cli, machine, monkeypatch):
    celestea.write(TABLE, "studio\tt\tDONE\t\n")
    celestea.write(machine / "tmp" / "celestea-workers-registry.tsv", "old\tt\tDONE\t\n")
    moved = celestea.write(machine / "cwd" / "moved.tsv", "moved\tt\tDONE\t\n")
    assert "--legacy" in cli("registry", "ls").stderr
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    studio, legacy = cli("registry", "ls", "--json"), cli("registry", "ls", "--legacy", "--json")
    assert (wids(studio), "--legacy" in studio.stderr) == (["studio"], True)
    assert (wids(legacy), legacy.stderr) == (["old"], "")
    assert wids(cli("registry", "ls", "--file", "moved.tsv", "--json")) == ["moved"]
    monkeypatch.setenv("CELESTEA_WORKER_REGISTRY", str(moved))
    assert wids(cli("registry", "ls", "--json")) == ["moved"]
    confined = celestea.run("registry", "ls", "--json")
    assert (wids(confined), confined.stderr) == (["studio"], "")
    monkeypatch.setenv("CELESTEA_WORKER_REGISTRY", "")
    assert "is blank" in cli("registry", "ls").stdout
    assert cli("registry", "gc", "--json").json["path"] is None


def test_the_sample_table_reads_as_the_app_read_it(shared, celestea):
    samples = shared / "samples" / "celestea" / "workers"
    celestea.write(TABLE, (samples / "registry.tsv").read_bytes())
    entries = json.loads((samples / "registry-parsed.json").read_bytes())["entries"]
    listed = celestea.run("registry", "ls", "--json").json
    as_spelled = [worker | {"started_at": worker["started_at_raw"]} for worker in listed["workers"]]
    assert [{key: worker[key] for key in entries[0]} for worker in as_spelled] == entries
    assert listed["skipped"] == []


def test_the_start_is_rfc_3339_with_the_stamp_beside_it(celestea):
    stamps = {"2026-09-20_10:00:00Z": "2026-09-20T10:00:00Z", "2026-09-20_10:00:01": "2026-09-20T10:00:01Z", "x": None}
    celestea.write(TABLE, "".join(f"W{n}\t{stamp}\tDONE\t\n" for n, stamp in enumerate(stamps)))
    workers = celestea.run("registry", "ls", "--json").json["workers"]
    assert {worker["started_at_raw"]: worker["started_at"] for worker in workers} == stamps
