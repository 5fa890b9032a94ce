"""`sessions restore` on each of Reasonix's formats, and from each place that may hold its turns."""

import shutil
from pathlib import Path

import pytest

from tests.apps.reasonix.test_lost_turns import add_cache
from tests.support.harness import prove_repair
from tests.support.homes import jsonl
from tests.support.reasonix import (
    REGISTRY,
    V5,
    ReasonixHome,
    chat,
    one_commit_each,
    said,
    store_content,
)
from tests.support.reasonix_restores import (
    FORMATS,
    NEWER,
    TALK,
    add_copy,
    listed,
    restored_session,
    shown,
    snapshot_record,
    texts,
)

CONFLICT = "state/conflict-copy"


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "home")


@pytest.fixture
def backup(tmp_path):
    return ReasonixHome(tmp_path / "backup")


def restores(home, expected, *arguments, rule=None, in_place=True, remains=(), check=None):
    def is_whole():
        (name,) = ["s"] if in_place else [name for name in listed(home) if name.startswith("rescued-")]
        assert texts(shown(home, name)) == texts(expected)
        assert listed(home)[name]["status"] == "active"
        if check:
            check()

    prove_repair(home, rule, ("sessions", "restore", *map(str, arguments)), remains=remains, check=is_whole)


@pytest.mark.parametrize("newer", [[], NEWER], ids=["cut", "continued"])
@pytest.mark.parametrize("form", FORMATS)
def test_lost_turns_go_back_before_newer_ones(home, backup, form, newer):
    FORMATS[form](backup, TALK)
    FORMATS[form](home, TALK[:2] + newer)
    in_place = form != "v3" and not (form == "schema-2" and newer)
    restores(home, TALK + newer, "s", "--from", backup.path, in_place=in_place)


@pytest.mark.parametrize("form", FORMATS)
def test_a_session_that_is_gone_returns_as_it_was(home, backup, form):
    FORMATS[form](backup, TALK)

    def keeps_its_format():
        assert listed(home)["s"]["format"].startswith(form)

    restores(home, TALK, "--all", "--from", backup.path, check=keeps_its_format)


@pytest.mark.parametrize("harm", ["zeroed log", "no log", "no files"])
@pytest.mark.parametrize("form", ["v4", "v5"])
def test_a_store_with_nothing_left_keeps_its_id(home, backup, form, harm):
    FORMATS[form](backup, TALK)
    log = FORMATS[form](home, TALK) / "events.frames"
    log.write_bytes(bytes(log.stat().st_size))
    for file in {"no log": [log], "no files": list(log.parent.iterdir())}.get(harm, []):
        file.unlink()
    restores(home, TALK, "--all", "--from", backup.path)


@pytest.mark.parametrize("form", ["v5", "jsonl"])
def test_as_new_leaves_the_session_as_it_is(home, backup, form):
    FORMATS[form](backup, TALK)
    FORMATS[form](home, TALK[:2] + NEWER)

    def is_untouched():
        assert texts(shown(home, "s")) == texts(TALK[:2] + NEWER)

    restores(home, TALK + NEWER, "s", "--as-new", "--from", backup.path, in_place=False, check=is_untouched)


@pytest.mark.parametrize(
    "name", ["archive/s.jsonl", "sessions/s.jsonl.bak", "sessions/s-recovery-0123456789abcdef.jsonl"]
)
def test_what_the_app_does_not_list_becomes_a_session_when_it_is_named(home, name):
    home.write(name, jsonl(*TALK))
    restores(home, TALK, "s", in_place=False)


def test_a_recovery_copy_may_be_named_for_its_session(home):
    home.add_transcript("s", TALK[:2])
    restores(home, TALK, add_copy(home, "recovery", TALK).stem)


@pytest.mark.parametrize("is_gone", [False, True])
def test_images_and_large_messages_come_along(home, backup, is_gone):
    image = {"v": 1, "content": store_content(backup.path / "sessions-v4/.content-v1", b"a picture")}
    talk = chat("one", "two", "look", "long " * 20_000)
    talk[2]["image_inputs"] = [{"kind": "attachment", "attachment": image}]
    folder = backup.add_store("s", talk, storageRevision=3)
    if not is_gone:
        shutil.copytree(folder, home.path / "sessions-v4/s")

    def has_the_image():
        assert shown(home, "s")[2]["image_inputs"]

    restores(home, talk, "s", "--from", backup.path, check=has_the_image)


def test_a_backup_and_the_cache_each_give_their_part(home, backup):
    backup.add_store("s", TALK[:4])
    home.add_store("s", TALK[:1])
    add_cache(home, TALK[2:], 6)
    assert [it["kind"] for it in home.run("sessions", "restore", "s", "-n", "--json").json["restored"]] == [
        "recovery cache"
    ]
    restores(home, TALK, "s", "--from", backup.path, rule="link/lost-turns")


