"""`sessions restore` on CodeLark's messages, records and settings."""

import pytest

from tests.support.codelark import CHATS, SESSIONS, CodeLarkHome
from tests.support.crashes import each_crash
from tests.support.harness import prove_repair
from tests.support.homes import jsonl
from tests.support.restores import LineDriver, prove_restores

LOG, ARRAY, SETTINGS = "data/messages/s1.jsonl", "data/messages/s1.json", "config/sessions/s1.toml"


def rows(words):
    return [{"role": ("user", "assistant")[n % 2], "content": word} for n, word in enumerate(words.split())]


@pytest.fixture
def home(tmp_path):
    return CodeLarkHome(tmp_path / "home")


@pytest.fixture
def backup(tmp_path):
    backup = CodeLarkHome(tmp_path / "backup")
    backup.write(LOG, jsonl(*rows("a b c d")))
    backup.write(SETTINGS, '[session]\nworkspace = "/p"\n', 0o600)
    return backup


def restores(home, words, *arguments, rule=None, name="s1"):
    def check():
        (found,) = [name] if name else home.read(SESSIONS).keys() - {"s1"}
        done = home.run("sessions", "show", found, "--json").json
        assert done["messages"] == rows(words)
        assert (done["session"]["status"], done["session"]["title"]) == ("active", "release notes")
        assert done["session"]["workspace"] == ("/p" if "--from" in arguments else None)

    prove_repair(home, rule, ("sessions", "restore", *map(str, arguments)), check=check)


@pytest.mark.parametrize(("array", "log"), [("", "a b x y"), ("a b", "x y"), ("a b x y", "")])
def test_lost_messages_go_back_before_newer_ones(home, backup, array, log):
    home.write(LOG, jsonl(*rows(log)))
    if array:
        home.write(ARRAY, rows(array))
    restores(home, "a b c d x y", "--all", "--from", backup.path)


@pytest.mark.parametrize("log", ["", "a b", "a b c d"])
@pytest.mark.parametrize("is_store_gone", [False, True])
def test_a_lost_record_comes_back_with_the_settings(home, backup, log, is_store_gone):
    home.write(SESSIONS, {})
    home.write(LOG, jsonl(*rows(log)))
    for name in [SESSIONS] * is_store_gone + [LOG] * (not log):
        (home.path / name).unlink()
    restores(home, "a b c d", "--all", "--from", backup.path)


def test_a_deleted_session_returns_only_by_name(home, backup):
    home.write(SESSIONS, {})
    home.write(CHATS, {})
    (home.path / LOG).unlink()
    assert not home.run("sessions", "restore", "--all", "--from", backup.path, "--json").json["changes"]
    restores(home, "a b c d", "s1", "--from", backup.path)


@pytest.mark.parametrize(("newer", "name"), [("", "s1"), ("x y", None)])
def test_a_conflict_copy_is_reported_until_it_is_restored(home, newer, name):
    home.write(LOG, jsonl(*rows(f"a b {newer}")))
    home.write("data/messages/s1 (conflicted copy 2026-01-02).jsonl", jsonl(*rows("a b c d")))
    restores(home, f"a b c d {newer}", "s1", rule="state/conflict-copy", name=name)


def test_a_broken_store_is_not_overwritten(home, backup):
    path = home.write(SESSIONS, '{"other": {"id": ')
    done = home.run("sessions", "restore", "s1", "--from", backup.path)
    assert (done.exit_code, path.read_text("utf-8")) == (1, '{"other": {"id": ')


def test_messages_that_outlived_their_record_stay_after_the_restored_ones(home, backup):
    home.write(SESSIONS, {})
    home.write(LOG, jsonl(*rows("a b x y")))
    restores(home, "a b c d x y", "s1", "--from", backup.path, rule="link/dangling-bridge-session")


class MessageDriver(LineDriver):
    session_id = "s1"

    def __init__(self, home):
        self.home, self.log = home, home.write(LOG, b"")


@pytest.mark.parametrize("seed", range(3))
def test_every_saved_turn_returns_once_and_in_order(home, seed):
    prove_restores(MessageDriver(home), seed, events=14)


@pytest.mark.posix("fork")
def test_a_killed_restore_is_finished_by_the_next(home, backup):
    home.write(ARRAY, rows("a b x y"))
    (home.path / LOG).unlink()
    for _ in each_crash(lambda: home.run("sessions", "restore", "s1", "--from", backup.path), [home.path]):
        assert home.run("sessions", "restore", "s1", "--from", backup.path).exit_code == 0
        assert home.run("sessions", "show", "s1", "--json").json["messages"] == rows("a b c d x y")


@pytest.mark.parametrize("line", [b'{"role": "user", "content": "torn', b"x" * 900], ids=["torn", "long"])
def test_lines_that_cannot_be_read_stay_in_the_home(home, backup, monkeypatch, line):
    monkeypatch.setattr("celestea_cli.formats.lines.MAX_BYTES", 500)
    old = jsonl(*rows("a b")) + line + b"\n"
    home.write(LOG, old)
    restores(home, "a b c d", "--all", "--from", backup.path)
    assert home.run("sessions", "restore", "--all", "--from", backup.path).exit_code == 0
    assert old in [path.read_bytes() for path in (home.path / LOG).parent.iterdir()]
