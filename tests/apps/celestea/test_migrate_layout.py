import errno
import os
from pathlib import Path

import pytest

from tests.support.celestea import turn
from tests.support.harness import prove_repair
from tests.support.homes import as_kept, jsonl, snapshot

MIGRATE = ("migrate", "session-layout")
RULE = "legacy/session-layout"
PROMPTS = {"sections": [], "prompts": []}
ROOTS = {
    ".celestea/sessions": "sessions",
    ".": "sessions",
    ".celestea/archive": "archive",
    ".celestea-archived": "archive",
    ".celestea/trash": "trash",
    ".celestea-trash": "trash",
}


@pytest.fixture
def home(celestea, tmp_path, monkeypatch):
    """The user's own home, with its project outside it."""
    celestea.project = celestea.project.rename(tmp_path / "app")
    celestea.store = celestea.path / "workspaces/app"
    celestea.write("workspaces.json", {"workspaces": [{"path": str(celestea.project)}]})
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    return celestea


def add(home, root, name, text="hello"):
    return home.add_session(name, turn(0, text), home.project / root)


def fill(home):
    """Returns the user's own files, and a check that all else has arrived."""
    for number, root in enumerate(ROOTS):
        log = add(home, root, f"s{number}", root) / "cli-main.jsonl"
        log.chmod(0o640)
        os.utime(log, (1e9, 1e9))
    home.write(home.project / ".celestea-prompts.json", PROMPTS)
    own = [".celestea/skills/x/SKILL.md", ".celestea/memory/MEMORY.md", "src/session.json"]
    own = [home.write(home.project / name, "mine") for name in own]

    def arrived():
        for number, (root, shelf) in enumerate(ROOTS.items()):
            log = home.store / shelf / f"s{number}/cli-main.jsonl"
            assert log.read_bytes() == jsonl(*turn(0, root))
            assert (log.stat().st_mtime, log.stat().st_mode & 0o777) == (1e9, as_kept(0o640))
        assert home.read(home.store / "prompts.json") == PROMPTS

    return own, arrived


@pytest.mark.parametrize("across_file_systems", [False, True])
def test_everything_moves_but_the_users_own_files(home, cli, tmp_path, monkeypatch, across_file_systems):
    own, arrived = fill(home)
    rename = os.rename

    def rename_on_one_device(source, target):
        if Path(source).is_relative_to(home.project) != Path(target).is_relative_to(home.project):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(source, target)

    def check():
        arrived()
        assert {path for path in home.project.rglob("*") if path.is_file()} == set(own)

    if across_file_systems:
        monkeypatch.setattr(os, "rename", rename_on_one_device)
    assert prove_repair(home, RULE, MIGRATE, check=check, tree=tmp_path, run=cli).exit_code == 0


def test_under_home_it_copies(home, tmp_path):
    _, arrived = fill(home)
    before = snapshot(home.project)

    def check():
        arrived()
        assert snapshot(home.project) == before
        assert home.run(*MIGRATE).exit_code == 0
        assert not any(row["applies"] for row in home.run("migrate", "ls", "--json").json["migrations"])

    result = prove_repair(home, None, MIGRATE, check=check, tree=tmp_path)
    assert {change["action"] for change in result.json["changes"]} == {"copy"}


def test_clashes_are_reported_and_the_rest_goes_on(home, cli):
    taken = add(home, ".celestea/sessions", home.session.name, "other")
    add(home, ".celestea/sessions", "twice", "used")
    shadowed = add(home, ".", "twice", "shadowed")
    home.write(home.project / ".celestea/prompts.json", PROMPTS)
    prompts = home.write(home.project / ".celestea-prompts.json", "{}")
    log = home.log.read_bytes()
    result = cli(*MIGRATE, "--json")
    assert (result.exit_code, len(result.json["changes"])) == (1, 2)
    assert {line.split(" stays")[0] for line in result.json["failures"]} == {str(taken), str(shadowed), str(prompts)}
    assert all(path.exists() for path in (taken, shadowed, prompts))
    assert b"used" in (home.store / "sessions/twice/cli-main.jsonl").read_bytes()
    assert home.log.read_bytes() == log
    again = cli(*MIGRATE, "--json")
    assert (again.exit_code, again.json["changes"], len(again.json["failures"])) == (1, [], 3)