def test_a_deleted_sessions_cache_returns_only_by_name(home):
    add_cache(home, TALK, 6)
    shutil.rmtree(home.path / "sessions-v4/s")
    assert not home.run("sessions", "restore", "--all", "--json").json["changes"]
    restores(home, TALK, "s")


def test_all_leaves_a_session_that_was_deleted_before_its_backup(home, backup):
    add_cache(backup, TALK, 6)
    shutil.rmtree(backup.path / "sessions-v4/s")
    assert not home.run("sessions", "restore", "--all", "--from", backup.path, "--json").json["changes"]


def test_all_takes_a_lost_store_from_our_backup_and_its_cache(home):
    home.add_store("s", TALK[:4])
    home.run("backup", "create")
    add_cache(home, TALK[2:], 6)
    shutil.rmtree(home.path / "sessions-v4/s")
    restores(home, TALK, "--all")


@pytest.mark.parametrize("was_deleted", [False, True])
def test_all_tells_a_deleted_store_from_a_lost_one(home, backup, was_deleted):
    backup.add_store("s", TALK[:4])
    add_cache(home, TALK, 6)
    shutil.rmtree(home.path / "sessions-v4/s")
    if was_deleted:
        (home.path / "sessions-v4/.trash").mkdir()
        assert not home.run("sessions", "restore", "--all", "--from", backup.path, "--json").json["changes"]
    restores(home, TALK, "s" if was_deleted else "--all", "--from", backup.path)


def test_a_trashed_transcript_returns_with_its_sidecars(home):
    home.write("sessions/.trash/s.jsonl/s.jsonl", jsonl(*TALK))
    home.write("sessions/.trash/s.jsonl/s.jsonl.meta", {"id": "s", "custom_title": "Walnuts"})
    home.write("sessions/.trash/s.jsonl/subagents/sa_1.jsonl", jsonl(*NEWER))
    assert not home.run("sessions", "restore", "--all", "--json").json["changes"]

    def is_whole():
        assert listed(home)["s"]["title"] == "Walnuts"
        assert (home.path / "sessions/subagents/sa_1.jsonl").exists()
        assert not (home.path / "sessions/.trash/s.jsonl").exists()

    restores(home, TALK, "s", check=is_whole)


@pytest.mark.parametrize("lifecycle", ["archived", "deleted"])
def test_the_registry_lists_a_restored_session(home, lifecycle):
    home.add_v5("s", TALK)
    home.register("s", lifecycle=lifecycle)
    assert not home.run("sessions", "restore", "--all", "--json").json["changes"]

    def is_unarchived():
        assert not home.read(REGISTRY)["archivedSessionIds"]

    restores(home, TALK, "s", in_place=lifecycle == "archived", check=is_unarchived)


@pytest.mark.parametrize("newer", [[], NEWER], ids=["behind", "parted"])
@pytest.mark.parametrize(
    ("kind", "form"),
    [("log", "v4"), ("folder", "v4"), ("event log", "schema-1"), ("transcript", "jsonl"), ("recovery", "jsonl")],
)
def test_a_copys_own_turns_are_reported_until_they_are_restored(home, kind, form, newer):
    FORMATS[form](home, TALK[:2] + newer)
    add_copy(home, kind, TALK)
    rule = "state/recovery-unique-turns" if kind == "recovery" else CONFLICT
    restores(home, TALK + newer, "s", rule=rule, in_place=not newer)


def test_a_fork_with_the_same_turns_does_not_hide_a_conflict_copy(home):
    home.add_store("s", TALK[:2])
    home.add_store("fork", TALK)
    add_copy(home, "log", TALK)
    restores(home, TALK, "s", rule=CONFLICT)


def test_a_session_that_is_only_named_like_a_copy_is_none(home):
    home.add_transcript("notes", TALK)
    home.add_transcript("notes 2", NEWER)
    home.add_transcript("notes-branch", TALK[:2] + NEWER)
    assert CONFLICT not in home.doctor().rules


