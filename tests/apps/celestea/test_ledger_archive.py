"""`ledger archive` keeps every row once, whatever happens to the app's files between runs."""

import codecs
import json
import random
import stat
import subprocess
from pathlib import Path

import pytest

from celestea_cli.apps.celestea.ledger import archive as reading
from celestea_cli.apps.celestea.ledger.archive_update import update_archive
from celestea_cli.store.ledger_archive import Archive
from tests.support.command import CELESTEA
from tests.support.crashes import FULL_DISK, KILL, each_crash, without_flushing
from tests.support.homes import as_kept, snapshot
from tests.support.ledger_archive import Ledger, rows


@pytest.fixture
def ledger(celestea):
    ledger = Ledger(celestea)
    ledger.append(rows(1, 2, 3))
    with without_flushing():
        yield ledger


def test_rows_are_copied_privately_and_the_home_is_only_read(ledger):
    before = snapshot(ledger.home.path)
    assert "Archived 3 new rows" in ledger.run().stdout
    assert "No new rows" in ledger.run().stdout
    assert snapshot(ledger.home.path) == before
    paths = (ledger.store.folder.parent, ledger.store.folder, ledger.store.rows_path, ledger.store.index_path)
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [
        as_kept(0o700),
        as_kept(0o700),
        as_kept(0o600),
        as_kept(0o600),
    ]


def test_a_dry_run_writes_nothing(ledger, machine):
    result = ledger.run("--dry-run", "--json").json
    assert (result["dry_run"], result["rows_added"], len(result["changes"])) == (True, 3, 2)
    assert not (machine / "state").exists()


def test_no_ledger_is_not_success(celestea):
    assert celestea.run("ledger", "archive").exit_code == 3


def test_identical_rows_are_kept_across_rotations(ledger):
    ledger.append(rows(3))
    ledger.archive()
    ledger.append(rows(3))
    ledger.expect(rows(1, 2, 3, 3, 3))
    ledger.rotate(rows(3))
    ledger.expect(rows(1, 2, 3, 3, 3, 3))
    ledger.rotate(rows(3, 3))
    ledger.expect(rows(1, 2, *[3] * 6))


def test_two_rotations_warn_once_of_a_gap(ledger):
    ledger.archive()
    ledger.append(rows(4))
    ledger.rotate(rows(5))
    ledger.rotate(rows(6))
    assert "between 2026-09-21 14:16Z and 2026-09-21 14:18Z may be missing" in ledger.run("--quiet").stderr
    again = ledger.run("--quiet")
    assert (again.exit_code, again.stdout, again.stderr) == (0, "", "")
    ledger.expect(rows(1, 2, 3, 5, 6), gaps=1)


def test_a_row_repeated_after_an_unseen_rotation_is_new(ledger):
    ledger.archive()
    ledger.rotate(rows(3, 4))
    ledger.rotate(rows(5))
    ledger.expect(rows(1, 2, 3, 3, 4, 5), gaps=1)


def test_an_unfinished_line_waits_for_its_newline(ledger):
    ledger.append(rows(4)[:-1])
    ledger.path.chmod(0o600)
    result = ledger.run("--json").json
    assert (result["rows_added"], result["unfinished_line"]) == (3, True)
    assert ledger.history() == rows(1, 2, 3, 4)[:-1]
    ledger.home.run("doctor", "--fix")
    ledger.expect(rows(1, 2, 3, 4))


def test_the_rotated_files_unfinished_line_is_kept_once(ledger):
    ledger.append(rows(4)[:-1])
    ledger.rotate(rows(5))
    assert ledger.archive() == 5
    ledger.rotated.write_bytes(rows(1, 2, 3, 4))
    ledger.expect(rows(1, 2, 3, 4, 5))


EDITS = {
    "copied": (rows(1, 2, 3), 0),
    "cut at the end": (rows(1), 1),
    "emptied": (b"", 1),
    "cut at the start": (rows(3), 0),
    "a line removed": (rows(1, 3), 0),
    "saved with a BOM and CRLF": (codecs.BOM_UTF8 + rows(1, 2, 3).replace(b"\n", b"\r\n"), 0),
}


