import hashlib
import json
import os
from unittest import mock

import pytest

from celestea_cli.model.plan import Append, Chmod, Move, Remove
from celestea_cli.store import undo
from celestea_cli.store.journal import journal_folder
from tests.support.celestea import API_KEY
from tests.support.crashes import KILLED, stop_at
from tests.support.homes import Home, snapshot
from tests.support.plans import apply, on, publish, write


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    for name in ("a", "b", "c"):
        home.write(name, "old", 0o640)
    return home


def change(home, name="a", content=b"new"):
    return apply(home.path, [write(home.path / name, content)]).operation


def interrupt(home):
    """Leaves `a` new and `b` old."""
    steps = [write(home.path / "a"), write(home.path / "b")]
    assert (
        stop_at(lambda name, args: name == "replace" and args[1].name == "b", lambda: apply(home.path, steps)) == KILLED
    )
    return listed(home)[0]["id"]


def listed(home):
    return home.run("history", "--json").json["operations"]


@pytest.mark.parametrize(
    "meddle",
    [
        lambda home: home.write("a", "newer"),
        lambda home: (home.path / "a").chmod(0o400),
        lambda home: (home.path / "a").unlink(),
        lambda home: home.write("b", "back again"),
        lambda home: home.write("made/stranger", ""),
        lambda home: home.write("made/p/stranger", ""),
        lambda home: home.write("made/p/f", "newer"),
        lambda home: home.write("made/c", "newer"),
        lambda home: (home.path / "made/c").unlink(),
    ],
)
def test_undo_refuses_whole_when_anything_is_newer(home, meddle):
    at = home.path
    steps = [
        write(at / "a"),
        on(Remove, at / "b"),
        publish(at / "made/p", "f"),
        Move(at / "c", at / "made/c", why="move"),
    ]
    apply(at, steps)
    meddle(home)
    before = snapshot(at)
    for flags in ([], ["--force"], ["--dry-run"]):
        result = home.run("undo", "--json", *flags)
        assert (result.exit_code, result.json["error"]["code"], snapshot(at)) == (3, "conflict", before)
    assert listed(home)[0]["status"] == "done"


def test_undo_notices_a_write_while_it_gets_ready(home, monkeypatch):
    change(home)
    create_file = undo.create_file
    monkeypatch.setattr(undo, "create_file", lambda *args: home.write("a", "newer") and create_file(*args))
    assert home.run("undo").exit_code == 3
    assert ((home.path / "a").read_text("utf-8"), sorted(os.listdir(home.path))) == ("newer", ["a", "b", "c"])
    assert listed(home)[0]["status"] == "done"


def test_undo_names_what_it_undoes_and_goes_back_one_at_a_time(home, cli, tmp_path):
    first, second = change(home), change(home, content=b"newer")
    other = change(Home(tmp_path / "other"))
    assert "Dry run" in home.run("undo", "--dry-run").stdout
    assert (home.path / "a").read_text("utf-8") == "newer"
    assert home.run("undo", first).exit_code == 3
    shown = home.run("undo").stdout
    assert all(words in shown for words in (second, "celestea trial", str(home.path), "Undone"))
    assert [cli("undo", "--json").json["operation"] for _ in range(3)] == [other, first, None]
    assert (home.path / "a").read_text("utf-8") == "old"
    assert "already undone" in home.run("undo", first).stdout
    assert home.run("undo", "--quiet").stdout == ""


@pytest.mark.posix("names that are bytes, and times in nanoseconds")
def test_undo_restores_times_and_names_that_are_not_unicode(home):
    odd = home.write(os.fsdecode(b"caf\xe9"), "old")
    for path in home.path.iterdir():
        os.utime(path, ns=(5, 5))
    before = snapshot(home.path)
    apply(home.path, [write(odd), on(Append, home.path / "a", b"!"), on(Chmod, home.path / "b", 0o600)])
    assert home.run("undo", "--json").json["operation"]
    assert (snapshot(home.path), {path.stat().st_mtime_ns for path in home.path.iterdir()}) == (before, {5})


