"""Each of CodeLark's files, as the app writes it and with one thing wrong."""

import pytest

from tests.support.codelark import CHATS, CONFIG, SESSIONS, TIME, CodeLarkHome, chat_record
from tests.support.homes import jsonl

MESSAGE = {"role": "tool", "content": "", "extra": 1}
AUDIT = {**chat_record("a", "s1"), "messageId": "", "summary": "", "direction": "inbound"}
TASK = {**chat_record("t", "s1"), "triggeredCount": 0, "times": 1, "status": "running"}
TARGET = {"id": "t", "channelType": "feishu", "bridgeSessionId": "s1", "createdAt": TIME, "updatedAt": TIME}
REQUEST = {"permissionRequestId": "p", "chatId": "c", "messageId": "m", "resolved": True, "suggestions": "[]"}
VERSIONS = {"latestVersion": "1.2.3-rc.1+b", "ignoredUntilVersion": None, "lastCheckedDate": "2026-13-45"}
RECOVERY = {
    "schemaVersion": 1,
    "recoveryKey": "k",
    "migratedAt": TIME,
    "retiredChannelDefaultTargets": [{}],
    "removedDuplicateBindings": [{"binding": {}, "keptBindingId": "c1", "reason": "auto_create_prebound"}],
}
CURSOR = {"activeRuntime": "cursor", "cursor": {"provider": "desktop"}}

RECORDS = [
    ("version-check.json", lambda it: it, VERSIONS, "latestVersion", "1.2.3\n"),
    (SESSIONS, lambda it: {"s1": it}, {"id": "s1", "new": 1}, "queued_count", True),
    (SESSIONS, lambda it: {"s1": it}, {"id": "s1"}, "runtime", CURSOR),
    (CHATS, lambda it: {"c1": it}, chat_record("c1", "s1"), "typo", 1),
    ("data/messages/s1.json", lambda it: [it], MESSAGE, "content", None),
    ("data/messages/s1.jsonl", jsonl, MESSAGE, "role", 1),
    ("data/permissions.json", lambda it: {"p": it}, REQUEST, "suggestions", []),
    ("data/offsets.json", lambda it: it, {"a": "0"}, "b", 0),
    ("data/dedup.json", lambda it: it, {"a": -1.5}, "b", "1"),
    ("data/audit.jsonl", jsonl, AUDIT, "direction", "sideways"),
    ("data/audit.json", lambda it: [it], AUDIT, "chatId", ""),
    ("data/channel-routing-recovery.jsonl", jsonl, RECOVERY, "schemaVersion", 2),
    ("data/auto-tasks.json", lambda it: {"t": it}, TASK, "intervalSeconds", 0),
    ("data/channel-default-targets.json", lambda it: {"feishu": it}, TARGET, "typo", 1),
]


@pytest.fixture
def home(tmp_path):
    return CodeLarkHome(tmp_path / "codelark")


@pytest.mark.parametrize(("path", "wrap", "record", "key", "wrong"), RECORDS)
def test_a_wrong_value_is_a_warning(home, path, wrap, record, key, wrong):
    home.write(path, wrap(record))
    assert home.doctor("--fail-on", "warning").exit_code == 0
    home.write(path, wrap({**record, key: wrong}))
    (finding,) = home.doctor("--select", "schema").json["findings"]
    assert finding["severity"] == "warning"
    assert key in finding["pointer"].split("/")


@pytest.mark.parametrize("text", ["", CONFIG + "customer_service_chats = ['oc_1']", "runtime.codex.provider = ''"])
@pytest.mark.parametrize("path", ["config.toml", "config/sessions/s1.toml", "config/channels/feishu-default.toml"])
def test_valid_settings(home, path, text):
    home.write(path, text, mode=0o600)
    assert home.doctor().rules == set()


@pytest.mark.parametrize(
    ("text", "severity", "pointer", "line"),
    [
        ("schema_version = 3", "error", "/schema_version", 1),
        ("\nsession = 1", "error", "/session", 2),
        ("[session]\nworkspace = '''\n[x]\n'''\ntmux_capture_lines = 0", "error", "/session/tmux_capture_lines", 5),
        ("[runtime]\r\n\r\nkimi.thinking_mode = 'maybe'\r\n", "error", "/runtime/kimi/thinking_mode", 3),
        ("[runtime.claude]\npermission_mode = 'plan'", "warning", "/runtime/claude/permission_mode", 2),
        ("[[channels]]\nid = 'a'\n[[channels]]\nalias = 'b'", "error", "/channels/1/id", 3),
        (CONFIG + "[[channels]]\nid = 'b'\n[channels.config]\ntypo = 1", "warning", "/channels/1/config/typo", 14),
        ("\nchannels = [\n{id = 'a', enabled = 1}]", "error", "/channels/0/enabled", 2),
        ("[session]\ntmux_capture_lines = nan", "error", "/session/tmux_capture_lines", 2),
    ],
)
def test_a_wrong_setting_stops_the_app_and_an_unknown_one_does_not(home, text, severity, pointer, line):
    home.write("config.toml", text)
    (finding,) = home.doctor().json["findings"]
    assert (finding["severity"], finding["pointer"], finding["line"]) == (severity, pointer, line)


def test_a_wrong_setting_has_its_column(home):
    home.write("config.toml", "[bridge]\n  ui_allow_lan = 'yes'")
    assert "line 2, column 3" in home.run("doctor").stdout
