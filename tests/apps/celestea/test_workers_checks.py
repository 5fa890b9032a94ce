"""Stale and repeated worker rows, and the reading of the table."""

import os
import time

import pytest

from celestea_cli.apps.celestea.formats.worker_table import format_stamp, read_table
from celestea_cli.apps.celestea.workers import status

pytestmark = pytest.mark.usefixtures("outside_any_container")

TABLE = "worker-registry.tsv"
GONE = 2**31 - 1
LONG_AGO = "2001-01-01_00:00:00Z"


@pytest.mark.parametrize(
    ("started_at", "extra", "expected"),
    [
        (LONG_AGO, "proc={gone}", "stale"),
        (LONG_AGO, "proc={gone}x lease=broken\r", "stale"),
        (LONG_AGO, "proc={me} lease={gone}@{lapsed}", "stale"),
        (LONG_AGO, "lease={me}@1000000000", "stale"),
        (LONG_AGO.rstrip("Z"), "proc={me}", "stale"),
        (LONG_AGO, "lease={me}@{now} brief=set lease={gone}@1", "live"),
        ("2001-13-45_00:00:00Z", "proc={me}", "live"),
        (LONG_AGO, "lease={gone}@{now}", "unknown"),
        (LONG_AGO, "proc=0", "unknown"),
        (LONG_AGO, "proc=" + "9" * 5000, "unknown"),
        (LONG_AGO, "", "unknown"),
    ],
    ids=lambda value: value[:30],
)
def test_a_row_is_stale_only_when_its_owner_is_provably_gone(celestea, started_at, extra, expected):
    now = int(time.time())
    extra = extra.format(gone=GONE, me=os.getpid(), now=now, lapsed=now - 601)
    celestea.write(TABLE, f"W1\t{started_at}\tRUNNING\t{extra}\nW2\t{started_at}\tDONE\t{extra}\n")
    found = [(it["rule"], it["line"]) for it in celestea.doctor().json["findings"]]
    assert found == ([("state/stale-worker", 1)] if expected == "stale" else [])
    assert celestea.run("registry", "ls", "--json").json["workers"][0]["liveness"] == expected


def assert_kept_until_forced(cli, table, reason):
    before = table.read_bytes()
    (worker,) = cli("registry", "ls", "--file", table, "--json").json["workers"]
    assert (worker["liveness"], reason in worker["liveness_reason"]) == ("unknown", True)
    assert not cli("doctor", table, "--as", "celestea.worker-registry", "--json").json["findings"]
    assert cli("registry", "gc", "--file", table).exit_code == 0
    assert table.read_bytes() == before
    cli("registry", "gc", "--file", table, "--force")
    assert "FAILED" in table.read_text("utf-8")


def quiet_worker():
    return f"W1\t{format_stamp(time.time() - 3600)}\tRUNNING\tproc={GONE}\n"


def test_from_inside_a_container_an_absent_pid_proves_nothing(celestea, cli, monkeypatch):
    monkeypatch.setattr(status, "sees_all_processes", lambda: False)
    monkeypatch.setattr("psutil.boot_time", lambda: time.time() - 7200)
    celestea.write(TABLE, f"W1\t{LONG_AGO}\tRUNNING\tproc={GONE}\n")
    assert [it["rule"] for it in celestea.doctor().json["findings"]] == ["state/stale-worker"]
    assert_kept_until_forced(cli, celestea.write(TABLE, quiet_worker()), "can be seen from here")


def test_a_pid_that_a_container_uses_is_not_gone(celestea, cli, monkeypatch):
    monkeypatch.setattr(status.ProcessView, "_contained", {GONE: [os.getpid()]})
    table = celestea.write(TABLE, f"W1\tundated\tRUNNING\tproc={GONE}\n")
    assert_kept_until_forced(cli, table, "in a container")


def test_a_table_that_lies_in_no_home_may_be_a_copy(celestea, cli, machine):
    assert_kept_until_forced(cli, celestea.write(machine / "copies" / TABLE, quiet_worker()), "a copy")


@pytest.mark.posix("a ctime")
def test_a_table_that_arrived_after_it_was_written_may_be_a_copy(celestea, cli):
    table = celestea.write(TABLE, quiet_worker())
    os.utime(table, (time.time() - 3600,) * 2)
    assert_kept_until_forced(cli, table, "a copy")


def test_the_hint_names_a_table_that_gc_would_not_find(celestea, cli, machine, monkeypatch):
    table = celestea.write(machine / "tmp" / "celestea-workers-registry.tsv", f"W\t{LONG_AGO}\tRUNNING\tproc={GONE}\n")
    assert f"registry gc --file {table}" in cli("doctor", table, "--json").finding("state/stale-worker")["hint"]
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    celestea.write(TABLE, table.read_bytes())
    hints = {finding["hint"] for finding in cli("doctor", "--json").findings("state/stale-worker")}
    assert hints == {"run `celestea registry gc`", f"run `celestea registry gc --file {table}`"}


def test_of_two_rows_with_one_wid_the_last_counts(celestea):
    celestea.write(TABLE, f"W1\t{LONG_AGO}\tRUNNING\tproc={GONE}\nW1\t{LONG_AGO}\tDONE\t\n")
    assert [(it["rule"], it["line"]) for it in celestea.doctor().json["findings"]] == [("link/duplicate-worker-id", 1)]


def test_the_table_keeps_every_byte_and_skips_the_rows_that_doctor_reports(celestea):
    data = b"\xef\xbb\xbf W1 \tt\tDONE\ta=1\t\xff a=2\r\n\nW2\tt\tDONE\n\tt\tDONE\t\nW3\tt\tdone\t\nW4\tt\tSTOPPED\t"
    table = read_table(celestea.write(TABLE, data))
    assert b"".join(line.data for line in table.lines) == data[3:]
    assert all(data[line.offset : line.end] == line.data for line in table.lines)
    assert {wid: rows[-1][1].tokens() for wid, rows in table.rows_by_wid().items()} == {"W1": {"a": "1"}, "W4": {}}
    skipped = [line.number for line in table.lines if line.skipped]
    foreign, *findings = celestea.doctor().json["findings"]
    assert (foreign["rule"], foreign["line"]) == ("syntax/invalid-utf-8", 1)
    assert skipped == [it["line"] for it in findings] == [3, 4, 5]