@pytest.mark.parametrize("command", ["rescue", "restore"])
def test_a_damaged_session_rests_once_another_holds_it(home, backup, command):
    backup.add_store("s", TALK)
    log = home.add_store("s", TALK) / "events.frames"
    data = log.read_bytes()
    log.write_bytes(data[: len(data) // 2] + bytes(40) + data[len(data) // 2 + 40 :])
    assert home.run("migrate", "v4-to-v5").exit_code == home.doctor().exit_code == 1
    home.run("sessions", command, "s", *(["--from", backup.path] if command == "restore" else []))
    assert home.run("migrate", "v4-to-v5").exit_code == 0
    report = home.doctor("--fail-on", "warning")
    assert (report.exit_code, len(report.findings("state/superseded-session"))) == (0, 1)


def test_an_export_marks_where_the_compacted_turns_end(home):
    summary = {"role": "user", "id": "summary", "origin": "host", "content": "<compaction-summary>"}
    compaction = [("model/context-replace", {"messages": [summary, *TALK[2:4]]})]
    home.add_store("s", commits=[*one_commit_each(TALK[:4]), compaction, *([said(it)] for it in TALK[4:])])
    before, after = home.run("sessions", "export", "s").stdout.split("were compacted")
    assert "two" in before
    assert "three" in after


def test_turns_that_an_older_compaction_removed_are_exported_and_are_no_loss(home, backup):
    compacted = [{"role": "user", "id": "summary", "content": "<compaction-summary>"}, *TALK[4:]]
    home.add_transcript("logged", log=[snapshot_record(TALK), snapshot_record(compacted)])
    assert "three" in home.run("sessions", "export", "logged").stdout.split("a compaction replaced it")[1]
    home.add_transcript("s", compacted)
    backup.add_transcript("s", TALK)
    assert not home.run("sessions", "restore", "--all", "--from", backup.path, "--json").json["changes"]


def test_a_lost_import_returns_to_v5_and_its_source_is_not_doubled(home, backup):
    for each in (home, backup):
        each.add_store("s", TALK[:2])
        each.add_v5("s", TALK)
    shutil.rmtree(home.path / V5 / "s")
    restores(home, TALK, "--all", "--from", backup.path, rule="link/missing-session")


def test_namesakes_in_two_projects_stay_apart(home, backup):
    backup.add_transcript("s", TALK, project=Path("/a"))
    for each in (home, backup):
        each.add_transcript("s", NEWER, project=Path("/b"))
    home.run("sessions", "restore", "--all", "--from", backup.path)
    assert [texts(shown(home, name)) for name in listed(home)] in (
        [texts(TALK), texts(NEWER)],
        [texts(NEWER), texts(TALK)],
    )


def test_the_hint_names_the_restore_once_there_is_a_backup(home):
    log = home.add_store("s", TALK) / "events.frames"
    home.run("backup", "create")
    home.add_store("s", TALK[:2])
    home.write(log.with_name("events.offset-index.json"), {"lastSequence": 6})
    (finding,) = home.doctor().findings("link/lost-turns")
    assert f"celestea sessions restore s --home {home.path}" in finding["hint"]
    restores(home, TALK, "s", rule="link/lost-turns")


@pytest.mark.parametrize("form", ["jsonl", "schema-2"])
def test_a_damaged_transcripts_hint_names_the_restore_that_ends_it(home, form):
    FORMATS[form](home, TALK)
    home.run("backup", "create")
    log = max((home.path / "sessions").glob("s.*jsonl"), key=lambda it: it.stat().st_size)
    log.write_bytes(log.read_bytes().replace(b"three", b'"\0\0\0\0'))
    hints = [it["hint"] for it in home.doctor().json["findings"] if it["severity"] == "error"]
    assert hints
    assert all(f"celestea sessions restore s --home {home.path}" in hint for hint in hints)
    assert home.run("sessions", "restore", "s").exit_code == home.doctor().exit_code == 0
    assert texts(shown(home, restored_session(home)["id"])) == texts(TALK)


@pytest.mark.parametrize("lost", [{2}, {1, 2}, {2, 3, 4}, {4}])
def test_an_answer_whose_question_was_lost_is_not_doubled(home, backup, lost):
    backup.add_transcript("s", TALK + NEWER)
    home.add_transcript("s", [it for at, it in enumerate(TALK) if at not in lost] + NEWER)
    assert not backup.run("sessions", "restore", "--all", "--from", home.path, "--json").json["changes"]
    backup.add_transcript("s", TALK)
    restores(home, TALK + NEWER, "--all", "--from", backup.path)


@pytest.mark.parametrize("lost", ["index", "payload", "folder"])
def test_content_comes_back_though_no_turn_is_lost(home, backup, lost):
    commits = [*one_commit_each(TALK), [("diagnostic", {"text": "long " * 20_000})]]
    backup.add_store("s", commits=commits)
    shutil.copytree(backup.path / "sessions-v4", home.path / "sessions-v4", dirs_exist_ok=True)
    root = home.path / "sessions-v4/.content-v1"
    files = sorted((it for it in root.rglob("*") if it.is_file()), key=lambda it: it.stat().st_size)
    shutil.rmtree(root) if lost == "folder" else files[0 if lost == "index" else -1].unlink()
    assert home.doctor().exit_code == 1
    restores(home, TALK, "--all", "--from", backup.path)
