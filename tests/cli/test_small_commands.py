"""`paths`, `explain`, `--version`, help and suggestions."""

from pathlib import Path

import pytest

from celestea_cli import __version__
from celestea_cli.manifest.spec import load_manifest
from tests.support.command import run_process


def test_version_from_a_real_process():
    result = run_process("--version")
    assert (result.exit_code, result.stdout) == (0, f"celestea {__version__}\n")


def test_paths_says_where_why_and_whether(celestea):
    files = {file["id"]: file for file in celestea.run("paths", "--json").json["files"]}
    ledger = files["celestea.usage-ledger"]
    assert (ledger["path"], ledger["exists"]) == (str(celestea.path / "usage-ledger.jsonl"), False)
    assert "--home" in ledger["reason"]
    assert files["celestea.workspaces"]["exists"]
    assert "<data>/workspaces.json" in celestea.run("paths").stdout
    assert celestea.run("paths", "--format", "csv").stdout.startswith("id,found,path,why\n")


def test_explain_takes_a_rule_a_group_or_nothing(cli):
    assert "What the app will do" in cli("explain", "Syntax/Torn-Tail").stdout
    everything = [rule["id"] for rule in cli("explain", "--json").json["rules"]]
    group = [rule["id"] for rule in cli("explain", "security", "--json").json["rules"]]
    assert group == [rule for rule in everything if rule.startswith("security/")] != []
    assert len(set(everything)) == len(everything)


def test_explain_suggests_the_rule_that_was_meant(cli):
    result = cli("explain", "syntax/torn-tale")
    assert result.exit_code == 2
    assert "did you mean syntax/torn-tail" in result.stderr


def test_paths_shows_the_usual_place_of_a_kind_that_has_several(cli):
    files = {file["id"]: file["path"] for file in cli("paths", "--json").json["files"]}
    assert files["reasonix.transcript"] == "<base>/sessions/*.jsonl"
    assert Path(files["celestea.workspace-prompts"]).parts[-3:] == ("workspaces", "*", "prompts.json")


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("docter", "Did you mean 'doctor'?"),
        ("sessions serch x", "Did you mean 'search'?"),
        ("search x", "Did you mean 'sessions search'?"),
        ("doctor --fxi", "--fix"),
        ("--verison", "--version"),
        ("--home x doctor", "options come after the command"),
        ("web", "the Celestea app's own launcher"),
    ],
)
def test_a_mistake_gets_advice(cli, typed, advice):
    result = cli(*typed.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert advice in result.stderr


@pytest.mark.parametrize("words", [[], *([group.name] for group in load_manifest().groups)], ids=str)
def test_a_group_alone_shows_its_help(cli, words):
    result = cli(*words)
    assert (result.exit_code, result.stdout) == (0, cli(*words, "--help").stdout)
    assert result.stdout == cli("help", *words).stdout
    assert "COMMAND" in result.stdout


def test_help_starts_with_doctor_and_gives_every_command_a_heading(cli):
    text = cli("--help").stdout
    assert text.index("Find and repair") < text.index("│ doctor") < text.index("│ sessions") < text.index("│ prompts")
    assert "─ Commands" not in text


@pytest.mark.parametrize(("path", "usage"), [("sessions show", "SESSION"), ("doctor", "[PATH...]")])
def test_usage_names_arguments_as_the_man_page_does(cli, path, usage):
    assert f"Usage: celestea {path} [OPTIONS] {usage} " in cli(*path.split(), "-h").stdout
