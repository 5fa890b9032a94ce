"""What `migrate v4-to-v5` makes of each kind of source."""

import shutil

import pytest

from tests.support.homes import jsonl, snapshot
from tests.support.reasonix import (
    LEDGER,
    REGISTRY,
    TIME,
    V3_CODECS,
    V5,
    chat,
    dag_chain,
    dag_entry,
    one_commit_each,
    said,
)
from tests.support.upgrade import (
    LONG,
    OTHER,
    RECOVERY,
    SHORT,
    UpgradeHome,
    digest,
    fork_of,
    hashed,
    holding,
    ledger_key,
    made_from,
    mapping_key,
    retire,
    root_spelling,
    select,
)


@pytest.fixture
def home(tmp_path):
    return UpgradeHome(tmp_path / "reasonix")


@pytest.mark.parametrize("in_project", [False, True])
def test_a_v4_store_keeps_its_id_and_joins_its_workspace(home, in_project):
    root = home.add_project("项目") if in_project else None
    home.add_store("s1", chat(*SHORT), project=root)
    assert home.migrate().outcomes == ["imported"]
    header = home.read(f"{V5}/s1/header.json")
    assert (header["origin"], header["cwd"]) == ("canonical-v4-import", str(root or home.global_root))
    assert home.registry["workspaceIds"] == [f"project-{hashed(root_spelling(root))[:24]}" if root else "global"]
    assert home.holds(SHORT)


@pytest.mark.parametrize("in_project", [False, True])
@pytest.mark.parametrize("has_log", [False, True])
def test_a_transcript_needs_no_meta_and_its_log_wins(home, in_project, has_log):
    log = [{"schema_version": 1, "type": "replace", "messages": chat("logged")}] if has_log else None
    root = home.add_project("项目") if in_project else None
    path = home.add_transcript("a", [{"role": "user", "content": "plain"}], log=log, project=root)
    for junk in ("turns", "guardian", "conflicts"):
        home.write(path.with_suffix(f".{junk}.jsonl"), "junk\n")
    target = home.migrate().target(path)
    assert home.holds(["logged" if has_log else "plain"])
    assert home.read(f"{V5}/{target}/header.json")["origin"] == "legacy-import"


def test_an_empty_transcript_is_an_empty_session(home):
    home.add_transcript("a")
    home.migrate()
    assert home.holds([])


def test_ids_model_and_goal_survive_and_todos_stay_in_the_originals(home):
    path = home.add_transcript("a", chat(*SHORT), meta={"model": "p/m"})
    home.write(path.with_suffix(".goal-state.json"), {"goal": "ship", "todos": [1]})
    target = home.migrate().target(path)
    shown = home.run("sessions", "show", home.path / V5 / target, "--json").json
    assert ([it["id"] for it in shown["messages"]], shown["session"]["model"]) == (["m0", "m1"], "p/m")
    assert home.read(f"{V5}/{target}/legacy/a.goal-state.json")["todos"] == [1]


BREAKAGES = {
    "manifest": ("add_store", lambda path: (path / "manifest.json").write_text("{")),
    "revision": ("add_store", lambda it: edit(it / "manifest.json", b'Revision": 1', b'Revision": 999')),
    "torn": ("add_store", lambda it: (it / "events.frames").write_bytes((it / "events.frames").read_bytes()[:-12])),
    "transcript": ("add_transcript", lambda path: path.write_text('{"role":')),
    "v3": ("add_v3", lambda path: (path / "events.jsonl").write_text("junk\n")),
    "v3 kind": ("add_v3", lambda path: edit(path / "events.jsonl", b"message/complete", b"new/kind")),
}


