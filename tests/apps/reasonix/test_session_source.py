import json
import os

import pytest

from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.sessions.source import SESSION_SOURCE
from tests.support.homes import jsonl
from tests.support.reasonix import (
    CODEC,
    LEDGER,
    REGISTRY,
    ReasonixHome,
    chat,
    commit_frames,
    compact,
    dag_chain,
    dag_entry,
    one_commit_each,
    said,
    sha,
)


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "reasonix")


def listed(home, *args):
    return {it["id"]: it for it in home.run("sessions", "ls", "--all", "--json", *args).json["sessions"]}


def column(home, key, *args):
    return {name: session[key] for name, session in listed(home, *args).items()}


def contents(home, *args):
    return [it.get("content") for it in home.run("sessions", "show", *args, "--json").json["messages"]]


def host_message(root):
    text = f'<session-context version="1">\nCurrent workspace: {json.dumps(str(root))}\n</session-context>'
    return {"role": "user", "id": "host", "origin": "host", "content": text}


def test_every_generation_is_listed_shown_searched_and_exported(home, tmp_path):
    talk = chat("Where is the a<b 鍵?", "Here.")
    home.add_v5("five", talk)
    home.add_store("four", talk, project=tmp_path / "shop")
    home.add_v3("three", talk)
    home.add_transcript("two", log=[dag_entry("log"), *dag_chain(talk)])
    home.add_transcript("one", log=[{"schema_version": 1, "type": "replace", "messages": talk}])
    home.add_transcript("bare", talk)
    formats = {"five": "v5", "four": "v4", "three": "v3.1", "two": "schema-2", "one": "schema-1", "bare": "jsonl"}
    assert column(home, "format") == formats
    for name, session in listed(home).items():
        assert (session["title"], session["status"], session["details"]["turns"]) == (talk[0]["content"], "active", 1)
        assert home.run("sessions", "show", name, "--json").json["messages"] == talk
    assert all(name in home.run("sessions", "search", "a<b 鍵").stdout for name in formats)
    assert home.run("sessions", "export", "--all", "-o", f"{tmp_path}/out/").exit_code == 0
    assert sum("Here." in path.read_text("utf-8") for path in (tmp_path / "out").iterdir()) == len(formats)


def test_titles_and_models(home):
    wrapped = {"role": "user", "id": "u", "content": "<response-language>en</response-language>\nFix it"}
    home.add_store("typed", [host_message("/x"), wrapped])
    home.add_transcript("no-origin", [{"role": "user", "content": host_message("/x")["content"]}, *chat("Mine")])
    home.add_store("set", commits=[[("session/title", {"title": "Set"}), ("session/config", {"modelRef": "p/m"})]])
    home.add_transcript("meta", chat("x"), meta={"custom_title": "Named", "model": "p/old"})
    home.add_store("long", chat("word " * 14 + "sk-" + "a" * 40))
    home.add_v5("shown", chat("x"))
    home.write(REGISTRY, home.read(REGISTRY) | {"presentation": {"shown": {"title": "Sidebar"}}})
    titles = {"typed": "Fix it", "no-origin": "Mine", "set": "Set", "meta": "Named", "shown": "Sidebar"}
    assert column(home, "title") == titles | {"long": "word " * 13 + "word…"}
    assert {name: it for name, it in column(home, "model").items() if it} == {"set": "p/m", "meta": "p/old"}


def test_the_registry_decides_the_status_of_a_v5_session(home):
    for name in ("active", "archived", "deleted"):
        home.add_v5(name, chat("x"))
        home.register(name, lifecycle=name)
    home.add_v5("unlisted", chat("x"), register=False)
    (home.add_v5("headless", chat("x")) / "header.json").unlink()
    same = {"active": "active", "archived": "archived"}
    assert column(home, "status") == same | {"deleted": "trashed", "unlisted": "hidden", "headless": "damaged"}
    home.write(REGISTRY, "{")
    assert column(home, "hidden_reason")["active"] == "the registry cannot be used"


