"""Bindings, sessions, chats, UI names and default targets."""

import pytest

from tests.support.codelark import CHATS, SESSIONS, TIME, chat_record
from tests.support.codelark_migration import AUDIT, BINDINGS, MIGRATE, RECOVERY, TARGETS, UI_NAMES, OldHome, binding
from tests.support.homes import jsonl

EARLIER = "2026-01-01T00:00:00.000Z"
TARGET = {"id": "t", "channelType": "feishu-default", "bridgeSessionId": "s1", "createdAt": TIME, "updatedAt": TIME}


@pytest.fixture
def home(tmp_path):
    return OldHome(tmp_path / "lark")


def test_a_dry_run_reports_the_chat_and_keeps_the_bindings(home):
    home.sessions(s={})
    home.store(BINDINGS, binding("b", "s"))
    assert '"chatId": "oc_b"' in home.run(*MIGRATE, "--dry-run").stdout
    assert (home.has(BINDINGS), home.read(CHATS)) == (True, {})


def test_active_bindings_become_chats_and_fill_their_sessions(home):
    home.sessions(bare={}, kimi={"runtime": {"activeRuntime": "kimi"}})
    old = {"workingDirectory": "/w", "model": "m", "mode": "yolo", "chatDisplayName": "小组"}
    home.store(
        BINDINGS,
        binding("a", "bare", chatKind="group", **old),
        binding("a0", "bare", chatId="oc_a", active=False),
        binding("off", "bare", active=False),
        binding("k", "kimi", **old),
    )
    notes = home.migrate()
    assert list(home.read(CHATS)) == ["a", "k"]
    assert home.read(CHATS)["a"] == chat_record(
        "a", "bare", chatKind="group", runtimeBridgeSessionIds={"codex": "bare"}
    )
    assert notes.count("it is not active") == 2
    assert "binding 'k': dropped mode 'yolo'" in notes
    sessions = home.read(SESSIONS)
    assert [(it["name"], "updated_at" in it) for it in sessions.values()] == [("小组", True)] * 2
    assert sessions["kimi"]["runtime"] == {"activeRuntime": "kimi", "kimi": {"model": "m"}}
    assert home.settings("bare")["runtime"] == {"codex": {"model": "m", "yolo_mode": "on"}}
    assert home.settings("bare")["session"]["workspace"] == home.settings("kimi")["session"]["workspace"] == "/w"
    assert not home.has(BINDINGS)


def test_the_latest_binding_wins_and_a_tie_goes_to_the_first(home):
    times = {"bad": "never", "old": EARLIER, "first": TIME, "second": TIME}
    home.store(BINDINGS, *(binding(name, "gone", chatId="oc", updatedAt=time) for name, time in times.items()))
    assert home.migrate().count("'first' binds that chat") == 3
    assert list(home.read(CHATS)) == ["c1", "first"]


def test_existing_chats_are_never_overwritten(home):
    chat = home.read(CHATS)["c1"]
    home.store(BINDINGS, binding("c1", "x", chatId="oc_9"), binding("b", "y", chatId="oc_c1"), binding("new", "z"))
    assert home.migrate().count("already exists") == 2
    assert (list(home.read(CHATS)), home.read(CHATS)["c1"]) == (["c1", "new"], chat)


def test_bindings_that_share_an_id_both_survive(home):
    home.write(BINDINGS, {"x": binding("b", "p"), "b": binding("b", "q", chatId="oc_2"), "junk": 3})
    assert "binding 'junk': dropped 3" in home.migrate()
    assert {key: chat["id"] for key, chat in home.read(CHATS).items()} == {"c1": "c1", "b": "b", "b-2": "b-2"}


def test_the_sessions_own_values_beat_the_bindings(home):
    home.sessions(s={"model": "own", "preferred_mode": "plan", "name": "mine"})
    home.store(BINDINGS, binding("b", "s", model="other", mode="yolo", chatDisplayName="theirs", botToken="hush"))
    notes = home.migrate()
    assert home.settings("s")["runtime"]["codex"] == {"model": "own", "yolo_mode": "off"}
    assert all(word in notes for word in ("'plan'", "'other'", "'yolo'", "'theirs'", "botToken"))
    assert "hush" not in notes


def test_only_a_codex_session_without_a_thread_takes_its_bindings(home):
    home.sessions(bare={}, own={"thread_id": "mine"}, claude={"runtime": {"activeRuntime": "claude"}})
    twin = binding("twin", "bare", codex_thread_id="t-twin", createdAt="2027-01-01T00:00:00Z")
    home.store(BINDINGS, twin, *(binding(key, key, codexThreadId=f"t-{key}") for key in ("bare", "own", "claude")))
    notes = home.migrate()
    assert [session["runtime"] for session in home.read(SESSIONS).values()] == [
        {"codex": {"threadId": "t-bare"}},
        {"codex": {"threadId": "mine"}},
        {"activeRuntime": "claude"},
    ]
    assert [f"'t-{key}'" in notes for key in ("twin", "own", "claude", "bare")] == [True, True, True, False]


