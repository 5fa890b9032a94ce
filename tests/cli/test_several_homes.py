"""Reading commands cover every --home, writing commands refuse a second, and no option drops a value."""

import os
import re
import shlex
import shutil

import pytest
from typer.core import TyperOption

from celestea_cli.cli.tree import load_command
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.render.table_fit import shortened
from tests.support.celestea import turn
from tests.support.command import run_cli

COMMANDS = load_manifest().commands
WRITE_OUR_OWN_FILES = ("backup create", "backup prune", "ledger archive")
WITH_HOME = [it for it in COMMANDS if "home" in it.options]
WRITERS = [it for it in WITH_HOME if (it.writes and it.path != "doctor") or it.path in WRITE_OUR_OWN_FILES]
READERS = [it for it in WITH_HOME if it not in WRITERS and it.path != "sessions show"]
ARGUMENTS = {"sessions search": ["the"], "sessions export": ["--all"], "ledger sum": ["--by", "home"]}


@pytest.fixture
def homes(demo_home, tmp_path):
    copies = [shutil.copytree(demo_home, tmp_path / host / "home", symlinks=True) for host in ("desk", "laptop")]
    ledger = copies[1] / "usage-ledger.jsonl"  # Equal ledgers would be one call's copies, and count once.
    ledger.write_bytes(ledger.read_bytes().replace(b"acme-large", b"acme-small"))
    return copies


def over(homes, *args):
    return run_cli(*args, *(f"--home={home}" for home in homes))


@pytest.mark.posix("symlinks")
@pytest.mark.parametrize("command", READERS, ids=lambda it: it.path)
def test_a_reading_command_covers_each_home_once(command, homes, tmp_path):
    for home in homes if command.path in ("history", "backup ls") else ():
        over([home], "backup", "create")
        over([home], "doctor", "--fix")
    words = [*command.path.split(), *ARGUMENTS.get(command.path, ())]
    result = over(homes, *words, "--json")
    assert "error" not in result.json
    assert all(str(home) in result.stdout for home in homes)
    if "format" in command.options:
        table = over(homes, *words).stdout
        assert all(str(home) in table for home in homes)
    (tmp_path / "link").symlink_to(homes[0])
    assert over([homes[0], tmp_path / "link"], *words).stdout == over(homes[:1], *words).stdout


def test_writing_commands_refuse_a_second_home(homes):
    examples = [next(it.run for it in command.examples if "--home" not in it.run) for command in WRITERS]
    for line in (*examples, "celestea doctor --fix", "celestea history --prune 1d"):
        words = shlex.split(line.partition(" -- ")[0].rpartition("| ")[2])[1:]
        result = over(homes, *words)
        assert (result.exit_code, "only one --home" in result.stderr) == (2, True), line


@pytest.mark.parametrize("command", COMMANDS, ids=lambda it: it.path)
def test_an_option_that_takes_one_value_refuses_a_second(command):
    for option in load_command(command).params:
        if isinstance(option, TyperOption) and not (option.is_flag or option.multiple):
            result = run_cli(*command.path.split(), option.opts[0], "a", f"{option.opts[0]}=b")
            assert (result.exit_code, "takes one value" in result.stderr) == (2, True), option.opts


def test_an_id_that_two_homes_have_names_each_session(homes):
    sessions = over(homes, "sessions", "ls", "--all", "--json").json["sessions"]
    assert len({(it["app"], it["id"]) for it in sessions}) == len(sessions)
    for session in (it for it in sessions if "checkout" in it["id"]):
        for given in (homes, [session["home"]]):
            shown = over(given, "sessions", "show", session["id"], "--json").json["session"]
            assert shown["path"] == session["path"]
    refusal = over(homes, "sessions", "show", "checkout")
    assert (refusal.exit_code, "@laptop/home" in refusal.stderr) == (2, True)


def test_an_id_that_a_table_has_cut_names_its_session(homes):
    paths = {it["id"]: it["path"] for it in over(homes, "sessions", "ls", "--all", "--json").json["sessions"]}
    for whole, label in shortened(paths, 24).items():
        assert over(homes, "sessions", "show", label, "--json").json["session"]["path"] == paths[whole]
    cut, whole = (over(homes, "ledger", "sum", "--json", "--session", it) for it in ("shop/c…0000.0", "checkout"))
    assert cut.json["totals"] == whole.json["totals"]
    assert cut.json["totals"]["records"]


def test_a_session_in_a_project_that_both_homes_name_counts_once(celestea, tmp_path):
    celestea.add_session("local-1.0", turn(0), root="projects/app/.celestea/sessions")
    homes = [celestea.path, shutil.copytree(celestea.path, tmp_path / "copy", ignore=lambda *_: ["projects"])]
    rows = over(homes, "workspaces", "ls", "--json").json["workspaces"]
    assert sum(it["sessions"] for it in rows) == len(over(homes, "sessions", "ls", "--json").json["sessions"]) == 3
    measured = over(homes, "du", "--json").json["rows"]
    assert sum(it["bytes"] for it in rows) == sum(it["bytes"] for it in measured if it["workspace"])


def test_advice_names_the_home_that_it_is_about(homes):
    findings = over(homes, "doctor", "--json").json["findings"]
    named = {(it["home"], home) for it in findings for home in re.findall(r"--home ([^ `]+)", it["hint"])}
    assert named == {(str(home), str(home)) for home in homes}
    text = over(homes, "doctor").stdout
    assert re.findall("Next: (.*)", text) == [f"celestea doctor --fix --home {home}" for home in homes]
    assert "--home DIR" not in text


def test_advice_to_make_a_backup_names_no_second_home(homes):
    assert "`celestea backup create --home DIR`" in over(homes, "backup", "ls").stderr


def test_du_advises_one_clean_for_each_home(homes):
    for home in homes:
        trashed = home / "workspaces/shop/trash/old-1600000000.0"
        trashed.mkdir(parents=True)
        (trashed / "cli-main.jsonl").write_text("{}\n")
        for path in (trashed / "cli-main.jsonl", trashed):
            os.utime(path, (1600000000, 1600000000))
    text = over(homes, "du").stdout
    assert re.findall("To reclaim .*: (.*)", text) == [f"celestea clean --home {home}" for home in homes]


def test_one_apps_command_passes_over_other_apps_homes(homes, tmp_path):
    (tmp_path / "reasonix" / "desktop-sessions-v5").mkdir(parents=True)
    given = [tmp_path / "reasonix", homes[0]]
    assert {it["home"] for it in over(given, "providers", "ls", "--json").json["providers"]} == {str(homes[0])}
    assert over(given, "doctor", "--app", "celestea", "--json").json["roots"] == [
        {"app": "celestea", "path": str(homes[0])}
    ]


def test_a_missing_home_stops_the_run_unless_a_baseline_remembers_it(homes, tmp_path):
    watch = ("doctor", "--json", "--baseline", tmp_path / "baseline.json")
    assert over(homes, *watch, "--update-baseline").exit_code == 0
    assert over(homes, *watch).exit_code == 0
    shutil.rmtree(homes[0])
    assert over(homes, "doctor").exit_code == 3
    report = over(homes, *watch).json
    assert {it["path"] for it in report["findings"]} == {str(homes[0])}
    assert {it["path"] for it in report["roots"]} == {str(homes[1])}
