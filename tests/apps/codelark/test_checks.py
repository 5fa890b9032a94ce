"""CodeLark's own rules, and how its home is told from Reasonix's."""

import os
import shutil

import pytest

from tests.support.codelark import APP_SECRET, CHATS, CONFIG, SESSIONS, CodeLarkHome, chat_record
from tests.support.homes import Home, jsonl

ODD_VALUES = (None, True, 7, "", "text", [], [{}], {}, {"a": []})


@pytest.fixture
def home(tmp_path):
    return CodeLarkHome(tmp_path / "codelark")


def found(home):
    return sorted((it["rule"], it["severity"]) for it in home.doctor().json["findings"])


def with_session(home, **fields):
    home.write(SESSIONS, {**home.read(SESSIONS), "s2": {"id": "s2", **fields}})


def with_chat(home, session, **fields):
    home.write(CHATS, {**home.read(CHATS), "c2": chat_record("c2", session, **fields)})


def test_a_healthy_home_has_no_finding(home):
    with_session(home, parent_session_id="gone", codexThreadId="t", runtime={"activeRuntime": "zcode", "zcode": {}})
    with_chat(home, "s2", channelType="feishu")
    home.write("data/messages/gone.json", [{"role": "user", "content": "orphan"}])
    home.write("data/every-tasks.json", "not ours to judge")
    assert found(home) == []
    assert "2 sessions, 2 chats" in home.run("doctor").stdout


@pytest.mark.parametrize("field", ["sdk_session_id", "threadOrigin", "working_directory", "tmux_echo_input"])
def test_a_retired_session_field_names_the_migration(home, field):
    with_session(home, **{field: None})
    (finding,) = home.doctor().json["findings"]
    assert (finding["rule"], finding["pointer"]) == ("legacy/retired-field", f"/s2/{field}")
    assert "celestea migrate codelark" in finding["hint"]


def test_a_retired_chat_field_is_not_also_an_unknown_key(home):
    with_session(home)
    with_chat(home, "s2", codexThreadId="t", active=True)
    assert found(home) == [("legacy/retired-field", "warning")]


@pytest.mark.parametrize(
    ("path", "content", "rule", "severity"),
    [
        ("data/bindings.json", {}, "legacy/bindings", "warning"),
        ("data/ui-session-meta.json", {"session:s1": {"name": "x"}}, "legacy/ui-names", "warning"),
        ("data/channel-default-targets.json", {}, "legacy/default-targets", "note"),
        ("data/channel-default-targets.json", {"feishu": {"target": "x"}}, "legacy/default-targets", "warning"),
        ("config.json", {"schemaVersion": 1}, "legacy/config-v1", "note"),
        (SESSIONS, {"s1": {}}, "legacy/session-without-id", "warning"),
        (SESSIONS, {"s1": {"id": " "}}, "legacy/session-without-id", "warning"),
        (SESSIONS, {"s1": {"id": "other"}}, "link/misfiled-record", "warning"),
        (CHATS, {"key": chat_record("c1", "s1")}, "link/misfiled-record", "warning"),
        ("config/sessions/s1.toml", "[runtime.codex]\nprovider = 'pty'", "schema/retired-provider", "warning"),
    ],
)
def test_one_fault_gives_one_finding(home, path, content, rule, severity):
    home.write(path, content, 0o600)
    assert found(home) == [(rule, severity)]


def test_version_1_settings_need_migrating_without_a_config_toml(home):
    (home.path / "config.toml").unlink()
    home.write("config.env", "CODELARK_RUNTIME=codex\n", 0o600)
    assert found(home) == [("legacy/config-v1", "warning")]


def test_a_permission_is_filed_under_its_request_id(home):
    request = {"permissionRequestId": "p1", "chatId": "c", "messageId": "m", "resolved": False, "suggestions": ""}
    home.write("data/permissions.json", {"p1": {**request, "sessionId": "gone"}, "p2": request})
    assert [it["pointer"] for it in home.doctor().json["findings"]] == ["/p2/permissionRequestId"]


@pytest.mark.parametrize(
    ("runtime", "expected"),
    [
        ({}, []),
        ({"activeRuntime": "kimi", "general": {}}, []),
        ({"activeRuntime": "claude", "codex": {}}, [("legacy/mixed-runtime", "warning")]),
        ({"codex": {"threadId": "t"}, "kimi": {"sessionId": "k"}}, [("legacy/mixed-runtime", "warning")]),
        ({"claude": {"sessionId": "c"}}, [("link/missing-active-runtime", "error")]),
        ({"claude": {}}, [("link/missing-active-runtime", "warning")]),
        ({"activeRuntime": "future", "claude": {}}, [("schema/unknown-value", "warning")]),
    ],
)
def test_a_session_has_one_agent(home, runtime, expected):
    with_session(home, runtime=runtime)
    assert found(home) == expected


