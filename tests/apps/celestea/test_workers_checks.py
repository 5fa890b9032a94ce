"""Stale and repeated worker rows, and the reading of the table."""

import os
import time

import pytest

from celestea_cli.apps.celestea.workers.liveness import liveness_of
from celestea_cli.apps.celestea.workers.table import Worker, read_table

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
    assert liveness_of(Worker("W1", started_at, "RUNNING", extra), now) == expected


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