@pytest.mark.parametrize("proof", ["mapping", "receipt"])
def test_an_imported_source_is_hidden_until_it_changes_or_its_import_is_lost(home, proof):
    source, target = home.add_store("s1", chat("a")), home.add_v5("s1", chat("a", "continued"))
    if proof == "mapping":
        key = keys.mapping_key(source)
        row = {"sourceKey": key, "sessionId": "s1", "fingerprint": keys.fingerprint(source.iterdir())}
        home.write(REGISTRY, home.read(REGISTRY) | {"sourceMappings": {key: row}})
    else:
        digest = sha(compact({"role": "user", "content": "a"}) + b"\n")
        record = {"status": "completed", "targetSessionId": "s1", "contentDigest": digest}
        home.write(LEDGER, {"version": 1, "records": {keys.store_key(source): record}})
    assert column(home, "status") == {"s1": "active", "s1@sessions-v4": "hidden"}
    assert listed(home)["s1@sessions-v4"]["details"]["replaced_by"] == str(target)
    target.rename(home.path / "elsewhere")
    assert column(home, "status") == {"s1": "active"}
    (home.path / "elsewhere").rename(target)
    home.add_store("s1", chat("a", "later"))
    changed = listed(home)["s1@sessions-v4"]
    assert (changed["status"], changed["details"]["changed_since_import_as"]) == ("active", "s1")


@pytest.mark.parametrize(
    ("transcript", "store", "expected"),
    [
        ("a", "ab", {"p": "active", "p@sessions": "hidden"}),
        ("ab", "a", {"p": "active", "p@sessions-v3": "hidden"}),
        ("ab", "ac", {"p": "active", "p@sessions": "active"}),
    ],
)
def test_pairs(home, transcript, store, expected):
    home.add_transcript("p", chat(*transcript))
    home.add_v3("p", chat(*store))
    assert column(home, "status") == expected


def test_a_v4_store_hides_its_transcript_unless_that_was_written_later(home):
    home.add_store("p", chat("a", "b"))
    transcript = home.add_transcript("p", chat("a", "other"))
    for moment, status in ((1, "hidden"), (2**32, "active")):
        os.utime(transcript, (moment, moment))
        assert column(home, "status")["p@sessions"] == status


def test_a_conversion_hides_its_source_but_a_fork_does_not(home):
    home.add_transcript("old", chat("a"))
    parent = home.add_store("new", chat("a", "b"), source={"path": "/moved/sessions/old.jsonl", "version": "legacy"})
    home.add_store("fork", chat("a", "b", "c"), source={"path": str(parent), "version": CODEC})
    assert column(home, "hidden_reason") == {"old": "it was converted to new", "new": None, "fork": None}
    home.add_transcript("old", chat("a", "went on here"))
    assert set(column(home, "status").values()) == {"active"}


def test_ids_are_unique(home, tmp_path):
    for project in (None, tmp_path / "a", tmp_path / "b"):
        home.add_store("s", chat("x"), project=project)
    home.add_store("s@sessions-v4", chat("its own name"))
    assert set(listed(home)) == {"s", "s@sessions-v4", "s@sessions-v4-2", "s@sessions-v4-3"}
    assert contents(home, "s@sessions-v4") == ["its own name"]


def test_heads_and_rewound_messages(home):
    other = {"role": "assistant", "id": "o", "content": "other"}
    fork = dag_entry("fork", 2, new_head="alt", name="Alt", **{"from": "m0"})
    log = [*dag_chain(chat("a", "b", "regretted")), dag_entry("rewind", 1, to="m1"), fork]
    path = home.add_transcript("t", log=[*log, *dag_chain([other], "alt", "m0", 3)])
    assert column(home, "title") == {"t": "Alt", "t#main": "a"}
    assert (contents(home, path), contents(home, "t#main")) == (["a", "other"], ["a", "b"])
    assert "rewound" in home.run("sessions", "search", "regretted").stdout


def test_search_finds_what_was_retracted_or_replaced(home):
    home.add_store("s", commits=[*one_commit_each(chat("a", "gone")), [("message/retract", {"messageIds": ["m1"]})]])
    home.add_transcript(
        "t", log=[{"schema_version": 1, "type": "replace", "messages": chat(it)} for it in ("lost", "b")]
    )
    assert (contents(home, "s"), contents(home, "t")) == (["a"], ["b"])
    assert all("rewound" in home.run("sessions", "search", word).stdout for word in ("gone", "lost"))


def test_the_model_view_follows_a_compaction(home):
    *early, late = chat("a", "b", "c")
    summary = ("model/context-replace", {"messages": [{"role": "user", "content": "summary"}]})
    home.add_store("s", commits=[*one_commit_each(early), [summary], [said(late)]])
    assert (contents(home, "s"), contents(home, "s", "--view", "model")) == (["a", "b", "c"], ["summary", "c"])


