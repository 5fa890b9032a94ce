"""config.json and config.env."""

import pytest

from tests.support.codelark import APP_SECRET, CONFIG
from tests.support.codelark_migration import BACKUPS, LEDGER, MIGRATE, OldHome, v1_channel, v1_config
from tests.support.homes import as_kept


@pytest.fixture
def home(tmp_path):
    return OldHome(tmp_path / "lark")


def env(**variables):
    return "".join(f"CODELARK_{name}={value}\n" for name, value in variables.items())


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_an_env_file_alone_gives_one_channel(home, encoding, end):
    text = env(ENABLED_CHANNELS="x, feishu", FEISHU_APP_ID="first", FEISHU_DOMAIN="Lark/", HISTORY_MESSAGE_LIMIT=" 3.9")
    text += "# CODELARK_RUNTIME=kimi\n\nnoise\n export CODELARK_FEISHU_APP_ID = 'a=b'\n"
    text += f'CODELARK_FEISHU_APP_SECRET="{APP_SECRET}"'
    data = text.replace("\n", end).encode(encoding)
    home.v1(env=data)
    assert home.migrate() == ""
    [channel] = home.toml()["channels"]
    config = channel.pop("config")
    assert channel == {"id": "feishu-default", "alias": "飞书", "provider": "feishu", "enabled": True}
    assert (config["app_id"], config["app_secret"], config["site"]) == ("a=b", APP_SECRET, "lark")
    assert (config["history_message_limit"], len(config), home.toml().keys()) == (3, 11, {"schema_version", "channels"})
    for copy in ("config.env.migrated-v1", f"{BACKUPS}/v1/config.env"):
        assert ((home.path / copy).read_bytes(), home.mode(copy)) == (data, as_kept(0o600))
    assert (home.has("config.env"), home.mode("config.toml"), home.mode(f"{BACKUPS}/v2/config.toml")) == (
        False,
        as_kept(0o600),
        as_kept(0o600),
    )


def test_custom_channels_keep_their_order_and_a_later_env_file_has_no_effect(home):
    home.v1(v1_config(v1_channel("b"), v1_channel("a"), bridge={"historyMessageLimit": 20}))
    home.migrate()
    channels = home.toml()["channels"]
    assert [(it["id"], it["config"]["history_message_limit"]) for it in channels] == [("b", 20), ("a", 8)]
    home.write("config.env", env(RUNTIME="claude"))
    home.assert_idle()


def test_v1_files_beside_a_config_toml_stay(home):
    home.write("config.json", "{")
    home.age()
    home.migrate()
    assert ((home.path / "config.toml").read_text("utf-8"), (home.path / "config.json").read_text("utf-8")) == (
        CONFIG,
        "{",
    )
    assert home.applied() == ["v2"]


@pytest.mark.parametrize("blanks", ["", env(FEISHU_APP_SECRET="", UI_ACCESS_TOKEN='" "')])
def test_an_env_file_never_blanks_a_secret_or_disables_the_channel(home, blanks):
    document = v1_config(v1_channel(site="lark"), bridge={"uiAccessToken": "tok", "historyMessageLimit": 30})
    home.v1(document, env(FEISHU_APP_ID="cli_new") + blanks)
    notes = home.migrate()
    [channel] = home.toml()["channels"]
    kept = [channel["config"][name] for name in ("app_id", "app_secret", "site", "history_message_limit")]
    assert (channel["enabled"], kept) == (True, ["cli_new", APP_SECRET, "lark", 30])
    assert home.toml()["bridge"] == {"ui_access_token": "tok"}
    assert "dropped config.app_id 'cli_old'" in notes
    assert notes.count("does not replace") == (2 if blanks else 0)


@pytest.mark.parametrize(("lead", "agent"), [(-1, "kimi"), (0, "claude"), (1, "claude")])
def test_the_env_file_counts_unless_it_is_older(home, lead, agent):
    home.v1(v1_config(provider="kimi"), env(RUNTIME="claude"), lead)
    assert ("older than config.json" in home.migrate()) == (lead < 0)
    assert home.toml() == {"schema_version": 2, "runtime": {"agent": agent}}
    assert home.has("config.env.migrated-v1")


