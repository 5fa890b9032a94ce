"""What `doctor --fix` does to a CodeLark home."""

import codecs

import pytest

from tests.support.codelark import APP_SECRET, SESSIONS, CodeLarkHome
from tests.support.harness import UNSAFE_FIX, holds, prove_repair
from tests.support.homes import jsonl

LOG = "data/messages/s1.jsonl"
ROW = jsonl({"role": "user", "content": "again"})
NULLS = {"latestVersion": None, "ignoredUntilVersion": None, "lastCheckedDate": None}
NO_AGENT = "link/missing-active-runtime"


@pytest.fixture
def home(tmp_path):
    return CodeLarkHome(tmp_path / "codelark")


@pytest.mark.posix("file modes")
def test_every_file_with_secrets_is_closed(home):
    names = [
        *("config.json", "config.env", "config.json.migrated-v1", "config.env.migrated-v1.2"),
        *("backups/config-migrations/v1/config.env", "backups/config-migrations/v2/config.toml"),
        *("runtime/lark-cli-source/config.json", "runtime/lark-cli/lark-channel/config.json"),
    ]
    paths = {str(home.write(name, {"appSecret": APP_SECRET}, 0o644)) for name in names}
    (home.path / "config.toml").chmod(0o640)
    result = prove_repair(home, "security/open-mode")
    assert {change["path"] for change in result.json["changes"]} == {*paths, str(home.path / "config.toml")}


@pytest.mark.parametrize("name", ["config.toml", SESSIONS, LOG])
def test_a_bom_is_removed(home, name):
    clean = (home.path / name).read_bytes()
    path = home.write(name, codecs.BOM_UTF8 + clean)
    assert APP_SECRET not in home.run("doctor", "--fix", "--dry-run").stdout
    prove_repair(home, "syntax/bom", check=holds(path, clean))


@pytest.mark.parametrize(
    ("rule", "damaged", "kept"),
    [
        ("syntax/torn-tail", b'{"role":"us', b""),
        ("syntax/bad-line", b"\0\0\0\n" + ROW, ROW),
        ("syntax/glued-records", b'{"role":"user","content":"hal' + ROW, ROW),
        ("syntax/torn-tail", b'{"role":"user","meta":{"role":"a","content":"b"},"con', b""),
        ("syntax/no-final-newline", ROW.strip(), ROW),
    ],
)
def test_a_torn_log_keeps_every_whole_message(home, rule, damaged, kept):
    path = home.write(LOG, ROW + damaged)
    assert home.doctor().finding(rule)["severity"] == "warning"
    prove_repair(home, rule, check=holds(path, ROW + kept))


@pytest.mark.parametrize("content", [b'{"latest', b"", b"\0\0", b"{}", b"[1]", codecs.BOM_UTF8 + b"{"])
def test_a_corrupt_version_check_is_reset(home, content):
    def check():
        assert home.read("version-check.json") == NULLS

    home.write("version-check.json", content, 0o600)
    assert home.doctor().exit_code == 0
    prove_repair(home, "state/lost-version-check", check=check)


def test_one_bad_field_does_not_cost_the_ignored_version(home):
    home.write("version-check.json", {**NULLS, "latestVersion": 1, "ignoredUntilVersion": "2.0.0"})
    assert home.doctor("--fix", "--unsafe").json["changes"] == []


def lose_agent(home, settings, key="s1"):
    runtime = {"claude": {"sessionId": "c-1"}}
    home.write(SESSIONS, {**home.read(SESSIONS), key: {"id": key, "name": "发布", "runtime": runtime}})
    if settings is not None:
        home.write(f"config/sessions/{key}.toml", settings)


def test_the_agent_is_restored_from_the_sessions_settings(home):
    def check():
        for session in home.read(SESSIONS).values():
            assert session["runtime"] == {"claude": {"sessionId": "c-1"}, "activeRuntime": "claude"}

    for key in ("s1", "s~2"):
        lose_agent(home, "[runtime]\nagent = 'claude'\n", key)
    prove_repair(home, NO_AGENT, check=check)


def test_without_settings_restoring_the_agent_is_unsafe(home):
    lose_agent(home, None)
    prove_repair(home, NO_AGENT, UNSAFE_FIX)


@pytest.mark.parametrize("settings", ["[runtime", "runtime.agent = 'kimi'"])
def test_the_agent_is_not_restored_against_its_settings(home, settings):
    lose_agent(home, settings)
    assert home.doctor().finding(NO_AGENT)["fix"] is None
