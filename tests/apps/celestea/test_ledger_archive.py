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
from celestea_cli.cli.run import Run
from celestea_cli.store.ledger_archive import Archive, DamagedArchiveError
from tests.support.command import CELESTEA
from tests.support.crashes import FULL_DISK, KILL, each_crash, without_flushing
from tests.support.homes import as_kept, jsonl, snapshot

COUNTERS = ("prompt_tokens", "completion_tokens", "total_tokens", "cache_read", "reasoning_tokens")


def rows(*numbers):
    step = {"v": 1, "kind": "ok", "session": "app/a", "model": "small", "price": {"currency": "USD"}}
    step |= {"cost": {"in": 1, "out": 0, "cache": 0, "total": 1}, "priced_by": "table"}
    return jsonl(*(step | {"ts": 1790000000 + 60 * n, "usage": dict.fromkeys(COUNTERS, n)} for n in numbers))


class Ledger:
    def __init__(self, home):
        self.home, self.found = home, Run(homes=[home.path]).open_home("celestea")
        self.rotated, self.path = reading.live_paths(home.path / "usage-ledger.jsonl")
        self.store = Archive.of(self.path)

    def append(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    def rotate(self, data=b""):
        self.path.replace(self.rotated)
        self.append(data)

    def run(self, *args):
        return self.home.run("ledger", "archive", *args)

    def archive(self):
        return self.run("--json").json["rows_added"]

    def history(self):
        return b"".join(it.path.read_bytes()[it.start : it.end] for it in reading.ledger_sources(self.found).spans)

    def expect(self, data, gaps=0):
        """Before the next run, after it, and after one more that writes nothing."""
        for _ in range(2):
            assert self.history() == data
            assert len(reading.ledger_sources(self.found).warnings) == gaps
            result = self.run("--json").json
        assert (result["changes"], len(result["gaps"])) == ([], gaps)
        assert self.store.rows_path.read_bytes() == data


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


def flip(path, bit):
    data = bytearray(path.read_bytes())
    data[bit // 8] ^= 1 << bit % 8
    path.write_bytes(data)


def spoil_cost(ledger):
    data = ledger.store.rows_path.read_bytes()
    at = data.index(b'"total"')
    flip(ledger.store.rows_path, data.index(b"1", at) * 8 + 1)


def as_version_1(ledger):
    index = json.loads(ledger.store.index_path.read_bytes())
    kept = ("ledger", "size", "rotated", "current", "dropped", "gaps")
    ledger.store.index_path.write_text(json.dumps({"version": 1} | {key: index[key] for key in kept}))


def outlive(ledger):
    """Leave the first three rows in the archive alone."""
    for number in (4, 5):
        ledger.archive()
        ledger.rotate(rows(number))
    ledger.archive()


@pytest.mark.parametrize("name", ["rows.jsonl", "index.json"])
def test_no_flipped_bit_is_summed_or_sealed_in(ledger, name):
    outlive(ledger)
    path, chance = ledger.store.folder / name, random.Random(name)
    for bit in chance.sample(range(path.stat().st_size * 8), 300):
        flip(path, bit)
        with pytest.raises(DamagedArchiveError):
            ledger.history()
        with pytest.raises(DamagedArchiveError):
            update_archive(ledger.path, dry_run=False)
        flip(path, bit)
    ledger.expect(rows(1, 2, 3, 4, 5))


def test_every_reader_finds_damage_and_leaves_it_alone(ledger, cli):
    ledger.archive()
    spoil_cost(ledger)
    ledger.append(rows(4))
    before = snapshot(ledger.store.folder)
    for result in (ledger.run(), ledger.home.run("ledger", "sum"), cli("ledger", "sum", ledger.store.rows_path)):
        assert (result.exit_code, result.stdout, "--repair" in result.stderr) == (3, "", True)
    assert "--repair --home" in ledger.home.doctor().finding("syntax/damaged-ledger-archive")["hint"]
    assert ledger.run("--repair", "--dry-run", "--json").json["rows_added"] == 1
    assert snapshot(ledger.store.folder) == before


HARMS = {
    "a flipped row": spoil_cost,
    "a flipped index": lambda ledger: flip(ledger.store.index_path, 300),
    "rows cut short": lambda ledger: ledger.store.rows_path.write_bytes(rows(1)[:50]),
    "rows removed": lambda ledger: ledger.store.rows_path.unlink(),
    "a flipped row in version 1": lambda ledger: (as_version_1(ledger), spoil_cost(ledger)),
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
@pytest.mark.parametrize("rotates", [False, True])
def test_a_repair_restores_what_the_ledger_still_holds(ledger, harm, rotates):
    ledger.archive()
    harm(ledger)
    damaged = ledger.store.index_path.read_bytes()
    (ledger.rotate if rotates else ledger.append)(rows(4))
    assert ledger.run().exit_code == 3
    assert ledger.run("--repair").exit_code == 0
    ledger.expect(rows(1, 2, 3, 4))
    assert (ledger.store.folder / "damaged-1/index.json").read_bytes() == damaged
    assert not ledger.home.doctor().findings("syntax/damaged-ledger-archive")


def test_a_repair_names_the_rows_that_are_lost_and_repeats_none(ledger):
    ledger.archive()
    ledger.rotate(rows(*range(4, 200)))
    ledger.archive()
    ledger.rotated.unlink()
    spoil_cost(ledger)
    assert "may be missing" in ledger.run("--repair", "--quiet").stderr
    report = ledger.home.run("ledger", "sum", "--json").json
    assert (report["totals"]["records"], report["totals"]["tokens"]["total_tokens"]) == (196, sum(range(4, 200)))
    assert (report["skipped_lines"], "was damaged" in report["warnings"][0]) == (0, True)


@pytest.mark.posix("fork")
@pytest.mark.parametrize("fault", [KILL, FULL_DISK])
def test_a_repair_that_crashes_can_be_run_again(ledger, fault):
    ledger.archive()
    spoil_cost(ledger)
    for _ in each_crash(lambda: ledger.run("--repair"), [], fault):
        ledger.run("--repair")
        ledger.expect(rows(1, 2, 3))


def test_a_version_1_row_that_contradicts_itself_stays_in_doubt(ledger):
    outlive(ledger)
    as_version_1(ledger)
    spoil_cost(ledger)
    for _ in range(2):
        assert "line 1;" in ledger.home.run("ledger", "sum", "--json").json["warnings"][0]
        assert ledger.home.doctor().finding("syntax/damaged-ledger-archive")["severity"] == "warning"
        ledger.archive()
    assert json.loads(ledger.store.index_path.read_bytes())["version"] == 2


@pytest.mark.parametrize("rotates", [False, True])
def test_the_ledger_proves_the_version_1_rows_that_it_still_holds(ledger, rotates):
    ledger.archive()
    as_version_1(ledger)
    (ledger.rotate if rotates else ledger.append)(rows(4))
    for bit in random.Random(1).sample(range(len(rows(1, 2, 3)) * 8), 200):
        flip(ledger.store.rows_path, bit)
        with pytest.raises(DamagedArchiveError):
            ledger.history()
        flip(ledger.store.rows_path, bit)
    ledger.expect(rows(1, 2, 3, 4))


def test_a_hard_linked_backup_of_the_archive_does_not_change(ledger, tmp_path):
    ledger.path.write_bytes(rows(1))
    ledger.archive()
    (tmp_path / "backup").hardlink_to(ledger.store.rows_path)
    ledger.append(rows(2))
    ledger.expect(rows(1, 2))
    assert (tmp_path / "backup").read_bytes() == rows(1)
