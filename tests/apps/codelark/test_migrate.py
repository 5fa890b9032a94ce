"""The command as a whole."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

from celestea_cli.apps.codelark.formats.fields import RETIRED_ON_CHATS, RETIRED_ON_SESSIONS
from celestea_cli.cli.commands.migrate import planned
from celestea_cli.manifest.spec import CommandSpec
from tests.support.codelark import CHATS, SESSIONS, chat_record
from tests.support.codelark_migration import (
    AUDIT,
    BINDINGS,
    LEDGER,
    MIGRATE,
    TARGETS,
    UI_NAMES,
    OldHome,
    binding,
    v1_channel,
    v1_config,
)
from tests.support.harness import prove_repair
from tests.support.homes import snapshot

ABSENT = object()
OLD_FILES = {
    SESSIONS: {
        "s1": {"sdk_session_id": "t", "model": "m", "name": "发布"},
        "s2": {"id": "s2", "runtime": {"activeRuntime": "claude", "claude": {"sessionId": "c", "model": "m"}}},
    },
    CHATS: {"c": chat_record("c", "s1", runtimeBridgeSessionIds={"claude": "s2"})},
    BINDINGS: {"a": binding("a", "s1", workingDirectory="/w", threadId="u"), "b": binding("b", "s2", model="n")},
    UI_NAMES: {"session:s2": {"name": "review"}},
    TARGETS: {"feishu-default": {"target": "session:s1"}},
    "config.json": v1_config(v1_channel(allowedUsers=["u"]), codex={"mode": "yolo"}, bridge={"historyMessageLimit": 3}),
}


@pytest.fixture
def home(tmp_path):
    return OldHome(tmp_path / "lark")


@pytest.fixture
def old(home):
    home.v1()
    for name, content in OLD_FILES.items():
        home.write(name, content, 0o644)
    return home


def sample(home, shared, name):
    shutil.rmtree(home.path)
    shutil.copytree(shared / "samples/codelark" / name, home.path)
    for path in [home.path, *home.path.rglob("*")]:
        path.chmod(0o700 if path.is_dir() else 0o600)


def looked_up(home, file, pointer):
    if not home.has(file):
        return ABSENT
    value = {"toml": home.toml, "jsonl": home.lines}.get(file.rpartition(".")[2], home.read)(file)
    for key in pointer.split("/")[1:]:
        members = value if isinstance(value, dict) else {str(index): item for index, item in enumerate(value)}
        if key not in members:
            return ABSENT
        value = members[key]
    return value


def test_the_legacy_sample_reaches_the_expected_facts(home, shared):
    def check():
        for name in ("legacy-expected.json", "legacy-expected-session-toml.json"):
            for fact in json.loads((shared / "samples/codelark" / name).read_bytes()):
                assert looked_up(home, fact["file"], fact["pointer"]) == fact.get("equals", ABSENT), fact

    sample(home, shared, "legacy")
    prove_repair(home, "legacy/bindings", MIGRATE, check=check)


def test_the_healthy_sample_is_unchanged(home, shared):
    sample(home, shared, "healthy")
    home.assert_idle()


def test_it_is_one_undoable_operation(old):
    prove_repair(old, "legacy/retired-field", MIGRATE)


def test_it_clears_every_field_that_doctor_calls_retired(home):
    home.write(SESSIONS, {"s1": {"id": "s1", **dict.fromkeys(RETIRED_ON_SESSIONS)}})
    home.store(CHATS, chat_record("c1", "s1", **dict.fromkeys(RETIRED_ON_CHATS)))
    prove_repair(home, "legacy/retired-field", MIGRATE)


def test_a_current_home_is_left_as_it_is(home):
    runtime = {"activeRuntime": "codex", "codex": {"model": "m"}, "general": {}}
    home.write(SESSIONS, {"s1": {"id": "s1", "runtime": runtime}, "draft": {"id": "draft", "runtime": {}}})
    home.assert_idle()
    assert "Nothing to migrate" in home.run(*MIGRATE).stdout


def test_ls_says_whether_it_applies(old):
    def answer():
        return next(it for it in old.run("migrate", "ls", "--json").json["migrations"] if it["name"] == "codelark")

    assert (answer()["applies"], "bindings.json" in answer()["reason"]) == (True, True)
    old.migrate()
    assert answer()["applies"] is False


def test_it_refuses_while_the_bridge_runs(old):
    old.write("runtime/bridge.pid", str(os.getpid()))
    before = snapshot(old.path)
    assert (old.run(*MIGRATE).exit_code, snapshot(old.path)) == (4, before)


@pytest.mark.parametrize("name", [SESSIONS, CHATS, BINDINGS, UI_NAMES, "config.json", "data/audit.json"])
@pytest.mark.parametrize("content", ["", '{"a": ', "3"])
def test_a_corrupt_input_stops_everything(old, name, content):
    old.write(name, content)
    assert str(Path(name)) in old.refusal()


@pytest.mark.parametrize("name", [TARGETS, AUDIT, LEDGER])
def test_unreadable_is_not_empty(old, name):
    (old.path / name).unlink(missing_ok=True)
    (old.path / name).mkdir(parents=True)
    assert "cannot be read" in old.refusal()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [(LEDGER, {"schemaVersion": 2}, "newer CodeLark"), (SESSIONS, '{"s": {"n": 1e999}}', "too large")],
)
def test_what_cannot_be_kept_is_refused(old, name, content, cause):
    old.write(name, content)
    assert cause in old.refusal()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_as_people_save_it_and_written_as_the_app_does(home, encoding):
    home.write(SESSIONS, '{\r\n"s1": {"name": "发布\\ud83d", "thread_origin": "\\ud83d"}}\r\n'.encode(encoding))
    chats = (home.path / CHATS).stat()
    home.migrate()
    assert (home.path / SESSIONS).read_text(
        "utf-8"
    ) == '{\n  "s1": {\n    "name": "发布\\ud83d",\n    "id": "s1"\n  }\n}'
    assert (home.path / CHATS).stat().st_ino == chats.st_ino


@pytest.mark.parametrize("seed", range(25))
def test_any_type_in_any_field_is_migrated_once_or_refused(old, seed):
    choose = random.Random(seed)

    def garbled(value):
        if choose.random() < 0.1:
            return choose.choice([None, True, -1.5, "", " ", [], [{}], {}, {"a": []}])
        return {key: garbled(member) for key, member in value.items()} if isinstance(value, dict) else value

    for name, content in OLD_FILES.items():
        old.write(name, {key: garbled(member) for key, member in content.items()})
    if old.run(*MIGRATE, "--dry-run").exit_code:
        assert "schemaVersion" in old.refusal()
    else:
        old.migrate()


@pytest.mark.parametrize(
    ("name", "word"), [("codelark", "config.env"), ("session-layout", "archives"), ("workspaces-v1-to-v2", "free-form")]
)
def test_each_planned_migration_has_its_own_help(cli, name, word):
    assert word in cli("migrate", name, "--help").stdout


def test_a_command_must_name_a_migration_of_its_app():
    with pytest.raises(LookupError, match="migrate nonesuch"):
        planned(CommandSpec("migrate nonesuch", "", "", (), {}, writes=("codelark.sessions",)))