def test_a_gap_is_shown_where_it_lies(home):
    first, second, third = commit_frames(one_commit_each(chat("before", "lost", "after")))
    home.write(home.add_store("s") / "events.frames", first + b"X" + second[1:] + third)
    home.write(home.add_transcript("t"), jsonl(*chat("before"), b"{broken\n", {"role": "user", "content": "after"}))
    assert column(home, "status") == {"s": "damaged", "t": "damaged"}
    for name, key, place in (("s", "offset", len(first)), ("t", "line", 2)):
        text = home.run("sessions", "show", name).stdout
        assert text.rindex("before") < text.index("!! Gap") < text.rindex("after")
        assert home.run("sessions", "show", name, "--json").json["skipped"][0][key] == place


def test_loose_folders_and_logs(home, cli, tmp_path_factory):
    loose = tmp_path_factory.mktemp("loose")
    folder = home.add_store("s", chat("stored")).rename(loose / "s")
    bare = home.add_transcript("t", chat("bare")).rename(loose / "t.jsonl")
    log = home.write(loose / "d.events.jsonl", jsonl(*dag_chain(chat("logged"))))
    for path, text in ((folder, "stored"), (folder / "events.frames", "stored"), (bare, "bare"), (log, "logged")):
        assert cli("sessions", "show", path, "--json").json["messages"][0]["content"] == text


@pytest.mark.parametrize("evidence", ["option", "projects", "tabs", "header", "meta", "message", "wrong"])
def test_a_projects_root(home, tmp_path, evidence):
    root = tmp_path / "my-shop"
    named = root if evidence == "message" else tmp_path / "other"
    home.add_store("s", [host_message(named)], project=root)
    if evidence == "projects":
        home.write("desktop-projects.json", {"projects": [{"root": str(root)}]})
    elif evidence == "tabs":
        home.write("desktop-tabs.json", {"tabs": [{"scope": "project", "workspaceRoot": str(root)}]})
    elif evidence == "header":
        home.add_v5("five", project=root, register=False)
    elif evidence == "meta":
        home.add_transcript("t", meta={"workspace_root": str(root)}, project=root)
    option = ["--project", root] * (evidence == "option")
    name = home.base(root).name if evidence == "wrong" else str(root)
    assert column(home, "workspace", *option)["s"] == name
    (row,) = home.run("workspaces", "ls", "--json", *option).json["workspaces"]
    assert (row["name"], row["path"]) == (name, None if evidence == "wrong" else name)


def test_a_project_that_matches_no_folder_is_named(home, tmp_path):
    home.add_store("s", chat("x"), project=tmp_path / "shop")
    result = home.run("sessions", "ls", "--project", tmp_path / "shop", "--project", tmp_path / "typo")
    assert result.stderr.count("matches no folder") == 1
    assert "typo" in result.stderr


def test_a_limit_stops_the_reading_and_passes_over_hidden_sessions(home, monkeypatch):
    for name in "abcdefgh":
        home.add_v5(name, chat(name), register=name not in "bh")
    read, describe = [], SESSION_SOURCE.describe
    monkeypatch.setattr(SESSION_SOURCE, "describe", lambda where, it: read.append(it.id) or describe(where, it))
    document = home.run("sessions", "ls", "--sort", "id", "--limit", "2", "--json").json
    assert [it["id"] for it in document["sessions"]] == ["a", "c"]
    assert (document["left_out"], document["unread"], sorted(read)) == ({"hidden": 1}, 5, list("abcd"))
    document = home.run("sessions", "ls", "--sort", "id", "--reverse", "--limit", "7", "--json").json
    assert ([it["id"] for it in document["sessions"]], document["unread"]) == (list("gfedca"), 0)


def test_an_event_log_without_its_transcript_is_listed_and_searched(home):
    path = home.add_transcript("s", log=list(dag_chain(chat("only here"))))
    path.unlink()
    home.write("sessions/foreign.events.jsonl", '{"kind":"other"}\n')
    (session,) = home.run("sessions", "ls", "--all", "--json").json["sessions"]
    assert (session["id"], session["status"], session["workspace"]) == ("s", "hidden", "global")
    assert "an empty s.jsonl" in session["hidden_reason"]
    assert len(home.run("sessions", "search", "only here", "--json").json["matches"]) == 1
    assert home.run("sessions", "rescue", "s", "--json").json["rescued"]["messages"] == 1
    path.touch()
    assert home.run("sessions", "show", "s", "--json").json["session"]["status"] == "active"
