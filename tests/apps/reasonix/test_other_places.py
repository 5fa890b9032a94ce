import shutil

import pytest

from celestea_cli.apps.reasonix.layout import FAMILY
from celestea_cli.common.conflict_copies import original_of
from tests.support.homes import jsonl
from tests.support.reasonix import V5, ReasonixHome, chat

NESTED = {"id": "c1", "type": "function", "function": {"name": "read_file", "arguments": '{"path":"walnut.csv"}'}}
V0_LOG = [
    {"type": "session.opened", "text": 7},
    {"type": "user.message", "text": "walnut question"},
    {"type": "model.final", "content": None, "toolCalls": [NESTED]},
    {"type": "tool.result", "callId": "c1", "output": "a,b"},
]
WALNUT = chat("walnut question", "walnut answer")
MARKS = [
    ".sync-conflict-20260920-101500-ABCDEFG",
    " (Pat's conflicted copy 2026-09-20)",
    " (conflicted copy 2026-09-20 101500)",
    "_conflict-20260920-101500",
    "-DESKTOP-4F2K9",
    " 2",
]


def record(messages, version=1, **fields):
    return {"schema_version": version, "type": "append" if fields else "replace", **fields, "messages": messages}


@pytest.fixture
def home(tmp_path):
    home = ReasonixHome(tmp_path / "reasonix")
    home.add_transcript("live", chat("other question", "other answer"))
    return home


def put(home, name, rows):
    return home.write(home.path / name, jsonl(*rows) if isinstance(rows, list) else rows, 0o600)


def listed(home):
    return {it["id"]: it for it in home.run("sessions", "ls", "--all", "--json").json["sessions"]}


def matches(home, text):
    return [(it["session"], it["role"]) for it in home.run("sessions", "search", text, "--json").json["matches"]]


def findings(home, path):
    return [
        (it["rule"], it["severity"]) for it in home.run("doctor", "--json").json["findings"] if it["path"] == str(path)
    ]


PLACES = [
    ("sessions/.trash/x.jsonl/x.jsonl", WALNUT, "trashed", "trash"),
    ("sessions/.trash/y.jsonl/subagents/x.jsonl", WALNUT, "trashed", "trash"),
    ("archive/x.jsonl", WALNUT, "archived", "compaction"),
    ("projects/-p/sessions/subagents/x.jsonl", WALNUT, "hidden", "sub-agent"),
    ("sessions/subagent-x.jsonl", WALNUT, "hidden", "sub-agent"),
    ("sessions/shop/x.jsonl", WALNUT, "hidden", "0.x"),
    ("sessions/x.events.jsonl", V0_LOG, "hidden", "0.x"),
    ("sessions/x.jsonl.bak", WALNUT, "hidden", "backup"),
    ("sessions/live.events 2.jsonl", [record(WALNUT)], "hidden", "conflict copy"),
]


@pytest.mark.parametrize(("name", "rows", "status", "reason"), PLACES, ids=[place[0] for place in PLACES])
def test_a_conversation_that_the_app_does_not_list_is_found_checked_and_rescued(home, name, rows, status, reason):
    path = put(home, name, rows)
    (session,) = (it for it in listed(home).values() if it["id"] != "live")
    assert (session["status"], session["path"], session["title"]) == (status, str(path), "walnut question")
    assert reason in session["hidden_reason"]
    assert matches(home, "walnut question") == [(session["id"], "user")]
    assert "walnut question" in home.run("sessions", "export", str(path)).stdout
    assert ("warning" in dict(findings(home, path)).values()) == (reason == "conflict copy")

    home.run("sessions", "rescue", session["id"])
    (rescued,) = (it for it in listed(home).values() if it["id"].startswith("rescued-"))
    assert rescued["status"] == "active"
    assert "warning" not in dict(findings(home, path)).values()

    path.write_bytes(path.read_bytes() + b"{broken\n")
    assert "warning" not in dict(findings(home, path)).values()
    shutil.rmtree(rescued["path"])
    assert "warning" in dict(findings(home, path)).values()