def test_a_folder_without_a_log_does_not_take_a_sessions_place(home, cli):
    home.write(home.project / ".celestea/sessions/s/session.json", {})
    add(home, ".", "s")
    assert cli(*MIGRATE).exit_code == 1
    assert (home.store / "sessions/s/cli-main.jsonl").is_file()


@pytest.mark.posix("named pipes")
def test_what_a_move_would_harm_stays(home, cli, tmp_path):
    (home.project / "linked").symlink_to(home.add_session("real", turn(0), tmp_path / "elsewhere"))
    (add(home, ".", "leaky") / "spills").symlink_to("../src")
    os.mkfifo(add(home, ".celestea/sessions", "piped") / "pipe")
    home.write(add(home, ".", "src") / "main.py", "print()")
    before = snapshot(tmp_path)
    result = cli(*MIGRATE, "--json")
    assert (result.exit_code, len(result.json["failures"])) == (1, 4)
    assert snapshot(tmp_path) == before


@pytest.mark.posix("symlinks")
def test_an_old_root_that_links_to_the_new_one_needs_nothing(home, cli):
    (home.project / ".celestea").symlink_to(home.store)
    result = cli(*MIGRATE, "--json")
    assert (result.exit_code, result.json["changes"]) == (0, [])


def test_the_global_prompts_stay_when_the_users_folder_is_a_project(home, cli, machine, monkeypatch):
    monkeypatch.delenv("CELESTEA_HOME")
    user = machine / "user"
    home.write(user / ".celestea/workspaces.json", {"workspaces": [{"path": str(user)}]})
    home.write(user / ".celestea/prompts.json", PROMPTS)
    assert cli(*MIGRATE, "--json").json["changes"] == []


def test_two_projects_of_one_name_are_not_merged(home, cli, tmp_path):
    add(home, ".", "one")
    home.add_session("two", turn(0), tmp_path / "other/app")
    home.write("workspaces.json", {"workspaces": [{"path": str(it)} for it in (home.project, tmp_path / "other/app")]})
    result = cli(*MIGRATE, "--json")
    assert (result.exit_code, result.json["changes"]) == (1, [])


def reason_for_layout(home):
    rows = home.run("migrate", "ls", "--json").json["migrations"]
    return next(row["reason"] for row in rows if row["name"] == "session-layout")


def test_a_project_that_is_gone_is_named(home):
    home.project.rmdir()
    assert f"{home.project} was not found" in reason_for_layout(home)


def test_a_missing_registry_is_named(home):
    (home.path / "workspaces.json").unlink()
    assert "no project is known" in reason_for_layout(home)


def test_a_session_folder_that_holds_another_project_stays(home, cli):
    inner = add(home, ".", "outer-1790000000.0") / "inner"
    inner.mkdir()
    home.write("workspaces.json", {"workspaces": [{"path": str(home.project)}, {"path": str(inner)}]})
    assert "1 item that cannot be moved" in reason_for_layout(home)

    result = cli(*MIGRATE, "--json")
    assert (result.exit_code, result.json["changes"]) == (1, [])
    assert "it holds a project" in result.json["failures"][0]


@pytest.mark.posix("symlinks")
@pytest.mark.parametrize(("target", "status"), [("cli-main.jsonl", 0), ("elsewhere", 1)])
def test_copies_are_the_same_only_if_their_links_are(home, cli, target, status):
    (add(home, ".celestea/sessions", "twice") / "link").symlink_to("cli-main.jsonl")
    (home.add_session("twice", turn(0)) / "link").symlink_to(target)
    result = cli(*MIGRATE, "--json")
    assert (result.exit_code, result.json["changes"]) == (status, [])


def test_the_newer_side_files_move_with_their_session(celestea):
    old = celestea.add_session("cli-main", root=celestea.project)
    names = ["memory-extraction.json", "repetitions.jsonl", "repetitions/1.txt"]
    for name in names:
        celestea.write(old / name, "{}\n")
    assert celestea.run("migrate", "session-layout").exit_code == 0
    assert all((celestea.session.with_name("cli-main") / name).is_file() for name in names)
