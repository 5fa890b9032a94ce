"""The bytes that `migrate v4-to-v5` publishes."""

import json
import os

import pytest

from celestea_cli.apps.reasonix.formats.stores.store import open_store
from tests.support.homes import as_kept, snapshot
from tests.support.reasonix import (
    TIME,
    V3_CODECS,
    V5,
    ReasonixHome,
    ask_oracle,
    chat,
    compact,
    said,
    sha,
    store_content,
)

HELLO = chat("Hello", "Hi")
LARGE = chat("x" * 70_000, "y" * (2 << 20))
LONG_AGO = 1_700_000_000_123_456_700  # Windows counts in steps of 100 ns.
CALLS = [{"id": "a", "name": "ls", "arguments": "{}"}, {"id": "b", "name": "cat", "arguments": '{"p":"<x>"}'}]
WORK = [
    {"role": "system", "id": "s", "content": "Be brief."},
    {"role": "user", "id": "u1", "content": "Look <here> 你好", "createdAt": 5},
    {"role": "assistant", "id": "a1", "reasoning_content": "Hm.", "tool_calls": CALLS},
    {"role": "tool", "id": "t2", "content": "text", "tool_call_id": "b", "name": "cat"},
    {"role": "tool", "id": "t1", "content": "x", "tool_call_id": "a", "name": "ls"},
    {"role": "assistant", "id": "a2", "content": "Seen."},
    {"role": "user", "id": "u2", "content": "Next"},
    {"role": "assistant", "id": "a3", "content": "Done."},
]
HASHED_WORK = (
    r'[{"r":"system","c":"Be brief."},{"r":"user","c":"Look \u003chere\u003e 你好"},{"r":"assistant","rc":"Hm.","tc":'
    r'[{"id":"a","name":"ls","args":"{}"},{"id":"b","name":"cat","args":"{\"p\":\"\u003cx\u003e\"}"}]},'
    r'{"r":"tool","c":"x","tid":"a","n":"ls"},{"r":"tool","c":"text","tid":"b","n":"cat"},'
    r'{"r":"assistant","c":"Seen."}]'
)
SUMMARY = {"role": "user", "id": "sum", "content": "A summary of the work."}
PROJECTION = {
    "messages": [WORK[0], SUMMARY],
    "covered_count": 6,
    "covered_prefix_hash": sha(HASHED_WORK.encode())[:32],
}


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "home")


def imported(home):
    (row,) = home.run("migrate", "v4-to-v5", "--json").json["sources"]
    assert row["outcome"] == "imported", row
    return home.path / V5 / row["target"]


def refusal(home):
    """The preflight must foresee it."""
    results = [home.run("migrate", "v4-to-v5", "--json", *flag) for flag in (["--dry-run"], [])]
    assert [it.exit_code for it in results] == [1, 1]
    assert results[0].json["sources"] == results[1].json["sources"]
    assert not list(home.path.glob(f"{V5}/*"))
    return results[1].json["sources"][0]["reason"]


def files(folder):
    return {name: data for name, (_, data) in snapshot(folder).items() if data is not None}


def events(folder):
    return [(it.kind, json.loads(it.payload)) for commit in open_store(folder).commits() for it in commit.events]


def history(home, folder):
    shown = home.run("sessions", "show", folder, "--json").json
    assert shown["skipped"] == []
    return shown["messages"]


def with_image(home):
    ref = store_content(home.path / "sessions-v4/.content-v1", b"\x89PNG pixels")
    image = {"kind": "attachment", "attachment": {"v": 1, "content": ref}}
    return [{"role": "user", "id": "look", "content": "See", "image_inputs": [image]}], ref["digest"]


def test_a_store_is_copied_to_the_byte_without_its_caches(home):
    receipt = {"sessionId": "s1", "submissionId": "x", "fingerprint": "f", "turnId": "t", "messageId": "m0"}
    commits = [[said(HELLO[0]), ("submission/accepted", receipt, {"optional": True})]]
    source = home.add_store("s1", commits=commits, storageRevision=2, later={"é": [1]})
    for name in ("writer.lock", "events.offset-index.json", "storage.identity.json", ".append-1.staged", "header.json"):
        home.write(source / name, "")
    home.write(source / "legacy/deep/old.jsonl", "kept", 0o644)
    os.utime(source / "events.frames", ns=(LONG_AGO, LONG_AGO))
    target = imported(home)
    made = files(target)
    assert set(made) == {"events.frames", "manifest.json", "header.json", "legacy/deep/old.jsonl"}
    assert all(made[name] == files(source)[name] for name in ("events.frames", "legacy/deep/old.jsonl"))
    assert json.loads(made["manifest.json"]) == home.read(source / "manifest.json") | {"contentRoot": ".content-v1"}
    header = {"schemaVersion": 1, "sessionId": "s1", "createdAt": TIME, "cwd": str(home.global_root)}
    assert made["header.json"] == compact(header | {"origin": "canonical-v4-import"}) + b"\n"
    assert (target / "events.frames").stat().st_mtime_ns == LONG_AGO
    ours = [entry for name, entry in snapshot(home.path).items() if name.startswith("desktop")]
    assert all(mode == (as_kept(0o700) if data is None else as_kept(0o600)) for mode, data in ours)