@pytest.mark.parametrize(("content", "gaps"), EDITS.values(), ids=EDITS)
def test_a_replaced_ledger_adds_only_its_new_rows(ledger, content, gaps):
    ledger.archive()
    ledger.path.unlink()
    ledger.append(content)
    ledger.expect(rows(1, 2, 3))
    ledger.append(rows(4, 4))
    ledger.expect(rows(1, 2, 3, 4, 4), gaps)
    ledger.rotate(rows(5))
    ledger.expect(rows(1, 2, 3, 4, 4, 5), gaps)


def test_rows_that_come_back_are_not_new(ledger):
    ledger.archive()
    ledger.path.write_bytes(rows(1, 4))
    ledger.archive()
    ledger.append(rows(2, 3, 5))
    ledger.expect(rows(1, 2, 3, 4, 5), gaps=1)


def test_a_rotation_between_the_two_reads_loses_nothing(ledger, monkeypatch):
    read_bytes, pending = Path.read_bytes, [rows(4)]

    def rotating(path):
        if path == ledger.path and pending:
            ledger.rotate(pending.pop())
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", rotating)
    assert ledger.archive() == 4


@pytest.mark.parametrize("seed", range(12))
def test_every_row_that_a_run_could_see_is_there_once(ledger, seed):
    """Rows carry serial numbers, so the truth is known; some are written twice over."""
    chance, serial, seen = random.Random(seed), 3, set()
    files, backups, copies, written = [[], [1, 2, 3]], [], dict.fromkeys((1, 2, 3), 1), {1, 2, 3}
    restores = seed % 2
    for _ in range(50):
        move = chance.choice(["append", "append", "rotate", "archive", "archive", *["backup", "restore"] * restores])
        if move in ("append", "rotate"):
            serial += 1
            copies[serial] = chance.choice((1, 1, 3))
            written.add(serial)
            files = [files[1], [serial]] if move == "rotate" else [files[0], [*files[1], serial]]
        elif move == "backup":
            backups.append(files)
        elif move == "restore" and backups:
            files = chance.choice(backups)
        for path, numbers in zip((ledger.rotated, ledger.path), files, strict=True):
            path.write_bytes(b"".join(rows(n) * copies[n] for n in numbers))
        visible = seen.union(*files)
        if move == "archive":
            update_archive(ledger.path, dry_run=False)
            seen = visible
        history = [json.loads(line)["usage"]["total_tokens"] for line in ledger.history().splitlines()]
        assert (sorted(history) if restores else history) == [n for n in sorted(visible) for _ in range(copies[n])]
        if seen and not restores and any(n > min(seen) for n in written - visible):
            assert reading.ledger_sources(ledger.found).warnings


@pytest.mark.posix("fork")
@pytest.mark.parametrize("fault", [KILL, FULL_DISK])
@pytest.mark.parametrize("first_run", [True, False])
def test_a_crash_at_any_step_loses_and_repeats_nothing(ledger, fault, first_run):
    if not first_run:
        ledger.archive()
    ledger.rotate(rows(3, 4))
    for _ in each_crash(ledger.run, [], fault):
        ledger.expect(rows(1, 2, 3, 3, 4))
        assert sorted(path.name for path in ledger.store.folder.iterdir()) == ["index.json", "rows.jsonl"]


def test_runs_at_the_same_time_wait_for_each_other(ledger):
    command = [*CELESTEA, "ledger", "archive", "--json", "--home", ledger.home.path]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert sorted(json.loads(run.communicate()[0])["rows_added"] for run in runs) == [0, 0, 3]


def test_a_version_1_archive_still_opens(ledger):
    old = b'{"ts":1}\n{"ts":2}\n{"ts":3}\n'
    ledger.home.write(ledger.store.rows_path, old + b'{"left by a cr')
    ledger.home.write(
        ledger.store.index_path,
        '{"version":1,"ledger":"/data/usage-ledger.jsonl","size":27,"rotated":[[9,18]],"current":[[18,27]],'
        '"dropped":[[0,9]],"gaps":[{"after":1,"before":null}]}\n',
    )
    ledger.path.write_bytes(b'{"ts":3}\n')
    ledger.rotate(b'{"ts":3}\n')
    ledger.expect(old + b'{"ts":3}\n', gaps=1)


