"""Which values of a home's settings are secrets, and which files must be closed for them."""

import json

import pytest

from celestea_cli.apps.reasonix.formats.paths import slug_of
from tests.support.harness import prove_repair
from tests.support.homes import jsonl
from tests.support.reasonix import ReasonixHome, chat

KEY = "k4f9a1c7e2b8d6035"


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "reasonix")


def shown(home, text):
    home.add_transcript("talk", chat(text))
    return home.run("sessions", "show", "talk", "--json").json["messages"][-1]["content"]


@pytest.mark.posix("file modes")
@pytest.mark.parametrize(
    ("name", "text", "secret"),
    [
        (".env", "export WHATEVER = two words, and more # why\r\n", "two words, and more"),
        (".env", f"A: {KEY}\nA=newer-5e1f7a9c\n", KEY),
        (".env", f'OPEN="quote\nB={KEY}\n', KEY),
        (".env", f"B={KEY}\n".encode("utf-16"), KEY),
        (".env~", f"B='{KEY}'", KEY),
        ("config.toml", f'[[plugins]]\nenv = {{\n  A = "\\x6b{KEY[1:]}",\n}}\n', KEY),
        ("config.toml", f'[[plugins]\nargs = ["-x", "{KEY}', KEY),
        ("config.toml", f'[serve]\n# token = "{KEY}"\n', KEY),
        ("config.toml", '[network.proxy]\npassword = "marmalade"\n', "marmalade"),
        ("config.toml", '[network]\nproxy_url = "http://me:p%40ss-word@proxy:80"\n', "p@ss-word"),
        ("config.old.toml", f'[[providers]]\nAPI_KEY = "{KEY}"\n', KEY),
        ("config.json", json.dumps({"apiKey": KEY}), KEY),
    ],
)
def test_a_secret_is_learnt_and_its_file_closed(home, name, text, secret):
    path = home.write(name, text, 0o644)
    assert shown(home, f"try {secret} now") == "try [masked] now"
    assert home.doctor().finding("security/open-mode")["path"] == str(path)


def test_ordinary_settings_are_no_secrets(home):
    plain = ["lm-studio", "sk-no-key-required", "claude-3-5-sonnet-20241022", "application/json", "/srv/tools/bin"]
    home.write(".env", f"LM_API_KEY={plain[0]}\nB_KEY={plain[1]}\nMODEL={plain[2]}\nTOOLS={plain[4]}\n", 0o600)
    home.write(".env.example", "A_KEY=your-api-key-here\n", 0o644)
    plugin = f'headers = {{ Accept = "{plain[3]}", Authorization = "Bearer ${{A}}" }}\nargs = ["@scope/server-files"]'
    home.write("config.toml", f'[[providers]]\napi_key_env = "LM_API_KEY"\n[[plugins]]\n{plugin}\n', 0o644)
    text = " ".join([*plain, "LM_API_KEY"])
    assert shown(home, text) == text
    assert not {rule for rule in home.doctor().rules if rule.startswith("security/")}


def test_a_variable_that_settings_name_is_learnt(home, tmp_path, monkeypatch):
    project = tmp_path / "my-project"
    home.write(project / ".mcp.json", {"mcpServers": {"a": {"env": {"A": "${TRACKER} ${OTHER}"}}}})
    home.write(project / ".env", f"TRACKER={KEY}\n")
    (home.path / "projects" / slug_of(str(project))).mkdir(parents=True)
    monkeypatch.setenv("OTHER", KEY[::-1])
    assert shown(home, f"{KEY} {KEY[::-1]}") == "[masked] [masked]"


@pytest.mark.posix("file modes")
@pytest.mark.parametrize("name", ["providers.json.bak", "providers copy.json", ".providers.json.swp"])
def test_a_stray_copy_is_closed(celestea, name):
    celestea.write(name, {"providers": [{"api_key": KEY}]}, 0o644)
    prove_repair(celestea, "security/open-mode")


def test_a_named_log_is_masked_by_the_home_around_it(celestea, cli):
    celestea.write("providers.json.old", {"api_key": KEY}, 0o600)
    celestea.write(celestea.log, jsonl({"type": KEY}, f"cut {KEY[:-2]}".encode()))
    output = cli("doctor", "--fix", "--dry-run", celestea.log).stdout
    assert "security/key-in-log" in output
    assert KEY[:8] not in output