def edit(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize("name", BREAKAGES)
def test_a_broken_source_fails_alone_and_is_retried(home, name):
    adder, damage = BREAKAGES[name]
    home.add_store("good", chat(*SHORT))
    bad = getattr(home, adder)("bad", chat(*LONG))
    damage(bad)
    assert home.migrate(status=1).outcomes == ["failed", "imported"]
    record = home.records[ledger_key(bad)]
    assert (record["status"], record["targetSessionId"], home.targets) == ("failed", "", ["good"])
    assert record["errorCode"] in ("source_read", "legacy_import", "preview_import")
    getattr(home, adder)("bad", chat(*LONG))
    assert home.migrate().outcomes == ["imported", "unchanged"]
    assert "errorCode" not in home.records[ledger_key(bad)]
    assert home.holds(SHORT, LONG)


@pytest.mark.parametrize("entry", [dag_entry("novelty"), dag_entry("log") | {"schema_version": 3}])
def test_a_log_from_a_newer_app_fails(home, entry):
    home.add_transcript("a", log=[entry, *dag_chain(chat(*SHORT))])
    assert (home.migrate(status=1).outcomes, home.targets) == (["failed"], [])


@pytest.mark.parametrize("codec", [*V3_CODECS, "draft"])
def test_each_old_codec_gives_one_session_under_a_new_id(home, codec):
    commits = [*one_commit_each(chat(*SHORT)), [("new/kind", {}, {"optional": True})]]
    if codec == "draft":
        home.add_store("old", commits=commits, storageRevision=0)
    else:
        home.add_v3("old", commits=commits, codec=codec)
    home.migrate()
    assert home.holds(SHORT)
    assert home.targets != ["old"]


def test_a_prototypes_torn_tail_survives_in_its_originals(home):
    folder = home.add_v3("old", commits=[[("context/replace", {"messages": chat(*SHORT)})]], codec=V3_CODECS[0])
    log = home.write(folder / "events.jsonl", (folder / "events.jsonl").read_bytes() + b'{"torn')
    row = home.migrate().row(folder)
    assert "passed over" in row["reason"]
    assert (home.path / V5 / row["target"] / "legacy/prototype/events.jsonl").read_bytes() == log.read_bytes()
    assert home.holds(SHORT)


def test_overlays_change_contents_but_not_ids_and_a_chain_may_start_anywhere(home):
    log = [
        *dag_chain(chat(*LONG), parent="unknown"),
        dag_entry("patch", 2, target="m1", msgs=[{"role": "assistant", "content": "patched"}]),
        dag_entry("redact", 3, targets={"m2": [{"role": "user", "content": "gone"}]}),
        dag_entry("system", 4, msgs=[{"role": "system", "id": "s", "content": "rules"}]),
    ]
    target = home.migrate_one(home.add_transcript("a", log=log), "main")
    assert [it["id"] for it in home.messages(target)] == ["s", "m0", "m1", "m2", "m3"]
    assert home.holds(["rules", "q", "patched", "gone", "b"])


@pytest.mark.parametrize(("more", "chosen"), [([], "main"), ([select("B")], "B"), ([select("B"), retire("B")], "main")])
def test_the_selected_head_owns_the_plain_key(home, more, chosen):
    path = home.add_dag("a", LONG, dag_entry("rewind", 20, head="main", to="m1"), *more, B=OTHER)
    assert home.migrate_one(path, chosen) == home.records[ledger_key(path)]["targetSessionId"]


@pytest.mark.parametrize("texts", [SHORT, OTHER])
def test_a_taken_id_gives_a_collision_id_even_for_equal_content(home, texts):
    home.add_v5("s1", chat(*texts))
    source = home.add_store("s1", chat(*SHORT))
    assert home.migrate_one(source) == "migr-" + hashed(ledger_key(source), digest(SHORT))[:24]
    assert home.holds(texts, SHORT)


def test_two_sources_whose_ids_differ_at_most_in_case_get_a_session_each(home):
    home.add_store("same", chat(*SHORT))
    home.add_store("SAME", chat(*SHORT), project=home.add_project("app"))
    home.migrate()
    assert [name[:4] for name in home.targets] == ["migr", "same"]


def test_with_both_ids_taken_the_source_fails(home):
    source = home.add_store("s1", chat(*SHORT))
    for name in ("s1", "migr-" + hashed(ledger_key(source), digest(SHORT))[:24]):
        home.add_v5(name, chat(*OTHER))
    home.migrate(status=1)
    assert home.records[ledger_key(source)]["errorCode"] == "target_conflict"
    assert home.holds(OTHER, OTHER)


def test_a_tombstoned_id_is_never_used_again(home):
    home.register("s1", lifecycle="deleted")
    source = home.add_store("s1", chat(*SHORT))
    assert home.migrate_one(source) == "migr-" + hashed(mapping_key(source), "s1", digest(SHORT))[:24]
    assert home.registry["sessionStates"]["s1"]["lifecycle"] == "deleted"


def test_reservations_are_left_to_doctor_and_their_ids_are_taken(home):
    home.add_v5("member", chat(*SHORT))
    home.add_v5("written", chat(*LONG), register=False)
    times = {"written": TIME, "void": TIME, "fresh": "2999-01-01T00:00:00Z"}
    reserved = {
        name: {"operationId": name, "workspaceId": "global", "sessionId": name, "createdAt": time}
        for name, time in times.items()
    }
    with home.editing(REGISTRY) as registry:
        registry["pendingCreates"] = reserved
    assert home.migrate_one(home.add_store("fresh", chat(*OTHER))).startswith("migr-")
    assert home.registry["pendingCreates"] == reserved
    home.doctor("--fix")
    assert list(home.registry["pendingCreates"]) == ["fresh"]
    assert home.holds(SHORT, LONG, OTHER)


@pytest.mark.parametrize("collides", [False, True])
def test_submission_receipts_are_copied_untouched(home, collides):
    accepted = {"sessionId": "s1", "submissionId": "u", "fingerprint": "f", "turnId": "t0", "messageId": "m0"}
    events = [("turn/start", {}), ("submission/accepted", accepted, {"optional": True}), said(chat("q")[0])]
    source = home.add_store("s1", commits=[[*events, ("turn/end", {"status": "completed"})]])
    if collides:
        home.add_v5("s1", chat(*OTHER))
    target = home.migrate_one(source)
    assert (home.path / V5 / target / "events.frames").read_bytes() == (source / "events.frames").read_bytes()
    assert (target != "s1", home.messages(target)) == (collides, chat("q"))


def test_only_marked_or_named_recovery_copies_are_excluded(home):
    for stem, meta in {"ordinary": None, "fork": {"parent_id": "ordinary"}, "my-recovery-notes": None}.items():
        home.add_transcript(stem, chat(stem), meta=meta)
    marks = {"x": {"recovered": True}, "y": {"version_kind": "recovery"}, "z": {"recovery_digest": "d"}}
    for stem, meta in (marks | {f"a{RECOVERY}": None, f"a{RECOVERY * 2}": {}}).items():
        home.add_transcript(stem, chat("ordinary"), meta=meta)
    run = home.migrate()
    assert run.outcomes == ["excluded"] * 5 + ["imported"] * 3
    assert not any("rescue" in (row["reason"] or "") for row in run.rows)
    assert len(home.records) == 3
    assert home.holds(["ordinary"], ["fork"], ["my-recovery-notes"])


def test_turns_that_only_a_recovery_copy_holds_are_reported(home):
    home.add_transcript("a", chat(*SHORT))
    copy = home.add_transcript(f"a{RECOVERY}", chat(*LONG))
    reason = home.migrate().row(copy)["reason"]
    assert "only it holds 1 turn" in reason
    assert f"celestea sessions rescue {copy}" in reason


@pytest.mark.parametrize("originals", ["present", "removed"])
def test_the_exclusion_follows_conversions(home, originals):
    copy = home.add_transcript("a", chat(*SHORT), meta={"recovered": True})
    v3 = home.add_v3("three", chat(*SHORT), source=made_from(copy))
    shutil.copytree(copy.parent, v3 / "legacy")
    home.add_store("four", chat(*LONG), source=made_from(v3))
    if originals == "removed":
        shutil.rmtree(copy.parent)
    assert (set(home.migrate().outcomes), home.targets) == ({"excluded"}, [])


def test_a_store_is_excluded_by_its_id_or_an_orphan_meta_but_its_fork_is_not(home):
    named = home.add_store(f"a{RECOVERY}", chat(*SHORT))
    home.add_v3("marked", chat(*SHORT))
    home.write("sessions/marked.jsonl.meta", {"recovered": True})
    home.add_store("fork", chat(*LONG), **fork_of(named))
    assert (home.migrate().outcomes, home.targets) == (["excluded", "excluded", "imported"], ["fork"])


def test_a_project_that_nothing_names_needs_the_option(home, tmp_path):
    root = tmp_path / "my-app"
    root.mkdir()
    source = home.add_store("s1", chat(*SHORT), project=root)
    assert "--project" in home.migrate(status=1).row(source)["reason"]
    assert home.targets == []
    home.migrate("--project", root)
    assert home.read(f"{V5}/s1/header.json")["cwd"] == str(root)
    assert home.migrate().outcomes == ["unchanged"]


def test_a_project_is_found_from_what_its_sessions_say(home, tmp_path):
    home.add_store("s1", [{"role": "system", "id": "s", "content": f"Current workspace: {tmp_path}"}], project=tmp_path)
    home.migrate()
    assert [it["root"] for it in home.registry["workspaces"].values()] == [str(tmp_path)]


def test_a_meta_that_names_another_workspace_fails(home, tmp_path):
    path = home.add_transcript("a", chat(*SHORT), meta={"workspace_root": str(tmp_path)})
    assert "names the workspace" in home.migrate(status=1).row(path)["reason"]


@pytest.mark.parametrize("scope", ["global", "project"])
def test_the_whole_folder_of_a_saved_tab_is_migrated(home, tmp_path, scope):
    paths = [home.write(tmp_path / f"elsewhere/sessions/{stem}.jsonl", jsonl(*chat(stem))) for stem in "ab"]
    tab = {"scope": scope, "workspaceRoot": str(tmp_path), "sessionPath": str(paths[0])}
    home.write("desktop-tabs.json", {"tabs": [tab]})
    before = snapshot(tmp_path / "elsewhere")
    target = home.migrate_one(paths[1])
    assert home.read(f"{V5}/{target}/header.json")["cwd"] == str(tmp_path if scope == "project" else home.global_root)
    assert home.holds(["a"], ["b"])
    assert snapshot(tmp_path / "elsewhere") == before


def test_a_home_in_a_git_work_tree_keeps_its_sources_apart(home, tmp_path):
    (tmp_path / ".git").mkdir()
    paths = [home.add_transcript(stem, chat(stem)) for stem in "ab"]
    assert "git work tree" in home.migrate().result.stdout
    assert set(home.records) == set(map(ledger_key, paths))


@pytest.mark.parametrize(
    ("adder", "lock"),
    [
        ("add_store", "sessions-v4/a/writer.lock"),
        ("add_store", "sessions-v4/.a.ownership.lock"),
        ("add_v3", "sessions-v3/a/writer.lock"),
        ("add_transcript", "sessions/a.jsonl.lease.lock"),
    ],
)
def test_an_open_session_fails_until_it_is_closed(home, adder, lock):
    source = getattr(home, adder)("a", chat(*SHORT))
    with holding(home.path / lock):
        assert "open in Reasonix" in home.migrate(status=1).row(source)["reason"]
    assert home.targets == []
    home.migrate()
    assert home.holds(SHORT)


@pytest.mark.parametrize("file", [REGISTRY, LEDGER])
def test_a_held_lock_stops_the_run(home, file):
    home.add_store("s1", chat(*SHORT))
    with holding(home.path / f"{file}.lock"):
        assert home.attempt().exit_code == 4
    assert not any((home.path / name).exists() for name in (V5, REGISTRY, LEDGER))


def test_only_narrows_the_run_but_keeps_relatives_together(home):
    transcript = home.add_transcript("a", chat(*SHORT))
    home.add_store("converted", chat(*LONG), source=made_from(transcript))
    other = home.add_store("other", chat(*OTHER))
    home.add_v3("old", chat("old"))
    assert home.migrate("--only", transcript).outcomes == ["covered", "imported"]
    assert home.migrate("--only", other / "events.frames").outcomes == ["imported"]
    assert home.holds(LONG, OTHER)
    assert home.migrate("--only", home.path / "sessions-v3", "--only", other).outcomes == ["imported", "unchanged"]
    assert home.attempt("--only", home.path / "nothing").exit_code == 2


@pytest.mark.parametrize("adder", ["add_transcript", "add_v3"])
def test_a_long_history_with_a_message_larger_than_any_frame(home, adder):
    texts = [*map(str, range(300)), "x" * (9 << 20)]
    getattr(home, adder)("a", chat(*texts))
    assert home.attempt().exit_code == 0
    assert [record["contentDigest"] for record in home.records.values()] == [digest(texts)]
    assert home.complaints() == set()
