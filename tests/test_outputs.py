"""What all commands have in common: the shared options, and JSON that fits its schema. The manifest lists them."""

import csv
import io
import json
import sys

import pytest

from celestea_cli.manifest.spec import schemas_dir
from celestea_cli.render.json_output import json_text
from tests.support.command import output_validator, run_cli
from tests.support.homes import snapshot
from tools.interface import describe

COMMANDS = describe().root.leaves()
ARGUMENTS = {
    "backup prune": ["--older-than", "90d"],
    "providers set": ["acme", "--note", "ours"],
    "providers rm": ["acme"],
    "edit": ["celestea.providers"],
    "sessions show": ["checkout"],
    "sessions search": ["whole cents"],
    "sessions export": ["checkout"],
    "sessions restore": ["refunds"],
    "sessions rescue": ["notes"],
    "workspaces relink": ["shop", "."],
}
NEEDS_NO_HOME = ("explain", "demo")
TABLES = ("explain", "paths", "history", "ledger sum", "migrate v4-to-v5")


@pytest.fixture(autouse=True)
def idle_editor(monkeypatch):
    monkeypatch.setenv("VISUAL", f'"{sys.executable}" -c pass')


def each(condition=lambda command: True):
    return pytest.mark.parametrize("command", list(filter(condition, COMMANDS)), ids=lambda command: command.path)


def run(command, *options):
    return run_cli(*command.path.split(), *ARGUMENTS.get(command.path, ()), *options)


def prints_a_table(command):
    return command.name == "ls" or command.path in TABLES


@each()
def test_it_takes_the_shared_options(command):
    wanted = {"--json", "--quiet"}
    wanted |= set() if command.path in NEEDS_NO_HOME else {"--home", "--app"}
    wanted |= {"--dry-run", "--force"} if command.spec.writes else set()
    wanted |= {"--format"} if prints_a_table(command) else set()
    assert wanted - {name for option in command.options for name in option.names} == set()


@each()
def test_its_json_fits_its_schema(demo_home, command):
    assert run_cli("doctor", "--fix", "--select", "security").exit_code == 0  # For history and undo to show.
    result = run(command, "--json")
    assert result.exit_code in (0, 1), result.stdout
    validator = output_validator(command.spec.output)
    validator.validate(json.loads(result.stdout))
    assert not validator.is_valid({})


@each()
def test_its_failures_are_json_too(command):
    failures = {2: ["--no-such-option"]}
    if command.path not in (*NEEDS_NO_HOME, "history", "undo"):  # The journal outlives a home.
        failures[3] = ["--home", "missing"]
    for status, options in failures.items():
        result = run(command, "--json", *options)
        assert result.exit_code == status
        output_validator("error").validate(json.loads(result.stdout))


@each(lambda command: command.spec.writes)
def test_a_dry_run_changes_nothing(demo_home, machine, command):
    before = snapshot(demo_home), snapshot(machine)
    document = run(command, "--dry-run", "--json", *(["--fix"] if command.path == "doctor" else [])).json
    assert document["dry_run"]
    assert (snapshot(demo_home), snapshot(machine)) == before


@each(prints_a_table)
def test_a_table_comes_in_every_format(demo_home, command):
    options = ["--dry-run"] if command.spec.writes else []
    heads, *rows = csv.reader(io.StringIO(run(command, "--format", "csv", *options).stdout))
    assert {len(row) for row in rows} <= {len(heads)}
    assert run(command, "--format", "markdown", *options).stdout.startswith("| ")
    assert "error" not in run(command, "--format", "json", *options).json


@each(lambda command: command.path != "sessions export")  # Without -o, its output is the export.
def test_quiet_prints_nothing_when_all_is_well(demo_home, command):
    for repair in ("doctor --fix", "registry gc", "migrate codelark", "migrate v4-to-v5"):
        if command.path != repair:  # It is left something to do.
            run_cli(*repair.split())
    result = run(command, "--quiet")
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "")


def test_every_output_schema_belongs_to_a_command():
    present = {path.name.removesuffix(".schema.json") for path in (schemas_dir() / "output").iterdir()}
    assert present == {"error", *(command.spec.output for command in COMMANDS)}


@pytest.mark.parametrize("odd", ['文\n"', "\ud800"])
def test_long_lists_are_printed_as_short_ones_are(odd):
    document = {"first": {}, "rows": [{"n": n, "list": [odd]} for n in range(2001)], "ids": [*range(2000)], "last": []}
    assert json_text(document) == json.dumps(document, indent=2, ensure_ascii=False).replace("\ud800", "\\ud800")