def test_ids_and_their_starts(home, tmp_path, cli):
    first, _ = change(home), change(home, "b")
    assert [home.run(command, word).exit_code for command in ("undo", "history") for word in ("2", "x", "")] == [2] * 6
    assert cli("undo", first, "--home", tmp_path / "other").exit_code == 3
    assert home.run("undo", first[:-1].upper(), "--json").json["operation"] == first
    assert [it["status"] for it in listed(home)] == ["done", "undone"]


@pytest.mark.parametrize("damage", [lambda path: path.write_text("rot"), lambda path: path.unlink()])
def test_a_damaged_original_restores_nothing(home, damage):
    name = apply(home.path, [write(home.path / "a"), write(home.path / "b")]).operation
    damage(min((journal_folder() / name).glob("*.original")))
    before = snapshot(home.path)
    result = home.run("undo")
    assert (result.exit_code, snapshot(home.path), listed(home)[0]["status"]) == (3, before, "done")
    assert "missing or damaged" in result.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "cannot be read"),
        ("[]", "cannot be read"),
        ('{"version": 1}', "cannot be read"),
        ('{"version": 2}', "checksum"),
        ('{"version": 3}', "newer"),
    ],
)
def test_an_unreadable_record_is_never_passed_over(home, text, words):
    older, newer = change(home), change(home, "b")
    record = journal_folder() / newer / "operation.json"
    record.write_text(text)
    for args in (["undo"], ["undo", newer], ["history", newer]):
        result = home.run(*args)
        assert (result.exit_code, words in result.stderr) == (3, True)
    result = home.run("history", "--json")
    assert (result.exit_code, [it["id"] for it in result.json["operations"]]) == (1, [older])
    assert home.run("undo", older).exit_code == 0


@pytest.mark.posix("file owners")
@pytest.mark.parametrize("version", [1, 2])
def test_a_journal_of_each_version_stays_usable(home, version):
    """Spelled out, because records on users' disks must go on working whatever the code comes to write."""

    def file(content, mode=0o640):
        owner = {"uid": os.geteuid(), "gid": os.getegid()}
        return {
            "kind": "file",
            "digest": hashlib.sha256(content).hexdigest(),
            "mode": mode,
            "size": len(content),
            **owner,
        }

    at, absent, before = home.path, {"kind": "absent"}, snapshot(home.path)
    home.write("a", "d")
    home.write("made/p/f", "x", 0o600).parent.chmod(0o700)
    (at / "b").rename(at / "made/b")
    listing = f"f\0file\0{file(b'x')['digest']}\0{0o600}\0".encode()
    tree = {"kind": "tree", "digest": hashlib.sha256(listing).hexdigest(), "mode": 0o700, "size": 1}
    record = {
        "version": version,
        "id": "20260101-120000-abcdef",
        "command": "celestea doctor --fix",
        "homes": [str(at)],
        "started_ns": 1767268800000000000,
        "pid": 4242,
        "status": "done",
        "guards": [
            {"kind": "not-open", "app": "App", "folders": [str(at)], "names": ["*.jsonl"]},
            {"kind": "flock", "app": "App", "path": f"{at}/flock", "shared": False},
            {"kind": "lock-file", "app": "App", "path": f"{at}/lock", "lapses_after": 30, "take": True},
            {"kind": "pid-files", "app": "App", "folder": str(at), "pattern": "*.pid"},
            {"kind": "no-process", "app": "App", "pid": 4242, "seen_at": 1, "named_by": f"{at}/a"},
        ],
        "changes": [{"action": "edit", "path": f"{at}/a", "why": "cut two bytes", "source": None}],
        "entries": [
            {
                "path": f"{at}/a",
                "before": file(b"old"),
                "after": file(b"d"),
                "original": "1.original",
                "set_aside": [[0, 2]],
            },
            {"path": f"{at}/made", "before": absent, "after": {"kind": "folder"}, "round": 1},
            {"path": f"{at}/made/p", "before": absent, "after": tree, "round": 1},
            {"path": f"{at}/made/b", "before": absent, "after": file(b"old"), "round": 1},
            {"path": f"{at}/b", "before": file(b"old"), "after": absent, "moved_to": f"{at}/made/b", "round": 1},
        ],
        "scratch": [],
    }
    if version == 2:
        record["entries"][0]["before"]["attributes"] = [["user.note", "6869"]]
        vital = {key: value for key, value in record.items() if key != "started_ns"}
        canonical = json.dumps(vital, sort_keys=True, separators=(",", ":"))
        record["checksum"] = hashlib.sha256(canonical.encode()).hexdigest()
    home.write(journal_folder() / record["id"] / "operation.json", record)
    home.write(journal_folder() / record["id"] / "1.original", "old")
    assert home.run("history", "2026", "--json").json["operations"][0]["set_aside"][0]["text"] == "ol"
    assert (home.run("undo").exit_code, snapshot(at)) == (0, before)


