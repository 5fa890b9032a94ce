"""Damage in the ledger archive is found and never summed, and `--repair` mends it."""

import json
import random

import pytest

from celestea_cli.apps.celestea.ledger.archive_update import update_archive
from celestea_cli.store.ledger_archive import DamagedArchiveError
from tests.support.crashes import FULL_DISK, KILL, each_crash, without_flushing
from tests.support.homes import snapshot
from tests.support.ledger_archive import Ledger, rows


@pytest.fixture
def ledger(celestea):
    ledger = Ledger(celestea)
    ledger.append(rows(1, 2, 3))
    with without_flushing():
        yield ledger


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
