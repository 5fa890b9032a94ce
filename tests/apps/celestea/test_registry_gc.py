"""`registry gc`: which rows change, which bytes, and under which lock."""

import os
import re
import subprocess
import sys
import time

import pytest

from celestea_cli.apps.celestea.formats.worker_table import format_stamp
from celestea_cli.apps.celestea.workers.reports import Reports
from tests.support.harness import prove_repair
from tests.support.homes import snapshot

pytestmark = pytest.mark.usefixtures("outside_any_container")

GC = ("registry", "gc")
TABLE = "worker-registry.tsv"
GONE = 2**31 - 1
LONG_AGO = "2001-01-01_00:00:00Z"
STALE = f"W1\t{LONG_AGO}\tRUNNING\tproc={GONE}\n"


def ago(days):
    return format_stamp(time.time() - days * 86_400)


def actions(result):
    return [(row["wid"], row["action"]) for row in result.json["rows"]]


def report(wid="W1", status="OK", started_at=LONG_AGO):
    return f"# Report\n\n- wid: {wid}\n- status: {status}\n- started_at: {started_at}\n\n## Tail\n\n- status: OK\n"


def meanwhile(monkeypatch, act):
    """Act after the table was read, and before it is written."""
    find = Reports.of
    monkeypatch.setattr(Reports, "of", lambda *args: (act(), find(*args))[1])


def test_gc_is_a_repair(celestea):
    celestea.write(TABLE, f"{STALE}W2\t{LONG_AGO}\tDONE\tended_at={ago(31)}\n")
    result = prove_repair(celestea, "state/stale-worker", GC)
    assert actions(result) == [("W1", "end"), ("W2", "remove")]
    shown = celestea.run(*GC).stdout
    assert f"process {GONE} is gone, and this attempt left no report" in shown
    assert "it ended 31 days ago" in shown


def test_a_worker_is_ended_only_once_its_real_process_is_gone(celestea, monkeypatch):
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as app:
        rows = [
            f"own\t{ago(0)}\tRUNNING\tproc={app.pid}",
            f"leased\t{LONG_AGO}\tRUNNING\tlease={app.pid}@{int(time.time())}",
            f"reused\t{LONG_AGO}\tRUNNING\tproc={app.pid}",
        ]
        celestea.write(TABLE, "\n".join(rows))
        assert actions(celestea.run(*GC, "--json")) == [("reused", "end")]
    assert actions(celestea.run(*GC, "--json")) == [("own", "keep"), ("leased", "keep")]
    monkeypatch.setattr("celestea_cli.apps.celestea.workers.status.LEASE_SECONDS", -1)
    assert actions(celestea.run(*GC, "--json")) == [("own", "end"), ("leased", "end")]


def test_old_rows_go_unless_something_speaks_for_them(celestea):
    extras = {
        "old": f"proc={GONE} ended_at={ago(31)}",
        "recent": f"ended_at={ago(29)}",
        "undated": "",
        "owned": f"lease={os.getpid()}@{int(time.time())} ended_at={ago(31)}",
        "future": f"ended_at={ago(-1)}",
    }
    rows = [f"{wid}\t{LONG_AGO}\tFAILED\t{extra}\n" for wid, extra in extras.items()]
    table = celestea.write(TABLE, "".join(rows))
    assert actions(celestea.run(*GC, "--json")) == [("old", "remove"), ("undated", "keep"), ("owned", "keep")]
    assert table.read_text("utf-8") == "".join(rows[1:])
    celestea.run(*GC, "--older-than", "4w")
    assert table.read_text("utf-8") == "".join(rows[2:])
    assert celestea.run(*GC, "--older-than", "soon").exit_code == 2


def test_only_the_bytes_of_those_rows_change(celestea):
    old = f"W0\tt\tDONE\tended_at={LONG_AGO}\r\n".encode()
    others = b"\r\njunk \xff\r\nW9\tt\tPAUSED\tx=1\n"
    row = b" W1 \tt\t %s\t%snew=\xff  brief=a\tb\xe2\x80\xa8c proc=2147483647%s\r\n"
    last = b"W2\tt\t%s\tproc=2147483647%s"
    running = row % (b"RUNNING", b"state=in-turn ", b" fail=x") + last % (b"RUNNING", b"")
    table = celestea.write(TABLE, b"\xef\xbb\xbf" + old + others + running)
    assert "2 lines" in celestea.run(*GC, "--json").json["notes"][0]
    tail = b" ended_at=NOW state=idle fail=recovered:-stale_lease"
    expected = b"\xef\xbb\xbf" + others + row % (b"FAILED", b"", tail) + last % (b"FAILED", tail)
    assert re.sub(rb"\d{4}-\d\d-\d\d_\d\d:\d\d:\d\dZ", b"NOW", table.read_bytes()) == expected


def test_removing_a_row_never_uncovers_an_earlier_one(celestea):
    done = f"W1\t{LONG_AGO}\tDONE\tended_at={LONG_AGO}\n"
    table = celestea.write(TABLE, STALE + done)
    assert (actions(celestea.run(*GC, "--json")), table.read_text("utf-8")) == ([("W1", "remove")] * 2, "")
    celestea.write(TABLE, f"W1\tt\tRUNNING\tproc={os.getpid()}\n{done}")
    assert actions(celestea.run(*GC, "--json")) == [("W1", "keep")]
    celestea.write(TABLE, STALE * 2)
    assert [row["line"] for row in celestea.run(*GC, "--json").json["rows"]] == [2]