def test_old_fields_leave_a_chat(home):
    home.sessions(s={})
    home.store(CHATS, chat_record("c", "s", threadId="t", active=True, later="kept"))
    assert "chat 'c': dropped active true" in home.migrate()
    assert home.read(CHATS)["c"] == chat_record("c", "s", later="kept", runtimeBridgeSessionIds={"codex": "s"})
    assert home.read(SESSIONS)["s"]["runtime"] == {"codex": {"threadId": "t"}}


@pytest.mark.parametrize(
    ("fields", "thread", "dropped"),
    [
        ({"sdk_session_id": "a", "desktop_thread_id": "b", "thread_origin": "desktop"}, "b", "sdk_session_id 'a'"),
        ({"codex_thread_id": " a ", "sdkSessionId": "b"}, "a", "sdkSessionId 'b'"),
        ({"codex_thread_id": 7, "threadId": "b", "runtime": []}, "b", "codex_thread_id 7, runtime []"),
        ({"threadId": "b", "runtime": {"codex": {"threadId": ""}}}, "", "threadId 'b'"),
        ({"threadId": "b", "runtime": {"codex": "x"}}, "b", "codex 'x'"),
    ],
)
def test_thread_ids_are_folded(home, fields, thread, dropped):
    home.write(SESSIONS, {"s1": {**fields, "model": "m", "later": [1]}, "odd": None})
    assert dropped in home.migrate()
    session = {"id": "s1", "later": [1], "runtime": {"codex": {"threadId": thread}}}
    assert home.read(SESSIONS) == {"s1": session, "odd": None}
    assert home.settings("s1")["runtime"] == {"codex": {"model": "m"}}


@pytest.mark.parametrize("agent", ["codex", "claude", "kimi", "cursor", "zcode"])
def test_a_session_keeps_only_its_own_agent(home, agent):
    parts = {name: {"cwd": name} for name in ("codex", "claude", "kimi", "cursor", "zcode")}
    home.sessions(s={"model": "m", "runtime": {"activeRuntime": agent, **parts}})
    home.store(BINDINGS, binding("b", "s"))
    assert home.migrate().count(".cwd '") == 4
    runtime = home.read(SESSIONS)["s"]["runtime"]
    assert (runtime.keys(), runtime["activeRuntime"], runtime[agent]["cwd"]) == ({"activeRuntime", agent}, agent, agent)
    assert (runtime[agent].get("model") or home.settings("s")["runtime"][agent]["model"]) == "m"
    assert home.read(CHATS)["b"]["runtimeBridgeSessionIds"] == {agent: "s"}


@pytest.mark.parametrize(
    ("settings", "beside", "survives"),
    [(True, {"codex": {"title": "t"}}, True), (False, {}, True), (False, {"codex": {"title": "t"}}, False)],
)
def test_a_claude_session_that_lost_its_agent_keeps_its_id(home, settings, beside, survives):
    home.sessions(s={"runtime": {"claude": {"sessionId": "c"}, **beside}})
    if settings:
        home.write("config/sessions/s.toml", 'runtime.agent = "claude"\n')
    notes = home.migrate()
    kept = {"activeRuntime": "claude", "claude": {"sessionId": "c"}}
    assert home.read(SESSIONS)["s"]["runtime"] == (kept if survives else beside)
    assert ("restored activeRuntime" if survives else "runtime.claude.sessionId 'c'") in notes


def test_a_session_of_an_unknown_agent_is_left_alone(home):
    session = {"model": "m", "runtime": {"activeRuntime": "next", "next": {}, "general": {"autoEnter": True}}}
    home.sessions(s=session)
    home.store(BINDINGS, binding("b", "s"))
    assert "unknown agent" in home.migrate()
    assert home.read(SESSIONS) == {"s": {"id": "s", **session}}


def test_chats_get_their_agents_slot(home):
    home.sessions(a={}, b={"runtime": {"activeRuntime": "claude"}}, k={"runtime": {"activeRuntime": "kimi"}})
    stale = {"kimi": "k", "codex": "gone"}
    odd = chat_record("d", "gone", runtimeBridgeSessionIds={"claude": "b", "other": "x"})
    home.store(
        CHATS, chat_record("a", "a"), chat_record("b", "b"), chat_record("k", "k", runtimeBridgeSessionIds=stale), odd
    )
    assert "runtimeBridgeSessionIds.other 'x'" in home.migrate()
    slots = [chat["runtimeBridgeSessionIds"] for chat in home.read(CHATS).values()]
    assert slots == [{"codex": "a"}, {"claude": "b"}, stale, {"claude": "b", "codex": "gone"}]


