"""`sessions restore` on Celestea's sessions."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from tests.support.celestea import SESSION_ID, turn
from tests.support.command import run_cli
from tests.support.crashes import assert_old_or_new, each_crash
from tests.support.harness import holds, prove_repair
from tests.support.homes import jsonl, snapshot
from tests.support.restores import Driver, copy_of, prove_restores

LOG, PRECOMPACT = "cli-main.jsonl", "cli-main.jsonl.precompact"
CONFLICT = "cli-main.sync-conflict-20260102-030405-ABCDEFG.jsonl"
NAMED, ALL = ("sessions", "restore", SESSION_ID), ("sessions", "restore", "--all")
SUMMARY = "【上下文压缩】"
IMAGE = b"\x89PNG made up"
IMAGE_ID = hashlib.sha256(IMAGE).hexdigest()


def talk(words, first=0):
    return jsonl(*(row for at, word in enumerate(words, first) for row in turn(at, word, f"re: {word}")))


def rows_in(*files):
    return [json.loads(line) for file in files if file.exists() for line in file.read_bytes().splitlines()]


def asked(home, session=SESSION_ID):
    messages = home.run("sessions", "show", session, "--json").json["messages"]
    return [it["content"] for it in messages if it["role"] == "user" and not it["content"].startswith(SUMMARY[:-1])]


def shows(home, words, session=SESSION_ID):
    def check():
        assert asked(home, session) == list(words)

    return check


def compact(log, keeps_head=True):
    whole, rows = [], []
    for row in rows_in(log):
        rows = [row] if row["type"] == "turn_start" else [*rows, row]
        whole += [rows] * (row["type"] == "turn_end")
    if len(whole) < 9:
        return
    shutil.copyfile(log, log.with_name(PRECOMPACT))
    summary = turn(0, SUMMARY + hashlib.sha256(log.read_bytes()).hexdigest(), "上下文已压缩，以上为历史摘要。")
    kept = [
        [row | {"id": f"turn-{number}"} if "id" in row else row for row in rows]
        for number, rows in enumerate([summary, *whole[: 2 * keeps_head], *whole[-4:]], 1)
    ]
    if keeps_head:
        kept.insert(3, [{"type": "user_message", "text": "【上下文压缩·省略】"}])
        kept = [[{"type": "compaction_start"}], *kept, [{"type": "compaction_end"}]]
    log.write_bytes(jsonl(*(row for rows in kept for row in rows)))


@pytest.fixture
def old(celestea, tmp_path):
    """A copy of the home from when its session had the turns A to E."""
    celestea.log.write_bytes(talk("ABCDE"))
    return copy_of(celestea, tmp_path / "old")


@pytest.mark.parametrize(
    ("left", "whole"),
    [
        (talk("ABXY"), "ABCDEXY"),
        (b"", "ABCDE"),
        (talk("X"), "ABCDEX"),
        (talk("A") + talk("DEX", 3), "ABCDEX"),
        (talk("A") + jsonl(*turn(1, "B")[:2]) + talk("X", 2), "ABCDEX"),
        (talk("AB")[:-70] + b"\0\0\n" + talk("X", 2), "ABCDEX"),
    ],
)
def test_lost_turns_go_back_before_the_newer_ones(celestea, old, left, whole):
    celestea.log.write_bytes(left)
    before = snapshot(old)

    def check():
        assert celestea.log.read_bytes() == talk(whole)

    result = prove_repair(celestea, None, (*ALL, "--from", old), check=check)
    assert [(it["id"], it["source"]) for it in result.json["restored"]] == [
        (SESSION_ID, str(old / celestea.session.relative_to(celestea.path)))
    ]
    assert snapshot(old) == before


def test_a_lost_segment_comes_back_as_that_segment(celestea, tmp_path):
    for name, content in {f"{LOG}.1": talk("AB"), f"{LOG}.2": talk("CD", 2), LOG: talk("E", 4)}.items():
        celestea.write(celestea.session / name, content)
    old, whole = copy_of(celestea, tmp_path / "old"), snapshot(celestea.session)
    (celestea.session / f"{LOG}.1").unlink()
    assert "--from DIR" in celestea.doctor().findings("link/segment-gap")[0]["hint"]

    def check():
        assert snapshot(celestea.session) == whole

    prove_repair(celestea, "link/segment-gap", (*NAMED, "--from", old), check=check)


@pytest.mark.parametrize("keeps_head", [True, False])
def test_compacted_turns_are_no_loss_and_come_back_by_name(celestea, keeps_head):
    words = ["A", "go", "go", "go", "B", "C", "go", "go", "D", "go"]
    celestea.log.write_bytes(talk(words))
    compact(celestea.log, keeps_head)
    celestea.log.write_bytes(celestea.log.read_bytes() + talk(["go", "X"], 20))
    assert celestea.run(*ALL, "--json").json["restored"] == []
    (exported,) = celestea.run("sessions", "export", SESSION_ID, "--json").json["sessions"]
    questions = [it["content"] for it in exported["messages"] if it["role"] == "user" and len(it["content"]) < 3]
    assert questions == [*words, "go", "X"]
    assert len(exported["unseen"]) == (8 if keeps_head else 12)
    result = prove_repair(celestea, None, NAMED, check=shows(celestea, [*words, "go", "X"]))
    assert result.json["restored"][0]["kind"] == "uncompacted log"
    assert result.json["restored"][0]["source"] == str(celestea.session / PRECOMPACT)


def test_all_takes_what_was_cut_after_a_compaction_and_no_more(celestea):
    celestea.log.write_bytes(talk("ABCDEFGHIJ"))
    compact(celestea.log, keeps_head=False)
    celestea.log.write_bytes(b"".join(celestea.log.read_bytes().splitlines(keepends=True)[:-8]))
    prove_repair(celestea, None, ALL, check=shows(celestea, "GHIJ"))


def trash(celestea, shelf="trash/main-1790000000.0-1790000500.5"):
    celestea.write("workspaces.json", celestea.read("workspaces.json") | {"active_session": None})
    celestea.write(celestea.session / "tools.json", {"version": 1, "session": SESSION_ID, "disabled": ["bash"]})
    grant = {"id": "g-0123abcd", "cap": "network", "scope": {}, "granted_at": 1, "granted_by": "user"}
    celestea.write(celestea.session / "grants.json", {"version": 1, "session": SESSION_ID, "grants": [grant]}, 0o600)
    return shutil.move(celestea.session, celestea.path / "workspaces/app" / shelf)


@pytest.mark.parametrize("shelf", ["trash/main-1790000000.0-1790000500.5", "archive/main-1790000000.0"])
def test_a_shelved_session_returns_only_by_name_and_its_grants_are_named(celestea, old, shelf):
    trash(celestea, shelf)
    assert celestea.run(*ALL, "--from", old, "--json").json["restored"] == []
    result = prove_repair(celestea, None, NAMED, check=shows(celestea, "ABCDE"))
    assert "network" in result.json["notes"][0]


def test_under_another_name_restrictions_hold_and_grants_do_not(celestea, old):
    trashed = trash(celestea)
    celestea.add_session(celestea.session.name, turn(0))
    assert celestea.run("sessions", "restore", trashed).exit_code == 0
    folder = celestea.session.with_name(f"{celestea.session.name}-1")
    assert celestea.read(folder / "tools.json")["session"] == f"{SESSION_ID}-1"
    assert celestea.read(folder / "grants.json")["session"] == SESSION_ID


def test_a_vanished_session_returns_with_its_images_and_its_workspace(celestea, tmp_path):
    rows = turn(0, "A")
    rows[1]["attachments"] = [{"attachment_id": IMAGE_ID, "media_type": "image/png", "width": 1, "height": 1}]
    celestea.log.write_bytes(jsonl(*rows))
    image = celestea.write(celestea.session / f"attachments/{IMAGE_ID}.png", IMAGE)
    old = copy_of(celestea, tmp_path / "old")
    shutil.rmtree(celestea.path / "workspaces")
    celestea.write("workspaces.json", {"workspaces": [], "active_session": None})

    def check():
        assert (celestea.log.read_bytes(), image.read_bytes()) == (jsonl(*rows), IMAGE)
        assert celestea.run("sessions", "ls", "--json").json["sessions"][0]["status"] == "active"

    prove_repair(celestea, None, ("sessions", "restore", "main", "--from", old), check=check)
    (old / image.relative_to(celestea.path)).unlink()
    result = celestea.run(*ALL, "--from", old)
    assert (result.exit_code, IMAGE_ID in result.stdout) == (1, True)


def test_many_sessions_come_back_in_one_operation(celestea, tmp_path):
    folders = [celestea.add_session(f"s{at}-1790000000.0", [talk([f"A{at}", f"B{at}"])]) for at in range(6)]
    old, whole = copy_of(celestea, tmp_path / "old"), [(it / LOG).read_bytes() for it in folders]
    for cut, gone in zip(folders[::2], folders[1::2], strict=True):
        (cut / LOG).write_bytes(b"")
        shutil.rmtree(gone)

    def check():
        assert [(it / LOG).read_bytes() for it in folders] == whole

    assert len(prove_repair(celestea, None, (*ALL, "--from", old), check=check).json["restored"]) == 6


def test_a_home_that_has_vanished_whole_comes_back(celestea, old, monkeypatch):
    shutil.rmtree(celestea.path)
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    result = run_cli(*ALL, "--from", old)
    assert result.exit_code == 0, result.stdout + result.stderr
    assert celestea.log.read_bytes() == talk("ABCDE")


def test_a_renamed_session_is_known_by_its_turns_and_a_branch_is_not_taken_for_it(celestea, old):
    celestea.write("workspaces.json", celestea.read("workspaces.json") | {"active_session": None})
    celestea.log.write_bytes(talk("ABX"))
    celestea.session.rename(celestea.session.with_name("notes"))
    command = ("sessions", "restore", "notes", "--from", old)
    prove_repair(celestea, None, command, check=shows(celestea, "ABCDEX", "app/notes"))
    celestea.session.with_name("notes").rename(celestea.session.with_name("branch-1790000900.0"))
    celestea.run(*ALL, "--from", old)
    assert (asked(celestea), asked(celestea, "app/branch")) == (list("ABCDE"), list("ABX"))


def test_another_conversation_of_the_same_name_is_not_mixed_in(celestea, tmp_path):
    notes = celestea.add_session("notes", [talk("AB")])
    old = copy_of(celestea, tmp_path / "old")
    (notes / LOG).write_bytes(talk("XY"))
    prove_repair(celestea, None, (*ALL, "--from", old), check=shows(celestea, "AB", "app/notes-1"))


@pytest.mark.parametrize(("left", "holder", "whole"), [("A", SESSION_ID, "ABC"), ("AX", f"{SESSION_ID}-1", "ABCX")])
def test_a_conflict_copy_is_reported_until_it_is_restored(celestea, left, holder, whole):
    celestea.log.write_bytes(talk(left))
    celestea.write(celestea.session / CONFLICT, talk("ABC"))
    prove_repair(celestea, "state/conflict-copy", NAMED, check=shows(celestea, whole, holder))


def test_as_new_leaves_the_session_alone(celestea, old):
    celestea.log.write_bytes(talk("AX"))

    def check():
        assert (asked(celestea), asked(celestea, f"{SESSION_ID}-1")) == (list("AX"), list("ABCDEX"))

    prove_repair(celestea, None, (*NAMED, "--from", old, "--as-new"), check=check)


def test_a_log_with_a_newer_apps_row_is_not_rewritten(celestea, old):
    celestea.log.write_bytes(left := talk("AX") + jsonl({"type": "from_the_future"}))
    assert celestea.run(*ALL, "--from", old, "--json").json["restored"][0]["id"] == f"{SESSION_ID}-1"
    assert celestea.log.read_bytes() == left


def test_a_turn_that_its_source_holds_in_part_is_made_acceptable(celestea, tmp_path):
    call = {"type": "tool_call", "id": "c1", "name": "bash", "args": {}}
    celestea.log.write_bytes(talk("A") + jsonl(*turn(1, "B")[:2], call))
    old = copy_of(celestea, tmp_path / "old")
    celestea.log.write_bytes(talk("A") + jsonl(*turn(1, "X")[:2]))
    checkpoint = {"version": 1, "session": SESSION_ID, "open_turn": {"id": "turn-1", "started_at": 1}, "lanes": {}}
    celestea.write(celestea.session / "checkpoint.json", checkpoint)
    celestea.write(celestea.session / "compression.json", {"version": 1, "blocks": []})

    def check():
        assert [it["type"] for it in rows_in(celestea.log)[6:10]] == [
            "tool_call",
            "tool_result",
            "turn_end",
            "turn_start",
        ]
        assert celestea.read(celestea.session / "checkpoint.json") == checkpoint | {"open_turn": None}
        assert not (celestea.session / "compression.json").exists()

    prove_repair(celestea, None, (*ALL, "--from", old), check=check)


@pytest.mark.parametrize(
    ("words", "status"), [((), 2), (("main", "--all"), 2), (("nothing",), 2), (("--all", "--from", "."), 3)]
)
def test_wrong_usage_is_refused(celestea, words, status):
    assert celestea.run("sessions", "restore", *words).exit_code == status


@pytest.mark.posix("fork")
@pytest.mark.parametrize("loss", ["cut", "trashed", "gone"])
def test_a_kill_at_any_step_loses_nothing(celestea, old, loss):
    celestea.log.write_bytes(talk("AX"))
    if loss != "cut":
        trash(celestea) if loss == "trashed" else shutil.rmtree(celestea.session)
    command = (*NAMED, "--from", old) if loss != "trashed" else NAMED
    before = snapshot(celestea.path)
    celestea.run(*command)
    after = snapshot(celestea.path)
    celestea.run("undo")
    for _ in each_crash(lambda: celestea.run(*command), [celestea.path]):
        assert_old_or_new(celestea.path, before, after)
        assert celestea.run(*command).exit_code == 0
        assert snapshot(celestea.path) == after


class CelesteaDriver(Driver):
    session_id = SESSION_ID

    def __init__(self, home, keeps_head):
        self.home, self.log, self.keeps_head = home, home.log, keeps_head
        self.clear()

    def say(self, question):
        numbers = [int(row["id"][5:]) for row in rows_in(self.log) if "id" in row]
        self.log.write_bytes(self.log.read_bytes() + talk([question], max(numbers, default=-1) + 1))

    def cut(self, chance):
        lines = self.log.read_bytes().splitlines(keepends=True)
        self.log.write_bytes(b"".join(lines[: chance.randint(0, len(lines))]))

    def clear(self):
        self.log.write_bytes(b"")

    def compact(self):
        compact(self.log, self.keeps_head)

    def questions(self, session_id=SESSION_ID):
        return asked(self.home, session_id)

    def on_disk(self):
        return [row.get("text") for row in rows_in(self.log, self.log.with_name(PRECOMPACT))]


@pytest.mark.parametrize("seed", range(12))
def test_every_turn_that_any_source_held_comes_back_once_and_in_order(celestea, seed):
    prove_restores(CelesteaDriver(celestea, keeps_head=seed % 2), seed)


@pytest.mark.parametrize("command", [ALL, NAMED, ("doctor", "--fix")])
@pytest.mark.parametrize("rule", ["link/missing-attachment", "syntax/attachment-hash"])
def test_an_image_comes_back_though_no_turn_is_lost(celestea, tmp_path, rule, command):
    rows = turn(0, "A")
    rows[1]["attachments"] = [{"attachment_id": IMAGE_ID, "media_type": "image/png", "width": 1, "height": 1}]
    celestea.log.write_bytes(jsonl(*rows))
    image = celestea.write(celestea.session / f"attachments/{IMAGE_ID}.png", IMAGE)
    old = copy_of(celestea, tmp_path / "old")
    image.unlink() if "missing" in rule else image.write_bytes(bytes(9))
    assert "--from DIR" in celestea.doctor().findings(rule)[0]["hint"]
    prove_repair(celestea, rule, (*command, "--from", old), check=holds(image, IMAGE))


def test_a_vanished_session_keeps_its_restrictions_and_summaries_but_not_its_grants(celestea, tmp_path):
    celestea.log.write_bytes(talk("AB"))
    shutil.move(trash(celestea), celestea.session)
    kept = ["tools.json", "compression.json", "memory-extraction.json", "repetitions.jsonl", "repetitions/1.txt"]
    for name in kept[1:]:
        celestea.write(celestea.session / name, {"version": 1})
    before, old = [celestea.read(celestea.session / name) for name in kept], copy_of(celestea, tmp_path / "old")
    shutil.rmtree(celestea.session)
    assert "grants" in celestea.run(*ALL, "--from", old, "--json").json["notes"][0]
    assert [celestea.read(celestea.session / name) for name in kept] == before
    assert not (celestea.session / "grants.json").exists()


@pytest.mark.parametrize("is_ours", [False, True])
def test_an_emptied_list_of_workspaces_comes_back_from_before_the_loss(celestea, old, is_ours):
    for _ in range(2 * is_ours):
        celestea.run("backup", "create")
        celestea.write("workspaces.json", {"workspaces": [], "active_session": None})
    celestea.write("workspaces.json", {"workspaces": [], "active_session": None})
    (finding,) = celestea.doctor().findings("link/no-workspaces")
    assert "doctor --fix --unsafe" in finding["hint"]
    assert ("--from DIR" in finding["hint"]) != is_ours
    assert celestea.doctor("--fix", "--unsafe", *(() if is_ours else ("--from", old))).exit_code == 0
    assert len(celestea.read("workspaces.json")["workspaces"]) == 1


def test_a_copy_has_its_own_projects_sessions_and_never_the_live_ones(celestea, old, tmp_path):
    project = Path(celestea.read("workspaces.json")["workspaces"][0]["path"])
    log = celestea.write(project / ".celestea/sessions/early-1790000001.0" / LOG, talk("PQ"))
    home = shutil.copytree(celestea.path, tmp_path.joinpath("restic", *celestea.path.parts[1:]))  # With the project.
    celestea.write(project / ".celestea/sessions/late-1790000002.0" / LOG, talk("Z"))
    assert "late" not in run_cli("sessions", "ls", "--home", home).stdout
    log.write_bytes(talk("P"))
    assert celestea.run("sessions", "restore", "early", "--as-new", "--from", home).exit_code == 0
    assert asked(celestea, "app/early-1790000001.0-1") == list("PQ")
    celestea.write("workspaces.json", {"workspaces": [], "active_session": None})
    assert celestea.run(*ALL, "--from", old, "--json").json["restored"] == []
