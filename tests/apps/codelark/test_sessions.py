import shutil

import pytest

from tests.support.codelark import APP_SECRET, CHATS, SESSIONS, CodeLarkHome, chat_record
from tests.support.homes import jsonl, snapshot

LOG = "data/messages/s1.jsonl"
CHAT = {"channel": "feishu-default", "chat": "oc_c1"}


@pytest.fixture
def home(tmp_path):
    return CodeLarkHome(tmp_path / "codelark")


def listed(home):
    return {it["id"]: it for it in home.run("sessions", "ls", "--all", "--json").json["sessions"]}


def shown(home, name="s1"):
    return home.run("sessions", "show", name, "--json").json


def said(text, role="user"):
    return {"role": role, "content": text}


def test_a_session_is_listed_with_its_agent_thread_and_chats(home):
    before = snapshot(home.path)
    session = listed(home)["s1"]
    assert (session["title"], session["status"], session["path"]) == ("release notes", "active", str(home.path / LOG))
    assert session["details"] == {
        "agent": "codex",
        "mode": None,
        "thread_id": "t1",
        "chats": [CHAT],
        "remembered_by": [],
        "error": None,
    }
    assert snapshot(home.path) == before


@pytest.mark.parametrize("command", [["show"], ["export"], ["export", "--format", "html"]])
def test_details_are_printed(home, command):
    text = home.run("sessions", *command, "s1").stdout.replace("\\", "")
    assert all(words in text for words in ("Agent", "codex", "Thread id", "t1", "chat oc_c1"))
    assert "Remembered" not in text


def test_settings_win_over_the_record_and_give_the_workspace(home, tmp_path):
    runtime = {"claude": {"sessionId": "u2", "model": "old", "cwd": "/old"}}
    home.write(SESSIONS, {"s2": {"id": "s2", "runtime": runtime}})
    home.write(CHATS, {"c1": chat_record("c1", "s1", runtimeBridgeSessionIds={"claude": "s2"})})
    assert [listed(home)["s2"][key] for key in ("model", "workspace")] == ["old", "/old"]
    home.write("config/sessions/s2.toml", f"session.workspace = '{tmp_path}'\nruntime.claude.model = 'new'\n")
    session = listed(home)["s2"]
    assert (session["model"], session["workspace"]) == ("new", str(tmp_path))
    assert session["details"] == {
        "agent": "claude",
        "mode": None,
        "thread_id": "u2",
        "chats": [],
        "remembered_by": [CHAT],
        "error": None,
    }
    workspace = home.run("workspaces", "ls", "--json").json["workspaces"][0]
    assert (workspace["path"], workspace["exists"], workspace["sessions"]) == (str(tmp_path), True, 1)
    assert workspace["bytes"] == 0  # It has no messages, and sessions.json is not its own.


def test_the_fields_and_bindings_of_older_releases_are_read(home):
    old = {"sdk_session_id": "late", "desktop_thread_id": "early", "model": "m", "working_directory": "/w"}
    home.write(SESSIONS, {"s1": {"id": "s1", **old}})
    (home.path / CHATS).unlink()
    bindings = {"a": chat_record("c1", "s1", active=True, chatDisplayName="Team"), "b": chat_record("c2", "s1")}
    home.write("data/bindings.json", bindings)
    session = listed(home)["s1"]
    assert (session["title"], session["model"], session["workspace"]) == ("Team", "m", "/w")
    assert (session["details"]["thread_id"], session["details"]["chats"]) == ("early", [CHAT])


def test_history_is_the_array_and_then_the_lines(home, cli):
    array = home.write("data/messages/s1.json", [said("最早 " + APP_SECRET)])
    assert [it["content"] for it in shown(home)["messages"]] == ["最早 [masked]", "hello", "hi"]
    for text, index in (("最早", 0), ("HELLO", 1)):
        (match,) = home.run("sessions", "search", text, "--json").json["matches"]
        assert (match["session"], match["message_index"]) == ("s1", index)
    for path in (array, home.path / LOG):
        assert cli("sessions", "show", path, "--json").json == shown(home)


def test_damage_is_read_past_and_named(home):
    home.write("data/messages/s1.json", [7, said("kept")])
    home.write(LOG, jsonl(b'{"role":"us', said("glued"), {"other": 1}, said("last"), b'{"ro'))
    document = shown(home)
    assert [it["content"] for it in document["messages"]] == ["kept", "glued", "last"]
    assert [it["line"] for it in document["skipped"]] == [None, 1, 2, 4]
    assert listed(home)["s1"]["status"] == "damaged"


def test_hidden_sessions_and_stray_message_files_say_why(home):
    home.write(SESSIONS, {"draft": {"id": "draft", "hidden": True}})
    assert {name: (it["status"], it["hidden_reason"]) for name, it in listed(home).items()} == {
        "draft": ("hidden", "it is marked hidden in sessions.json"),
        "s1": ("hidden", "sessions.json does not list it"),
    }
    assert shown(home, "draft")["messages"] == []


@pytest.mark.parametrize("content", ['{"s1": {', "", "[]", '\ufeff{"s1": {"id": "s1"}}', '{"s1": 7}'])
def test_messages_outlive_a_corrupt_store(home, content):
    home.write(SESSIONS, content)
    document = shown(home)
    assert (document["session"]["status"], len(document["messages"])) == ("damaged", 2)
    assert "sessions.json" in document["session"]["hidden_reason"]
    assert "s1 is damaged: " in home.run("sessions", "ls").stdout


def test_an_id_never_leads_out_of_the_home(home, tmp_path):
    home.write(tmp_path / "outside.jsonl", jsonl(said("private")))
    home.write(tmp_path / "outside.toml", "runtime.codex.model = 'private'")
    home.write("config/sessions/s1.toml", "")
    names = ["../../../outside", str(tmp_path / "outside"), "a\0b"]
    home.write(SESSIONS, {name: {"id": name} for name in names})
    exported = home.run("sessions", "export", "--all", "--format", "json")
    assert "outside" in exported.stdout
    assert "private" not in exported.stdout.replace(str(tmp_path), "")


@pytest.mark.parametrize("odd", [None, 7, True, "0001-01-01T00:00:00+23:00", "~\0", [[]], {"codex": [], "x": {}}])
def test_any_type_in_any_field_is_survived(home, odd):
    keys = ("name", "runtime", "updated_at", "hidden", "model", "working_directory", "thread_id")
    home.write(SESSIONS, {"s1": dict.fromkeys(keys, odd)})
    home.write(CHATS, {"a": odd, "b": chat_record("b", "s1", chatId=odd, runtimeBridgeSessionIds=odd)})
    home.write(LOG, jsonl(said(odd, "tool")))
    assert shown(home)["messages"] == [said(odd, "tool")]
    assert home.run("sessions", "show", "s1").exit_code == home.run("workspaces", "ls").exit_code == 0


def test_the_healthy_sample(shared, tmp_path, cli):
    copy = shutil.copytree(shared / "samples/codelark/healthy", tmp_path / "copy")
    sessions = cli("sessions", "ls", "--all", "--json", "--home", copy).json["sessions"]
    assert sorted((it["details"]["agent"], it["status"]) for it in sessions) == [
        ("claude", "active"),
        ("codex", "active"),
        ("codex", "hidden"),
        ("kimi", "active"),
    ]