def test_a_taken_id_changes_the_manifest_and_header_but_not_the_log(home):
    receipt = ("submission/accepted", {"sessionId": "s1"}, {"optional": True})
    source = home.add_store("s1", commits=[[said(HELLO[0]), receipt]])
    home.add_v5("s1", chat("Other"))
    target = imported(home)
    assert target.name.startswith("migr-")
    assert {home.read(target / name)["sessionId"] for name in ("manifest.json", "header.json")} == {target.name}
    assert files(target)["events.frames"] == files(source)["events.frames"]


@pytest.mark.parametrize("created", ["", "0001-01-01T00:00:00Z"])
def test_a_header_never_has_the_zero_time(home, created):
    source = home.add_store("s1", HELLO, createdAt=created or None)
    os.utime(source, (1_700_000_000, 1_700_000_000))
    assert home.read(imported(home) / "header.json")["createdAt"] == "2023-11-14T22:13:20Z"


@pytest.mark.parametrize("add", [ReasonixHome.add_store, ReasonixHome.add_v3])
@pytest.mark.parametrize("created", ["yesterday", "2026-09-20", "2026-09-20T10:00:00", "2026-13-20T10:00:00Z"])
def test_a_creation_time_that_the_app_cannot_read_is_refused(home, add, created):
    add(home, "s1", HELLO, createdAt=created)
    assert "createdAt" in refusal(home)


@pytest.mark.parametrize("root", [".content-v1", "../.content-v1"])
def test_only_the_content_that_a_session_uses_goes_with_it(home, root):
    source = home.add_store("s1", LARGE, contentRoot=root)
    wanted = files(source / root)
    store_content(source / root, b"nobody refers to this")
    target = imported(home)
    assert files(target / ".content-v1") == wanted
    assert (len(wanted), history(home, target)) == (4, LARGE)


@pytest.mark.parametrize("kind", ["store", "transcript"])
@pytest.mark.parametrize("is_missing", [False, True])
def test_images_go_with_their_session(home, kind, is_missing):
    messages, digest = with_image(home)
    home.add_store("s1", messages, storageRevision=3) if kind == "store" else home.add_transcript("s1", messages)
    if is_missing:
        next(home.path.rglob(digest)).unlink()
        assert "content object is missing" in refusal(home)
    else:
        target = imported(home)
        assert files(target / ".content-v1") == files(home.path / "sessions-v4/.content-v1")
        assert home.read(target / "manifest.json")["storageRevision"] == 3


@pytest.mark.parametrize("add", [ReasonixHome.add_transcript, ReasonixHome.add_v3])
def test_large_payloads_become_content_objects(home, add):
    add(home, "s1", LARGE)
    target = imported(home)
    assert (history(home, target), len(files(target / ".content-v1"))) == (LARGE, 4)
    assert (target / "events.frames").stat().st_size < 5000


def test_an_empty_transcript_has_its_size_on_record(home):
    home.add_transcript("s1")
    assert home.read(imported(home) / "manifest.json")["source"]["size"] == 0


def test_a_transcript_keeps_its_model_goal_files_and_age(home):
    messages = chat(*map(str, range(130)))
    source = home.add_transcript("old.1", messages, meta={"model": " p/m ", "model_identity": "i"})
    home.write("sessions/old.1.goal-state.json", {"z": 1, "goal": "<win>", "todos": [1], "autoContinue": True})
    frozen = files(source.parent)
    home.write("sessions/old.1.guardian.jsonl", "not kept")
    os.utime(source, ns=(LONG_AGO, LONG_AGO))
    target = imported(home)
    commits = list(open_store(target).commits())
    assert [(it.begin.operation_id.split(":", 2)[2], len(it.events)) for it in commits] == [
        *(("messages:0", 128), ("messages:1", 2), ("model", 1), ("goal", 1))
    ]
    assert [it.events[0].payload for it in commits[2:]] == [
        b'{"modelIdentity":"i","modelRef":"p/m"}',
        rb'{"goal":"\u003cwin\u003e","z":1}',
    ]
    assert (history(home, target), files(target / "legacy")) == (messages, frozen)
    header = home.read(target / "header.json")
    assert (header["origin"], header["createdAt"][:19]) == ("legacy-import", "2023-11-14T22:13:20")
    assert (target / "events.frames").stat().st_mtime_ns == LONG_AGO


@pytest.mark.parametrize("goal", ["[1]", "{", '{"n": 1e999}', r'{"goal": "\ud83d"}', '\ufeff{"goal": "g"}'])
def test_an_odd_goal_file_does_not_cost_the_conversation(home, goal):
    home.add_transcript("s1", HELLO)
    home.write("sessions/s1.goal-state.json", goal)
    assert history(home, imported(home)) == HELLO


def add_compacted(home, sidecar=None, **changes):
    home.write("sessions/s1.context.json", sidecar or {"schema_version": 2, "projection": PROJECTION | changes})
    return home.add_transcript("s1", WORK)


