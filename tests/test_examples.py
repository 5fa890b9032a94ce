"""Every example of the manifest is in its command's help and man page, and works on a fresh demo home."""

import os
import shlex
import shutil
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import pytest

from celestea_cli.manifest.spec import load_manifest
from tests.support.command import run_cli
from tests.support.homes import Home
from tools import roff
from tools.interface import describe
from tools.man_pages import man_pages

COMMANDS = load_manifest().commands


def fix_in_the_past(home):
    with mock.patch("celestea_cli.store.journal.time") as clock:
        clock.time_ns.return_value = int(datetime(2026, 9, 20, 10, 15, tzinfo=UTC).timestamp()) * 10**9
        assert run_cli("doctor", "--fix", "--json").json["operation"]


def rename_the_project(home):
    os.renames(home / "projects/shop", Path.home() / "work/webshop")


def move_the_folder_of_projects(home):
    Home(home).write("workspaces.json", {"workspaces": [{"path": str(Path.home() / "code/shop")}]})
    os.renames(home / "projects/shop", Path.home() / "disk/code/shop")


def copy_the_home(home):
    shutil.copytree(home, Path.home() / "old-home", dirs_exist_ok=True)


def accept_the_findings(home):
    assert run_cli("doctor", "--baseline", "baseline.json", "--update-baseline").exit_code == 0


def leave_old_trash(home):
    Home(home).write("workspaces/shop/trash/old-1700000000.0/cli-main.jsonl", "{}\n")
    Home(home).write("cache/catalog.sqlite", "rows")


def describe_another_app(home):
    notes = {"id": "jotter.notes", "title": "Notes", "format": "jsonl", "paths": ["{home}/*.jsonl"]}
    roots = [{"name": "home", "candidates": [{"path": "~/.jotter"}]}]
    app = {"id": "jotter", "name": "Jotter", "roots": roots, "files": [notes]}
    Home(Path.cwd()).write("jotter/manifest.json", {"version": 1, "apps": [app]})
    Home(Path.home()).write(".jotter/today.jsonl", '{"text":"milk"}\n')


def paste_a_key(home):
    key = "sk-7hG2kL9mN4pQ1rS8"
    Home(home).write(".env", f"DEEPSEEK_API_KEY={key}\n", 0o600)
    Home(home).write("worker-results/w1.md", f"I used {key}.\n")


# What has happened before someone types an example that holds these words.
SITUATIONS = {
    "celestea history": fix_in_the_past,
    "celestea undo": fix_in_the_past,
    "relink shop": rename_the_project,
    "relink ~/code": move_the_folder_of_projects,
    "--from ~/old-home": copy_the_home,
    "--baseline": accept_the_findings,
    "celestea clean": leave_old_trash,
    "secrets scrub": paste_a_key,
    "--manifest": describe_another_app,
}


@pytest.mark.parametrize(
    ("command", "line"),
    [
        pytest.param(command, example.run, id=example.run, marks=[pytest.mark.posix("sed")] * (" sed " in example.run))
        for command in COMMANDS
        for example in command.examples
    ],
)
def test_an_example_runs(demo_home, command, line):
    for words, arrange in SITUATIONS.items():
        if words in line:
            arrange(demo_home)
    program, *args = (os.path.expanduser(word) for word in shlex.split(line))
    result = run_cli(*args)
    assert program == "celestea"
    assert result.exit_code in command.exits
    assert result.exit_code in ((0, 1) if command.path == "doctor" else (0,)), result.stdout + result.stderr
    if "--json" in args:
        assert "error" not in result.json


def test_help_and_man_pages_show_every_example(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    pages = man_pages(describe())
    for command in COMMANDS:
        shown = run_cli(*command.path.split(), "--help").stdout
        assert command.examples
        for example in command.examples:
            assert example.run in shown
            assert roff.literal(example.run) in pages[f"celestea-{command.path.replace(' ', '-')}.1"]
