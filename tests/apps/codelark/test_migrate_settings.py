"""The sessions' TOML files, and the app's ledger."""

import pytest

from tests.support.codelark import CHATS, SESSIONS, chat_record
from tests.support.codelark_migration import BACKUPS, LEDGER, OldHome
from tests.support.homes import as_kept

S1 = "config/sessions/s1.toml"


@pytest.fixture
def home(tmp_path):
    home = OldHome(tmp_path / "lark")
    home.age()
    return home


def set_channels(home, **mentions):
    entry = '[[channels]]\nid = "{}"\nprovider = "feishu"\nconfig.require_mention = {}\n'
    home.write("config.toml", "".join(entry.format(name, str(it).lower()) for name, it in mentions.items()))


def mentions_of(home, *kinds):
    """What becomes of one session for each of these channel types."""
    keys = [f"s{number}" for number in range(len(kinds))]
    home.sessions(**{key: {} for key in keys})
    home.store(CHATS, *(chat_record(key, key, channelType=kind) for key, kind in zip(keys, kinds, strict=True)))
    home.migrate()
    return [
        home.settings(key)["session"]["require_mention"] if home.has(f"config/sessions/{key}.toml") else None
        for key in keys
    ]


def test_settings_move_but_the_agent_stays(home):
    claude = {"sessionId": "c", "model": " m ", "permissionMode": "plan", "reasoningEffort": "odd"}
    general = {"captureLines": 40.0, "autoEnter": False}
    home.sessions(s1={"runtime": {"activeRuntime": "claude", "claude": claude, "general": general}})
    original = (home.path / SESSIONS).read_bytes()
    assert "runtime.claude.permissionMode 'plan'" in home.migrate()
    left = {"activeRuntime": "claude", "claude": {"sessionId": "c", "reasoningEffort": "odd"}}
    assert home.read(SESSIONS)["s1"]["runtime"] == left
    assert home.settings("s1") == {
        "runtime": {"agent": "claude", "claude": {"model": "m"}},
        "session": {"tmux_capture_lines": 40, "tmux_auto_enter": False},
    }
    assert (home.path / BACKUPS / "v1" / SESSIONS).read_bytes() == original
    assert (home.mode(S1), home.mode(LEDGER)) == (as_kept(0o600), as_kept(0o600))
    entries = [(it["id"], it["fromVersion"], it["toVersion"]) for it in home.read(LEDGER)["applied"]]
    assert entries == [("v1", 1, 2), ("v2", 2, 2)]


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
@pytest.mark.parametrize(
    "text",
    [
        '# mine\nlater = 1\n[runtime.codex]\nmodel = "old" # why\n',
        '# mine\nlater = 1\nruntime.codex.model = "old" # why\nsession.x = 1\n',
        '# mine\nlater = 1\nruntime = { codex = { model = "old" } } # why',
        '# mine\nlater = 1\n[runtime.kimi]\n[session]\n[runtime.codex]\nmodel = "old" # why\n',
        '# mine\nlater = 1\nat = 07:30\nbold = "\\e\\x41"\n[runtime]\ncodex = {\n  model = "old", # why\n}\n',
    ],
)
def test_an_existing_file_keeps_its_comments_and_unknown_keys(home, text, encoding, end):
    home.write(
        SESSIONS, {"s1": {"id": "s1", "model": "new", "preferred_mode": "code", "runtime": {"activeRuntime": "codex"}}}
    )
    original = text.replace("\n", end).encode(encoding)
    path = home.write(S1, original)
    assert "runtime.codex.model 'old'" in home.migrate()
    settings, edited = home.settings("s1"), path.read_bytes().decode()
    assert (settings["runtime"]["codex"], settings["later"]) == ({"model": "new", "yolo_mode": "off"}, 1)
    assert edited.startswith(f"# mine{end}")
    assert ("# why" in edited, edited.count("\n")) == (True, edited.count(end))
    assert (home.path / BACKUPS / "v2" / S1).read_bytes() == original


def test_once_the_app_has_moved_the_settings_its_files_win(home):
    home.sessions(s1={"model": "old"})
    home.write(S1, 'runtime.codex.model = "new"')
    home.write(LEDGER, {"schemaVersion": 1, "applied": [{"id": "v1", "later": 1}]})
    assert "stay in data/sessions.json" in home.migrate()
    assert home.settings("s1")["runtime"]["codex"]["model"] == "new"
    assert (home.read(LEDGER)["applied"][0], home.applied()) == ({"id": "v1", "later": 1}, ["v1", "v2"])


@pytest.mark.parametrize("key", ["../../config", "a/b", "a\\b", "x" * 300, "nul\0", ""])
def test_an_id_never_leads_a_write_elsewhere(home, key):
    home.write(SESSIONS, {key: {"id": "s", "model": "m"}})
    home.store(CHATS, chat_record("c", key))
    config = home.toml()
    assert "not a file name" in home.migrate(status=1)
    assert (home.has("config"), home.toml()) == (False, config)
    assert home.read(SESSIONS)[key]["runtime"] == {"codex": {"model": "m"}}


def test_sessions_inherit_the_mention_once_and_an_explicit_value_stays(home):
    set_channels(home, **{"feishu-default": True})
    explicit = b"\xef\xbb\xbf[session]\r\nrequire_mention=false"
    path = home.write("config/sessions/s2.toml", explicit)
    home.sessions(s0={}, s1={}, s2={})
    home.store(CHATS, chat_record("a", "s0"), chat_record("b", "s1", channelType="feishu"), chat_record("c", "s2"))
    for _ in range(2):
        home.migrate()
        assert home.settings("s0") == home.settings("s1") == {"session": {"require_mention": True}}
        assert (path.read_bytes(), home.applied()) == (explicit, ["v2"])
        set_channels(home, **{"feishu-default": False})
        home.age()


def test_an_exact_id_beats_the_provider(home):
    set_channels(home, first=False, feishu=True)
    assert mentions_of(home, "feishu", "unknown") == [True, None]


def test_the_provider_means_the_first_custom_channel(home):
    set_channels(home, first=True, second=False)
    assert mentions_of(home, "feishu", "feishu-default") == [True, None]


def test_where_channels_disagree_a_mention_is_required(home):
    set_channels(home, lax=False, strict=True)
    other = chat_record("b", "gone", channelType="strict", runtimeBridgeSessionIds={"claude": "s1"})
    home.store(CHATS, chat_record("a", "s1", channelType="lax"), other)
    assert "disagree" in home.migrate()
    assert home.settings("s1") == {"session": {"require_mention": True}}


@pytest.mark.parametrize("ledger", ["{", [], {"schemaVersion": 1, "applied": 3}])
def test_a_malformed_ledger_counts_as_empty(home, ledger):
    home.write(LEDGER, ledger)
    assert "malformed" in home.migrate()
    assert home.applied() == ["v2"]


@pytest.mark.parametrize(("text", "cause"), [("[session", "not valid TOML"), ("session = 3", "session is not a table")])
def test_a_broken_settings_file_stops_the_run_only_if_it_is_needed(home, text, cause):
    home.write(S1, text)
    assert cause in home.refusal()
    home.write(CHATS, {})
    home.migrate()
    assert (home.path / S1).read_text("utf-8") == text