def test_a_wrong_start_time_neither_blocks_an_undo_nor_reorders_operations(home):
    with mock.patch("celestea_cli.store.journal.time") as clock:
        clock.time_ns.return_value = 1767268800 * 10**9
        older = change(home)
    newer = change(home, "b")
    record = journal_folder() / newer / "operation.json"
    record.write_text(json.dumps(json.loads(record.read_bytes()) | {"started_ns": 5}))
    assert [home.run("undo", "--json").json["operation"] for _ in range(2)] == [newer, older]


def test_history_lists_the_newest_first(home, cli, tmp_path):
    assert "no operation" in home.run("history").stdout
    first, second = change(home), change(home, "b")
    change(Home(tmp_path / "other"))
    assert [(it["id"], it["kept_bytes"]) for it in listed(home)] == [(second, 3), (first, 3)]
    assert len(cli("history", "--json").json["operations"]) == 3
    assert first in home.run("history").stdout
    assert home.run("history", "--format", "csv").stdout.splitlines()[1].startswith(f"{second},done,1,3,")


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_history_shows_what_was_set_aside_with_secrets_masked(celestea, start):
    good = start + celestea.log.read_bytes()
    celestea.write(celestea.log, good + b'{"type":"user_message","text":"\x1b[2J my key is ' + API_KEY.encode())
    name = celestea.doctor("--fix").json["operation"]
    operation = celestea.run("history", name, "--json").json["operations"][0]
    part = operation["set_aside"][-1]
    assert part["text"].endswith("my key is [masked]")
    shown = celestea.run("history", name).stdout
    assert ("my key is" in shown, API_KEY in shown, "\x1b" in shown) == (True, False, False)
    assert API_KEY not in json.dumps(operation)


@pytest.mark.posix("fork")
def test_prune_goes_by_age_and_spares_the_interrupted(home):
    done = change(home, "c")
    interrupted = interrupt(home)
    assert home.run("history", "--prune", "1d", "--json").json["changes"] == []
    assert "Would prune 1 operation" in home.run("history", "--prune", "0d", "--dry-run").stdout
    assert [it["id"] for it in home.run("history", "--prune", "0d", "--json").json["operations"]] == [done]
    assert os.listdir(journal_folder()) == [interrupted]
    assert home.run("history", "--prune", "soon").exit_code == 2


@pytest.mark.posix("fork")
def test_an_interrupted_operation_in_conflict_can_be_abandoned(home):
    done = change(home, "c")
    name = interrupt(home)
    assert listed(home)[0]["status"] == "interrupted"
    home.write("a", "the app's")
    result = home.run("undo")
    assert (result.exit_code, "--abandon" in result.stderr) == (3, True)
    assert [home.run("history", *args, "--abandon").exit_code for args in ([], [done], [name])] == [2, 2, 0]
    operation = home.run("history", name, "--json").json["operations"][0]
    assert (operation["status"], len(operation["originals"])) == ("abandoned", 2)
    assert home.run("undo", "--json").json["operation"] == done
    assert {name: data for name, (_, data) in snapshot(home.path).items()} == {
        "a": b"the app's",
        "b": b"old",
        "c": b"old",
    }