@pytest.mark.parametrize(
    ("tokens", "name", "text", "status"),
    [
        ("title=t", "W1-t-a0.md", report(), "DONE"),
        ("title=t", "W1-t.md", "\ufeff" + report().replace("\n", "\r\n"), "DONE"),
        ("title=a-b attempt=2", "W1-a_b-a2.md", report(), "DONE"),
        ("title=好😀/", "W1-____-a0.md", "- status: OK\n", "DONE"),
        ("title=t", "W1-t-a0.md", report(status="ERR: no"), "FAILED"),
        ("title=t", "W1-t-a0.md", "# Report\n\n## Tail\n- status: OK\n", "FAILED"),
        ("title=t attempt=1", "W1-t-a0.md", report(), "FAILED"),
        ("title=t attempt=1", "W1-t.md", report(), "FAILED"),
        ("title=t", "W1-t-a1.md", report(), "FAILED"),
        ("title=t", "W10-t-a0.md", report("W10"), "FAILED"),
        ("title=2-t", "W1-2-t-a0.md", report("W1-2"), "FAILED"),
        ("title=t", "W1-2-t-a0.md", "- status: OK\n", "FAILED"),
        ("title=t", "W1-t-a0.md", report(started_at="2000-01-01_00:00:00Z"), "FAILED"),
    ],
)
def test_done_needs_this_attempts_own_report_to_say_ok(celestea, tokens, name, text, status):
    table = celestea.write(TABLE, f"{STALE.strip()} {tokens}\n")
    celestea.write(f"worker-results/{name}", text)
    celestea.run(*GC)
    _, _, written, extra = table.read_text("utf-8").split("\t")
    assert (written, "fail=" in extra) == (status, status == "FAILED")


def test_an_unreadable_report_keeps_its_row(celestea):
    table = celestea.write(TABLE, STALE)
    (celestea.path / "worker-results" / "W1-W1-a0.md").mkdir(parents=True)
    result = celestea.run(*GC, "--json")
    assert (result.exit_code, actions(result), table.read_text("utf-8")) == (1, [("W1", "keep")], STALE)


def test_utf16_is_listed_but_not_rewritten(celestea):
    table = celestea.write(TABLE, STALE.encode("utf-16"))
    assert "UTF-16" in celestea.run("registry", "ls").stderr
    result = celestea.run(*GC)
    assert (result.exit_code, "UTF-16" in result.stderr, table.read_text("utf-16")) == (3, True, STALE)


def test_a_held_lock_stops_gc_and_a_lapsed_one_does_not(celestea):
    table, lock = celestea.write(TABLE, STALE), celestea.write(f"{TABLE}.lock", "1@1@app\n")
    os.utime(lock, (time.time() + 60,) * 2)
    assert celestea.run(*GC, "--force").exit_code == 4
    assert celestea.run(*GC, "--dry-run").exit_code == 0
    assert (table.read_text("utf-8"), lock.read_text("utf-8")) == (STALE, "1@1@app\n")
    os.utime(lock, (time.time() - 11,) * 2)
    assert celestea.run(*GC).exit_code == 0
    assert ("FAILED" in table.read_text("utf-8"), lock.exists()) == (True, False)


def test_a_table_that_changes_meanwhile_is_left_alone(celestea, monkeypatch):
    table, newer = celestea.write(TABLE, STALE), STALE + "W2\tt\tRUNNING\t\n"
    meanwhile(monkeypatch, lambda: table.write_text(newer))
    assert (celestea.run(*GC).exit_code, table.read_text("utf-8")) == (4, newer)
    assert list(celestea.path.glob("*.lock")) == []


@pytest.mark.parametrize("loses_lock", [False, True])
def test_gc_plans_again_inside_the_lock_and_stops_if_it_loses_it(celestea, monkeypatch, loses_lock):
    table, lock, locked = celestea.write(TABLE, STALE), celestea.path / f"{TABLE}.lock", []
    newer = "W2\tt\tRUNNING\t\n" + STALE

    def act_as_the_app():
        locked.append(lock.exists())
        if not lock.exists():
            table.write_bytes(newer.encode())
        elif loses_lock:
            lock.write_bytes(b"1@1@app\n")

    meanwhile(monkeypatch, act_as_the_app)
    assert (celestea.run(*GC).exit_code, locked) == (4 if loses_lock else 0, [False, True])
    if loses_lock:
        assert (table.read_text("utf-8"), lock.read_text("utf-8")) == (newer, "1@1@app\n")
    else:
        assert [row.split("\t")[2] for row in table.read_text("utf-8").splitlines()] == ["RUNNING", "FAILED"]


@pytest.mark.posix("symlinks")
def test_under_home_nothing_outside_it_changes(celestea, machine):
    outside = celestea.write(machine / "cwd" / "table.tsv", STALE)
    os.utime(celestea.write(machine / "cwd" / "table.tsv.lock", "lapsed"), (1, 1))
    (celestea.path / TABLE).symlink_to(outside)
    before = snapshot(outside.parent)
    assert [celestea.run(*GC, *args).exit_code for args in ([], ["--file", outside])] == [3, 3]
    assert snapshot(outside.parent) == before


@pytest.mark.posix("symlinks")
def test_a_table_elsewhere_needs_no_home(celestea, cli, machine):
    legacy = celestea.write(machine / "tmp" / "celestea-workers-registry.tsv", STALE)
    named = celestea.write(machine / "cwd" / "table.tsv", STALE)
    celestea.write(machine / "cwd" / "worker-results" / "W1-W1-a0.md", report())
    (link := machine / "cwd" / "link.tsv").symlink_to(named)
    assert cli(*GC, "--file", link).exit_code == 0
    assert ("DONE" in named.read_text("utf-8"), link.is_symlink(), legacy.read_text("utf-8")) == (True, True, STALE)
    assert (cli(*GC, "--legacy", "--quiet").stdout, "FAILED" in legacy.read_text("utf-8")) == ("", True)
    assert (cli("undo").exit_code, legacy.read_text("utf-8")) == (0, STALE)