@pytest.mark.parametrize("log", [AUDIT, "data/audit.json"])
def test_an_auto_bound_chat_and_the_default_target_are_logged_and_removed(home, log):
    home.store(CHATS, chat_record("auto", "s1", createdAt=EARLIER), chat_record("own", "s1"))
    home.write(TARGETS, {"feishu-default": TARGET})
    summary = "Binding: action=auto_create_prebound; to=[session=s1]"
    entry = {"channelType": "feishu-default", "chatId": "oc_auto", "summary": summary}
    evidence = home.write(log, jsonl(b"[]\n", entry)[:-1] if log == AUDIT else [entry]).read_bytes()
    home.migrate()
    assert (list(home.read(CHATS)), home.has(TARGETS)) == (["own"], False)
    [line] = home.lines(RECOVERY)
    assert line["recoveryKey"] == "binding:auto:own|default:feishu-default"
    assert line["retiredChannelDefaultTargets"] == [{**TARGET, "storageKey": "feishu-default"}]
    chat = chat_record("auto", "s1", createdAt=EARLIER, runtimeBridgeSessionIds={"codex": "s1"})
    reason = "auto_create_prebound"
    assert line["removedDuplicateBindings"] == [{"binding": chat, "keptBindingId": "own", "reason": reason}]
    assert [(it["id"], it["chatId"]) for it in home.lines(AUDIT)[-2:]] == [
        ("storage-migration:retire-channel-default:feishu-default", "*"),
        ("storage-migration:repair-binding:auto", "oc_auto"),
    ]
    assert (home.path / log).read_bytes().startswith(evidence)


def test_without_evidence_the_older_chat_stays_and_nothing_is_logged_twice(home):
    logs = []
    for _ in range(2):
        home.store(CHATS, chat_record("new", "s1"), chat_record("old", "s1", createdAt=EARLIER))
        home.migrate()
        logs.append((home.lines(RECOVERY), home.lines(AUDIT)))
    assert list(home.read(CHATS)) == ["old"]
    assert logs[0] == logs[1]
    assert home.lines(RECOVERY)[0]["removedDuplicateBindings"][0]["reason"] == "duplicate_bridge_session"


def test_only_the_ui_names_of_bridge_sessions_apply(home):
    home.sessions(s={"name": "old", "runtime": {"codex": {"threadId": "t"}}}, same={"name": "n"}, bare={})
    names = {"session:s": " new ", "desktop:t": "thread", "desktop:u": "other", "session:same": "n"}
    home.write(UI_NAMES, {key: {"name": it} for key, it in names.items()} | {"session:bare": {"name": "b", "pin": 1}})
    notes = home.migrate()
    sessions = home.read(SESSIONS).values()
    assert [(it["name"], "updated_at" in it) for it in sessions] == [("new", True), ("n", False), ("b", True)]
    assert all(text in notes for text in ("name 'old'", "name 'thread'", "name 'other'", "pin 1"))
    assert not home.has(UI_NAMES)


@pytest.mark.parametrize(
    ("content", "saved"),
    [
        ('{"a": ', {"storageKey": "__unparsed__", "rawText": '{"a": '}),
        ({"c": "session:s1"}, {"storageKey": "c", "rawValue": "session:s1"}),
        ({"c": {"target": "desktop:t1"}}, {"storageKey": "c", "target": "desktop:t1"}),
    ],
)
def test_broken_targets_and_selectors_are_logged_as_they_are(home, content, saved):
    home.write(TARGETS, content)
    home.migrate()
    assert (home.lines(RECOVERY)[0]["retiredChannelDefaultTargets"], home.has(TARGETS)) == ([saved], False)


@pytest.mark.parametrize("targets", [{}, {"feishu-default": TARGET}])
def test_valid_targets_go_only_beside_other_work(home, targets):
    home.write(TARGETS, targets)
    home.assert_idle()
    home.age()
    home.migrate()
    assert (home.has(TARGETS), home.has(RECOVERY)) == (False, bool(targets))


@pytest.mark.parametrize("field", ["codepilotSessionId", "codepilot_session_id", "bridge_session_id"])
def test_a_retired_link_becomes_the_chats_session(home, field):
    home.sessions(s={})
    chat = chat_record("c", "s")
    chat[field] = chat.pop("bridgeSessionId")
    home.store(CHATS, chat)
    assert "bound to 's'" in home.migrate()
    assert home.read(CHATS)["c"] == chat_record("c", "s", runtimeBridgeSessionIds={"codex": "s"})
    assert home.doctor().rules == set()


@pytest.mark.parametrize("session", ["s1", "gone"])
def test_a_retired_link_to_a_taken_or_missing_session_is_kept_and_explained(home, session):
    chat = chat_record("old", session, createdAt=EARLIER)
    chat["bridge_session_id"] = chat.pop("bridgeSessionId")
    home.store(CHATS, chat, home.read(CHATS)["c1"])
    home.age()
    assert "left unbound" in home.migrate()
    assert (list(home.read(CHATS)), home.read(CHATS)["old"]) == (["old", "c1"], chat)
    assert "give it a `bridgeSessionId`" in home.doctor().finding("legacy/retired-field")["hint"]