@pytest.mark.posix("a path without a drive")
def test_the_folder_of_an_archive_never_changes(machine):
    assert Archive.of(Path("/celestea-data/usage-ledger.jsonl")).folder == (
        machine / "state/ledger-archive/5066b5e5aada416d8234ab630829a450"
    )


@pytest.mark.parametrize(
    ("index", "reason"),
    [
        ('{"version":3,"size":"other"}', "upgrade"),
        ("[]", "damaged"),
        ('{"version":1,"ledger":"","size":99999}', "of its 99,999 bytes"),
        ('{"version":1,"ledger":"","size":1,"current":[[0,5]]}', "out of range"),
    ],
)
def test_a_newer_or_damaged_archive_is_left_alone(ledger, index, reason):
    ledger.archive()
    ledger.store.index_path.write_text(index)
    before, result = snapshot(ledger.store.folder), ledger.run()
    assert (result.exit_code, reason in result.stderr) == (3, True)
    assert snapshot(ledger.store.folder) == before


def test_losing_the_index_loses_no_row(ledger):
    ledger.archive()
    ledger.store.index_path.unlink()
    ledger.path.write_bytes(rows(2, 3, 4))
    ledger.expect(rows(1, 2, 3, 4))


def test_a_utf_16_ledger_is_refused(ledger):
    ledger.path.write_bytes(rows(1).decode().encode("utf-16"))
    assert "UTF-16" in ledger.run().stderr


def test_a_sum_covers_the_archive_and_the_live_files(ledger):
    for number in (4, 5, 6):
        ledger.archive()
        ledger.rotate(rows(number))
    totals = ledger.home.run("ledger", "sum", "--json").json["totals"]
    assert (totals["records"], totals["tokens"]["total_tokens"], totals["cost"]["USD"]["total"]) == (6, 21, 6)
    ledger.rotate(rows(7))
    assert "may be missing" in ledger.home.run("ledger", "sum").stderr


def test_a_hard_linked_backup_of_the_archive_does_not_change(ledger, tmp_path):
    ledger.path.write_bytes(rows(1))
    ledger.archive()
    (tmp_path / "backup").hardlink_to(ledger.store.rows_path)
    ledger.append(rows(2))
    ledger.expect(rows(1, 2))
    assert (tmp_path / "backup").read_bytes() == rows(1)


OVERLAPS = {
    "the ledger's start was trimmed": (rows(1, 2, 3, 4), rows(3, 4, 5)),
    "older rows were put in front": (rows(3, 4), rows(1, 2, 3, 4, 5)),
    "the copy has CRLF and a blank line": (rows(1, 2, 3).replace(b"\n", b"\r\n") + b"\r\n", rows(1, 2, 3, 4, 5)),
}


@pytest.mark.parametrize("is_archived", [False, True])
@pytest.mark.parametrize(("rotated", "current"), OVERLAPS.values(), ids=OVERLAPS)
def test_rows_that_both_files_hold_are_archived_once(ledger, rotated, current, is_archived):
    if is_archived:
        ledger.archive()
    ledger.rotated.write_bytes(rotated)
    ledger.path.write_bytes(current)
    ledger.archive()
    ledger.expect(rows(1, 2, 3, 4, 5))
    ledger.rotate(rows(6))
    ledger.expect(rows(1, 2, 3, 4, 5, 6))


@pytest.mark.posix("symlinks")
def test_an_archive_follows_a_home_whose_old_path_links_to_it(ledger, tmp_path):
    for number in (4, 5):
        ledger.archive()
        ledger.rotate(rows(number))
    ledger.home.path.symlink_to(ledger.home.path.rename(tmp_path / "larger disk"))
    assert ledger.history() == rows(1, 2, 3, 4, 5)
    assert ledger.archive() == 1
    assert ledger.history() == rows(1, 2, 3, 4, 5)