@pytest.mark.parametrize(
    ("table", "old", "new", "dropped"),
    [
        ("codex", {"model": 3, "defaultModel": ""}, {"model": ""}, "codex.model 3"),
        ("codex", {"mode": None, "defaultMode": "normal"}, {"yolo_mode": "off"}, "codex.mode null"),
        ("codex", {"mode": "plan", "defaultMode": "yolo"}, None, "codex.mode 'plan'"),
        ("codex", {"networkAccess": " YES", "skipGitRepoCheck": 1}, {"network_access": True}, "skipGitRepoCheck 1"),
        ("claude", {"idleTimeoutMinutes": None, "provider": "SDK"}, {"idle_timeout_minutes": 0}, "provider 'SDK'"),
        ("claude", {"idleTimeoutMinutes": "soon"}, None, "'soon'"),
        ("claude", {"permissionMode": "plan"}, None, "runtime.claude.permissionMode"),
    ],
)
def test_values_are_coerced_or_reported(home, table, old, new, dropped):
    home.v1(v1_config(**{table: old}))
    assert dropped in home.migrate()
    assert home.toml().get("runtime", {}).get(table) == new


def test_numbers_without_a_channel(home):
    home.v1(v1_config(bridge={"historyMessageLimit": "12"}), env(STREAM_STATUS_IDLE_START_SECONDS=9))
    assert "dropped CODELARK_STREAM_STATUS_IDLE_START_SECONDS" in home.migrate()
    stub = {"id": "feishu-default", "provider": "feishu", "config": {"history_message_limit": 12}}
    assert home.toml()["channels"] == [stub]


@pytest.mark.parametrize("options", [("--dry-run",), ("--dry-run", "--json"), ()])
def test_no_secret_is_printed_and_none_is_masked_on_disk(home, options):
    other = {"provider": "telegram", "config": {"key": "hush1"}}
    document = v1_config(
        v1_channel(appSecret="hush2", allowedUsers=["u", 5]), other, bridge={"uiAccessToken": ["hush3"]}
    )
    home.v1(document, env(FEISHU_APP_SECRET='hush4 "hush5', CODEX_API_KEY="hush6") + "hush7=\n")
    result = home.run(*MIGRATE, *options)
    assert (result.exit_code, "hush" in result.stdout + result.stderr) == (0, False)
    assert all(name in result.stdout for name in ("channels[1].config.key", "CODELARK_CODEX_API_KEY", "allowedUsers"))
    if not options:
        assert home.toml()["channels"][0]["config"]["app_secret"] == 'hush4 "hush5'


def test_earlier_backups_and_archives_stay(home):
    home.v1(v1_config())
    earlier = [f"{BACKUPS}/v1/config.json", "config.json.migrated-v1", "config.json.migrated-v1.1"]
    paths = [home.write(name, "first") for name in earlier]
    home.migrate()
    assert [path.read_text("utf-8") for path in paths] == ["first"] * 3
    assert home.read("config.json.migrated-v1.2") == v1_config()


def test_a_recorded_conversion_is_not_repeated(home):
    home.v1(v1_config())
    home.write(LEDGER, {"schemaVersion": 1, "applied": [{"id": "v1"}]})
    home.assert_idle()
    assert "take the entry v1 out" in home.run(*MIGRATE, "--json").json["notes"][0]


@pytest.mark.parametrize(
    ("document", "variables", "cause"),
    [
        ('{"schemaVersion": 1,', env(RUNTIME="kimi"), "not valid JSON"),
        ({"schemaVersion": "1"}, None, "schemaVersion"),
        ('{"schemaVersion": 1, "runtime": {"kimi": {"model": "\\ud83d"}}}', None, "half a character"),
        (None, "CODELARK_CODEX_MODEL=模型".encode("gbk"), "not UTF-8"),
        (None, b"\0" * 20, "NUL"),
    ],
)
def test_a_corrupt_configuration_never_gives_defaults(home, document, variables, cause):
    home.v1(document, variables)
    assert cause in home.refusal()
