"""Damage to the journal: an undo restores the bytes or refuses, and doctor finds it first."""

import json
import random

import pytest

from celestea_cli.model.guards import Flock
from celestea_cli.model.plan import Append, Chmod, Edit, Move, Remove, Splice
from celestea_cli.store.journal import Status, find_operation, journal_folder
from celestea_cli.store.writer import Request, writing
from tests.support.crashes import put_back, remember, without_flushing
from tests.support.homes import snapshot
from tests.support.plans import apply, on, other_process, write


def every_step(at):
    return apply(
        at,
        [on(Append, at / "a", b"more"), on(Append, at / "tree/x", b"more"), on(Chmod, at / "b", 0o600)],
        lambda: [on(Edit, at / "a", (Splice(0, 3, b"new"),)), Move(at / "tree", at / "moved", why="move")],
        lambda: [on(Remove, at / "moved"), write(at / "made/c")],
    ).operation


def as_version_1(record):
    fields = json.loads(record.read_bytes())
    del fields["checksum"]
    record.write_text(json.dumps({**fields, "version": 1}))


def contents(root):
    return {name: content for name, (_, content) in snapshot(root).items()}


@pytest.mark.parametrize(
    ("version", "pattern", "flips"), [(2, "operation.json", 40), (1, "operation.json", 120), (2, "**/*", 20)]
)
def test_after_a_flipped_bit_undo_restores_the_bytes_or_refuses(home, version, pattern, flips):
    apply(home.path, [write(home.path / "earlier")])
    old, folder = contents(home.path), journal_folder() / every_step(home.path)
    new, chance = snapshot(home.path), random.Random(11)
    if version == 1:
        as_version_1(folder / "operation.json")
    files = sorted(path for path in folder.glob(pattern) if path.is_file() and path.stat().st_size)
    saved = remember([home.path, journal_folder()])
    with without_flushing():
        for _ in range(flips):
            file = chance.choice(files)
            data = bytearray(file.read_bytes())
            data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
            file.write_bytes(data)
            rehearsed, result = home.run("undo", "--dry-run"), home.run("undo")
            assert rehearsed.exit_code == result.exit_code, data
            if result.exit_code == 0:
                assert contents(home.path) == old, data
            else:
                assert (result.exit_code, snapshot(home.path)) == (3, new), data
            put_back(saved)
    assert (home.run("undo").exit_code, contents(home.path)) == (0, old)


def test_a_wrong_size_in_a_record_without_a_checksum_cuts_no_log(home):
    record = journal_folder() / apply(home.path, [on(Append, home.path / "a", b"more")]).operation / "operation.json"
    as_version_1(record)
    record.write_text(record.read_text("utf-8").replace('"size": 6', '"size": 2'))
    assert (home.run("undo").exit_code, (home.path / "a").read_text("utf-8")) == (3, "old a\nmore")


@pytest.mark.parametrize("name", ["b", "created"])
def test_a_lost_record_does_not_send_undo_to_an_earlier_operation(home, name):
    apply(home.path, [write(home.path / "a")])
    (journal_folder() / apply(home.path, [write(home.path / name)]).operation / "operation.json").unlink()
    assert (home.run("undo").exit_code, (home.path / "a").read_text("utf-8")) == (3, "new")


def test_a_dry_run_of_undo_is_busy_when_undo_is(home):
    apply(home.path, [write(home.path / "a")], guards=[Flock(home.path / "lock", app="App")])
    with other_process(f"file = open({str(home.path / 'a')!r}, 'a')"):
        assert [home.run("undo", *flags).exit_code for flags in (["--dry-run"], [])] == [4, 4]
    before = home.path.stat().st_mtime_ns
    assert (home.run("undo", "--dry-run").exit_code, home.path.stat().st_mtime_ns) == (0, before)


def test_undo_refuses_whole_when_the_folder_of_a_removed_file_is_gone(home):
    apply(home.path, [on(Remove, home.path / "tree/deep/y"), write(home.path / "a")])
    (home.path / "tree/deep").rmdir()
    assert [home.run("undo", *flags).exit_code for flags in (["--dry-run"], [])] == [3, 3]
    assert (home.path / "a").read_text("utf-8") == "new"


@pytest.mark.parametrize("pattern", ["*.original", "operation.json"])
def test_doctor_finds_damage_in_the_journal(celestea, pattern):
    celestea.write(celestea.log, b"\0\n" + celestea.log.read_bytes())
    folder = journal_folder() / celestea.doctor("--fix").json["operation"]
    assert "state/damaged-journal" not in celestea.doctor().rules
    file = next(folder.glob(pattern))
    file.write_bytes(file.read_bytes().replace(b"e", b"d", 1))
    assert celestea.doctor().finding("state/damaged-journal")["path"] == str(file)


def test_a_dry_run_plans_on_what_settling_would_leave(home):
    old = contents(home.path)
    operation = find_operation(every_step(home.path))
    (operation.folder / "operation.json").unlink()
    operation.status = Status.APPLYING
    operation.save()
    interrupted = snapshot(home.path)
    with writing(Request(command="again", homes=[home.path], dry_run=True)) as writer:
        assert contents(home.path) == old
    assert writer.outcome.notes == [f"would first take back the interrupted `{operation.command}`"]
    assert snapshot(home.path) == interrupted