def test_sidecars_and_their_conflict_copies_are_neither_listed_nor_migrated(home):
    for ending in FAMILY:
        if ending.endswith(".jsonl") and ending not in (".jsonl", ".events.jsonl"):
            for mark in ("", *MARKS):
                put(home, f"sessions/live{ending.removesuffix('.jsonl')}{mark}.jsonl", WALNUT)
    put(home, "sessions/live.unheard-of.jsonl", [{"type": "request"}])
    put(home, "sessions/live.superseded.jsonl.bak", WALNUT)
    assert list(listed(home)) == ["live"]
    assert matches(home, "walnut answer") == [("live", "assistant")]
    home.run("migrate", "v4-to-v5")
    assert len(list((home.path / V5).glob("[!.]*"))) == 1


@pytest.mark.parametrize("mark", MARKS)
def test_a_conflict_copy_is_traced_to_its_original(mark):
    assert original_of(f"a.events{mark}.jsonl", ".events.jsonl") == "a.events.jsonl"
    assert original_of(f"events{mark}.frames", "events.frames") == "events.frames"
    assert original_of(f"a.turns{mark}.jsonl", ".events.jsonl") is None


@pytest.mark.parametrize(
    ("name", "rows"),
    [("x.events.jsonl", V0_LOG), ("x.jsonl", [{"role": "assistant", "content": None, "tool_calls": [NESTED]}])],
)
def test_nested_calls_keep_their_arguments(home, name, rows):
    put(home, f"sessions/{name}", rows)
    put(home, "sessions/x.meta.json", {"summary": "Invoices", "workspace": "/srv/shop"})
    shown = home.run("sessions", "show", "x", "--json").json
    assert shown["messages"][-2]["tool_calls"] == [{"id": "c1", **NESTED["function"]}]
    assert shown["messages"][-1]["name"] == "read_file"
    assert (shown["session"]["title"], shown["session"]["workspace"]) == ("Invoices", "/srv/shop")


def test_the_map_of_titles_names_live_and_trashed_transcripts_and_is_searched(home):
    put(home, "sessions/.trash/live.jsonl/live.jsonl", WALNUT)
    put(home, "sessions/.titles.json", {"live.jsonl": "Quarter close"})
    assert sorted(matches(home, "quarter")) == [("live", "title"), ("live@trash", "title")]


def test_the_error_of_a_failed_turn_is_searched(home):
    failure = {"failureDiagnostic": {"kind": "request", "status": 429}}
    home.add_store("s", [{"role": "tool", "id": "m", "local_only": True, "interrupted_turn": failure}])
    assert matches(home, "429") == [("s", "tool")]


@pytest.mark.parametrize("first", [1, 3])
def test_records_of_a_newer_app_count_towards_the_index(home, first):
    one, two, three = chat("one", "two", "three")
    rows = [record([one], first), record([two], 4, message_index=1), record([three], message_index=2)]
    log = put(home, "sessions/live.events.jsonl", rows)
    assert {rule for rule, _ in findings(home, log)} == {"schema/unknown-value"}
    assert len(home.run("sessions", "show", "live", "--json").json["messages"]) == 3


def test_a_real_sub_agent_has_its_task_and_a_deleted_session_its_cache(shared, tmp_path):
    shutil.copytree(next((shared / "samples/with-caches").rglob("config.toml")).parent, tmp_path / "real")
    home = ReasonixHome(tmp_path / "real")
    (agent,) = (it for name, it in listed(home).items() if name.startswith("sa_"))
    assert agent["title"] == "Work out the hydration of the dough in rye.txt."
    (parent,) = (it for name, it in listed(home).items() if name in agent["hidden_reason"])
    before = home.run("sessions", "show", parent["id"], "--json").json["messages"]
    shutil.rmtree(parent["path"])
    shown = home.run("sessions", "show", parent["id"], "--json").json
    assert (shown["session"]["status"], shown["messages"]) == ("trashed", before)
    assert findings(home, shown["session"]["path"]) == [("state/unlisted-conversation", "note")]
    home.run("sessions", "rescue", parent["id"])
    assert [it["status"] for name, it in listed(home).items() if name.startswith("rescued-")] == ["active"]