@pytest.mark.parametrize("system", [[], [WORK[0] | {"content": "Stale."}]])
def test_a_compacted_context_survives(home, system):
    add_compacted(home, messages=[*system, SUMMARY])
    target = imported(home)
    context = {"messages": [*WORK[: len(system)], SUMMARY, *WORK[6:]], "reason": "legacy-import-projection"}
    assert (events(target)[-1], history(home, target)) == (("model/context-replace", context), WORK)


@pytest.mark.parametrize(
    "changes",
    [
        *({"covered_count": count} for count in (0, 5, 99, "6")),
        {"messages": []},
        {"sidecar": "{"},
        {"sidecar": {"schema_version": 5, "projection": PROJECTION}},
    ],
)
def test_a_context_that_does_not_fit_is_only_noted(home, changes):
    add_compacted(home, **changes)
    kind, payload = events(imported(home))[-1]
    assert (kind, payload["code"]) == ("diagnostic", "legacy_context_projection_ignored")


def test_the_real_app_gives_its_model_the_same_compacted_context(shared, home):
    source = add_compacted(home)
    theirs, ours = (ask_oracle(shared, it)["model_messages"] for it in (source, imported(home)))
    assert SUMMARY["content"] in json.dumps(theirs)
    assert "Seen." not in json.dumps(theirs)
    assert ours == theirs


def add_open_turn(home):
    def tool(kind, name):
        return f"tool/{kind}", {"id": name, "name": "ls"}

    earlier = [("turn/start", {}), tool("call", "old"), ("turn/end", {"status": "completed"})]
    tools = [tool("call", "c"), tool("call", "b"), tool("start", "b"), tool("call", "a"), tool("result", "a")]
    waiting = [("interaction/created", {"id": "q"}), ("step/start", {"id": "s"})]
    return home.add_v3("s1", commits=[earlier, [("turn/start", {}), said(HELLO[0]), *tools, *waiting]])


def test_an_open_v3_turn_is_closed_without_a_message(home):
    add_open_turn(home)
    target = imported(home)
    ending = [(kind, it.get("id"), it.get("state") or it.get("status")) for kind, it in events(target)[12:]]
    assert ending == [
        *(("tool/result", "b", "result_unknown"), ("tool/result", "c", "not_started")),
        *(("interaction/resolved", "q", "unavailable"), ("step/end", "s", None), ("turn/end", None, "interrupted")),
    ]
    assert (history(home, target), home.read(target / "manifest.json")["inheritedEventCount"]) == (HELLO[:1], 12)


@pytest.mark.parametrize("codec", V3_CODECS)
def test_a_v3_store_keeps_its_events_and_its_original(home, codec):
    commits = [[said(HELLO[0])], [("later/kind", {"b": 1, "a": 2}, {"optional": True})]]
    source = home.add_v3("s1", commits=commits, codec=codec)
    target, kept = imported(home), files(source)
    digest = sha(kept["manifest.json"] + b"\0" + kept["events.jsonl"])
    assert target.name == sha(f"prototype-import\0{codec}\0{source}\0{digest}".encode())[:32]
    assert events(target) == [event[:2] for (event,) in commits]
    assert files(target / "legacy/prototype") == kept


def test_a_v4_draft_is_converted_under_a_new_id(home):
    source = home.add_store("s1", LARGE, storageRevision=0)
    target = imported(home)
    assert (target.name != "s1", home.read(target / "manifest.json")["storageRevision"]) == (True, 1)
    assert (history(home, target), files(target / "legacy/prototype")) == (LARGE, files(source))


@pytest.mark.parametrize(
    ("build", "turns"),
    [
        (add_open_turn, 1),
        (lambda home: home.add_store("s1", LARGE, storageRevision=0), 2),
        (lambda home: home.add_transcript("s1", LARGE), 2),
    ],
)
def test_the_real_app_opens_what_no_sample_has(shared, home, build, turns):
    build(home)
    assert len(ask_oracle(shared, imported(home))["conversation"]) == turns


@pytest.mark.posix("symlinks")
@pytest.mark.parametrize("name", ["sessions-v4/s1/events.frames", "sessions-v4/s1/legacy/a", "sessions/s1.jsonl"])
def test_a_symlink_is_refused(home, tmp_path, name):
    home.add_transcript("s1", HELLO) if name.endswith("jsonl") else home.write(
        home.add_store("s1", HELLO) / "legacy/a", ""
    )
    link = home.path / name
    link.symlink_to(link.rename(tmp_path / "outside"))
    assert "symlink" in refusal(home)


@pytest.mark.parametrize(
    ("meta", "reason"),
    [("{", "cannot be used"), ({"workspace_root": "/elsewhere"}, "names the workspace")],
)
def test_a_meta_file_that_the_app_would_refuse(home, meta, reason):
    home.write(f"{home.add_transcript('s1', HELLO)}.meta", meta)
    assert reason in refusal(home)


def test_a_store_from_a_newer_app_is_refused(home):
    home.add_store("s1", HELLO, storageRevision=999)
    assert "newer app" in refusal(home)