@pytest.mark.parametrize(
    ("session", "fields", "rule", "severity"),
    [
        ("gone", {"runtimeBridgeSessionIds": {"codex": "gone"}}, "link/dangling-bridge-session", "warning"),
        ("s2", {"runtimeBridgeSessionIds": {"kimi": "gone"}}, "link/dangling-bridge-session", "note"),
        ("s1", {}, "link/shared-bridge-session", "warning"),
        ("s2", {"chatId": "oc_c1"}, "link/duplicate-chat", "warning"),
        ("s2", {"channelType": "removed"}, "link/unknown-channel", "note"),
    ],
)
def test_the_links_of_a_chat(home, session, fields, rule, severity):
    with_session(home)
    with_chat(home, session, **fields)
    assert found(home) == [(rule, severity)]


def test_without_sessions_one_error_stands_for_every_chat(home, cli):
    (home.path / SESSIONS).unlink()
    assert found(home) == [("link/missing-session-store", "error")]
    assert cli("doctor", "--json", home.path / CHATS).rules == set()


@pytest.mark.parametrize("content", ['{"s1": {', "", "\0\0\0", "[]", "null"])
@pytest.mark.parametrize("path", [SESSIONS, CHATS, "data/offsets.json"])
def test_a_corrupt_store_is_one_error_with_no_fix(home, path, content):
    home.write(path, content)
    (finding,) = home.doctor().json["findings"]
    assert (finding["severity"], finding["fix"]) == ("error", None)
    assert "next save will erase it" in finding["message"]


def test_broken_settings_say_nothing_about_channels(home):
    home.write(CHATS, {"c1": chat_record("c1", "s1", channelType="team")})
    home.write("config.toml", '[bridge]\ndefault_workspace = "C:\\Program Files"\n')
    (finding,) = home.doctor().json["findings"]
    assert (finding["rule"], finding["severity"], finding["line"]) == ("syntax/malformed", "error", 2)
    assert "single quotes" in finding["hint"]


@pytest.mark.parametrize("value", ODD_VALUES)
def test_any_type_in_any_field_is_checked_to_the_end(home, value):
    runtimes = (value, {"activeRuntime": value, "kimi": value}, {"claude": value, "codex": value})
    home.write(SESSIONS, {"s": value} | {f"s{n}": {"id": value, "runtime": it} for n, it in enumerate(runtimes)})
    chat = dict.fromkeys(("id", "channelType", "chatId", "bridgeSessionId", "runtimeBridgeSessionIds"), value)
    home.write(CHATS, {"a": chat, "b": chat, "c": value})
    rules = home.doctor().rules
    assert "schema/invalid" in rules
    assert "state/not-checked" not in rules


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_a_secret_in_a_message_is_found_and_not_shown(home, suffix):
    message = {"role": "user", "content": f"use {APP_SECRET}"}
    home.write(f"data/messages/s1.{suffix}", [message] if suffix == "json" else jsonl(message))
    result = home.doctor()
    assert result.rules == {"security/key-in-log"}
    assert APP_SECRET not in result.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_with_its_version_marks_a_home(tmp_path, cli, encoding):
    home = Home(tmp_path / "only")
    config = home.write("config.toml", f"# [mine]\n\n{CONFIG}".replace("\n", "\r\n").encode(encoding), 0o600)
    assert [root["app"] for root in home.doctor().json["roots"]] == ["codelark"]
    if os.name == "posix":
        config.chmod(0o644)
        assert cli("doctor", "--json", config).finding("security/open-mode")["app"] == "codelark"


def test_a_config_of_reasonix_is_never_judged_as_codelarks(machine, cli):
    home = Home(machine / "user" / (".reasonix" if os.name == "posix" else "AppData/Roaming/reasonix"))
    config = home.write("config.toml", "# schema_version = 2\nlanguage = 'en'\n[plugin]\nschema_version = 2\n")
    assert home.doctor().exit_code == 3
    assert "choose with --as" in cli("doctor", config).stderr
    (home.path / "sessions-v4").mkdir()
    assert [root["app"] for root in home.doctor().json["roots"]] == ["reasonix"]
    CodeLarkHome(machine / "user" / ".codelark")
    report = cli("doctor", "--json").json
    assert ({root["app"] for root in report["roots"]}, report["findings"]) == ({"reasonix", "codelark"}, [])


def sample(shared, tmp_path, name, config):
    home = Home(shutil.copytree(shared / "samples/codelark" / name, tmp_path / name))
    (home.path / config).chmod(0o600)
    return home


def test_the_healthy_sample_is_healthy(shared, tmp_path):
    assert sample(shared, tmp_path, "healthy", "config.toml").doctor("--fail-on", "warning").exit_code == 0


def test_the_legacy_sample_only_needs_migrating(shared, tmp_path):
    findings = sample(shared, tmp_path, "legacy", "config.json").doctor().json["findings"]
    assert {it["rule"].partition("/")[0] for it in findings} == {"legacy"}
    assert all("celestea migrate codelark" in it["hint"] for it in findings)
