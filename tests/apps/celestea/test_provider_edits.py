"""`providers set` and `providers rm` change what is asked for, and keep all else."""

import stat
from unittest import mock

import pytest

from celestea_cli.cli.celestea import provider_edits
from tests.support.celestea import CelesteaHome
from tests.support.command import run_cli
from tests.support.harness import holds, prove_repair
from tests.support.homes import as_kept

OLD, NEW = "old9fK2mQ7xL4pZ8", "new4bN8sW1cV5hJ3"


def row(name, *models):
    fields = {"base_url": "https://a.example", "request_format": "anthropic_messages", "api_key": OLD, "extra": 1.5}
    return {"id": name, "note": "mine", **fields, "models": [{"id": it, "reasoning_efforts": []} for it in models]}


@pytest.fixture
def home(tmp_path):
    home = CelesteaHome(tmp_path / "home")
    home.write("providers.json", {"providers": [row("a", "m1", "m2"), row("b", "m2")], "default_model": "m1"}, 0o600)
    return home


def test_only_the_given_field_changes(home):
    path = home.path / "providers.json"
    expected = path.read_text("utf-8").replace("https://a.example", "http://proxy", 1)
    prove_repair(home, None, ("providers", "set", " a", "--base-url", "http://proxy "), check=holds(path, expected))


def test_models_come_and_go(home):
    options = ("--add-model", "m3", "--add-model", "m2", "--remove-model", "m1", "--default-model", "m3")
    assert home.run("providers", "set", "a", *options).exit_code == 0
    saved = home.read("providers.json")
    kept, added = saved["providers"][0]["models"]
    assert (kept, added["id"], saved["default_model"]) == ({"id": "m2", "reasoning_efforts": []}, "m3", "m3")
    assert "reasoning_efforts" not in added
    assert "'a' comes first" in home.run("providers", "set", "b", "--default-model", "m2").stdout


def test_a_first_provider_gets_the_apps_defaults_in_a_private_file(home):
    (path := home.path / "providers.json").unlink()
    assert home.run("providers", "set", "c", "--base-url", "http://c", "--key-stdin", stdin=NEW).exit_code == 0
    fields = {"note": "", "base_url": "http://c", "request_format": "chat_completions", "api_key": NEW, "models": []}
    assert home.read("providers.json")["providers"] == [{"id": "c", "name": "c", **fields}]
    assert stat.S_IMODE(path.stat().st_mode) == as_kept(0o600)


def test_a_new_key_closes_the_file_and_is_never_shown(home):
    (path := home.path / "providers.json").chmod(0o644)
    check, shown = holds(path, path.read_text("utf-8").replace(OLD, NEW, 1), 0o600), []

    def run(*args):
        shown.append(home.run(*args, stdin=f"\ufeff{NEW}\r\n"))
        return shown[-1]

    prove_repair(home, None, ("providers", "set", "a", "--key-stdin"), check=check, run=run)
    text = "".join(it.stdout + it.stderr for it in (*shown, run_cli("history")))
    assert (OLD in text, NEW in text) == (False, False)


def test_a_terminal_is_asked_for_the_key_without_echo():
    with mock.patch("sys.stdin"), mock.patch("getpass.getpass", return_value=NEW):
        assert provider_edits._read_key(mock.Mock()) == NEW


def test_a_blank_key_keeps_the_stored_one(home):
    result = home.run("providers", "set", "a", "--key-stdin", "--json", stdin=" \n").json
    assert (result["changes"], len(result["notes"])) == ([], 1)


@pytest.mark.parametrize(
    "args",
    [
        ("set", "new"),
        ("set", " ", "--base-url", "http://x"),
        ("set", "a", "--base-url", "ftp://x"),
        ("set", "a", "--request-format", "grpc"),
        ("set", "a", "--add-model", ""),
        ("set", "b", "--name", "B", "--default-model", "m1"),
        ("set", "a", "--key-stdin"),
        ("rm", "A"),
    ],
)
def test_what_the_app_refuses_changes_nothing(home, args):
    before = home.read("providers.json")
    assert home.run("providers", *args, stdin="two\nlines").exit_code == 2
    assert home.read("providers.json") == before


@pytest.mark.parametrize("content", ["{", "[]", '{"providers": 7}'])
def test_a_broken_file_is_not_overwritten(home, content):
    path = home.write("providers.json", content)
    assert (home.run("providers", "set", "a", "--base-url", "http://x").exit_code, path.read_text("utf-8")) == (
        3,
        content,
    )


@pytest.mark.parametrize(("name", "left", "default"), [("a", row("b", "m2"), None), ("b", row("a", "m1", "m2"), "m1")])
def test_the_default_goes_with_its_last_provider(home, name, left, default):
    def check():
        assert home.read("providers.json") == {"providers": [left], "default_model": default}

    def run(*args):
        result = home.run(*args)
        is_unknown = result.exit_code == 2 and "there is no provider" in result.json["error"]["message"]
        return mock.Mock(json={"operation": None, "changes": []}) if is_unknown else result

    prove_repair(home, None, ("providers", "rm", name), check=check, run=run)
