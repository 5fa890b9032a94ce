"""Each command that we suggest parses, and names the data that the run was given."""

import ast
import pickle
import re
import shutil
from pathlib import Path

import pytest

import celestea_cli
from celestea_cli.cli.run import Run
from celestea_cli.cli.tree import load_command
from celestea_cli.doctor.catalog import all_rules
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.model.advice import DOCTOR_FIX, Command
from celestea_cli.model.errors import InputError
from tests.support.command import advised_args, command_of, example_args, run_cli

SOURCES = {path: ast.parse(path.read_text("utf-8")) for path in Path(celestea_cli.__file__).parent.rglob("*.py")}
COMMANDS = load_manifest().commands
SUGGESTED = re.compile(r"`(celestea [^`]+)`|(?:Next|To go back): (celestea .*)")


def parsed(line):
    """The command and its values. Raises if the line does not parse."""
    words = advised_args(line)
    spec = command_of(words)
    return spec, load_command(spec).make_context(spec.path, words[len(spec.path.split()) :]).params


def needs_a_home(spec, values):
    """An operation's id names its data by itself."""
    return "home" in spec.options and not values.get("operation_id")


def suggested(result):
    return {quoted or bare for quoted, bare in SUGGESTED.findall(result.stdout + result.stderr)}


def written_commands():
    """Each `Command(...)` of the source with a fixed path, with a made-up value for whatever is worked out."""
    for call in (node for tree in SOURCES.values() for node in ast.walk(tree) if isinstance(node, ast.Call)):
        if getattr(call.func, "id", "") == "Command" and isinstance(call.args[0], ast.Constant):
            path, *arguments = (getattr(it, "value", "") if isinstance(it, ast.Constant) else "x" for it in call.args)
            flags = {it.name for it in load_command(command_of(path.split())).params if getattr(it, "is_flag", False)}
            options = {it.arg: it.arg in flags or it.arg == "all" or "x" for it in call.keywords}
            yield Command(path, *arguments, **options)


def test_every_command_in_the_source_parses_unaimed_and_aimed(tmp_path):
    run = Run(homes=[tmp_path / "a copy"], data_dir=tmp_path, app="celestea", project=[tmp_path], manifest=tmp_path)
    commands = list({command.line: command for command in written_commands()}.values())
    assert len(commands) > 20
    for command in commands:
        parsed(command.line)
        spec, values = parsed(run.aim(command).line)
        if needs_a_home(spec, values) and "home" not in command.options:
            assert values["homes"] == (run.home,), command.line


def test_no_message_spells_a_command_as_text():
    """Docstrings, help and the explanations of rules may, since they are about no particular data."""
    for path, tree in SOURCES.items():
        prose = [node for node in ast.walk(tree) if getattr(node, "arg", "") in ("what", "effect", "remedy", "help")]
        prose += [
            node for node in ast.walk(tree) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        ]
        allowed = {id(inner) for node in prose for inner in ast.walk(node)}
        texts = [node for node in ast.walk(tree) if isinstance(node, ast.Constant) and id(node) not in allowed]
        spelt = [node.value for node in texts if "`celestea " in str(node.value)]
        assert not spelt or path.name in ("tree.py", "options.py"), path


def test_the_explanations_of_rules_name_real_commands():
    texts = " ".join(text for rule in all_rules() for text in (rule.what, rule.effect, rule.remedy))
    for line in set(re.findall(r"`(celestea [^`]+)`", texts)):
        parsed(line)


@pytest.fixture
def copy(demo_home, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    return Path(shutil.copytree(demo_home, tmp_path / "a copy", symlinks=True))


@pytest.mark.parametrize("is_broken", [False, True])
def test_each_commands_advice_names_the_copy(copy, is_broken):
    for path in [*copy.glob("*.json"), *copy.glob("*/*.json")] if is_broken else ():
        path.write_text("{")
    lines = set()
    for command in (command for command in COMMANDS if "home" in command.options):
        scope = ["--home", copy, *(["--data-dir", copy] if "data-dir" in command.options else [])]
        for example in command.examples[:2]:
            if "--home" not in example.run:
                lines |= suggested(run_cli(*example_args(example.run), *scope))
    assert len(lines) > 2
    for spec, values in map(parsed, lines):
        assert not needs_a_home(spec, values) or values["homes"] == (copy,), spec.path


def test_advice_about_a_named_path_never_means_the_users_own_home(copy):
    log = next(copy.glob("workspaces/*/sessions/checkout*/cli-main.jsonl"))
    lines = suggested(run_cli("doctor", copy)) | suggested(run_cli("sessions", "rescue", log))
    assert {"doctor", "migrate codelark", "sessions export"} <= {parsed(line)[0].path for line in lines}
    assert [line for line in lines if str(copy) not in line and "explain" not in line] == []


def test_text_from_a_file_is_never_taken_for_a_command(celestea):
    celestea.write("workspaces.json", {"workspaces": [], "active_session": "`celestea doctor`/x"})
    messages = [finding["message"] for finding in celestea.run("doctor", "--json").json["findings"]]
    assert any("`celestea doctor`/x" in message for message in messages)


def test_advice_keeps_its_commands_through_an_error_and_a_pickle():
    error = pickle.loads(pickle.dumps(InputError("run " + DOCTOR_FIX + " now")))
    assert str(error) == "run `celestea doctor --fix` now"
    assert str(error).parts[1].options == {"fix": True}


def test_a_path_that_looks_like_an_option_stays_a_path():
    assert parsed(Run(paths=[Path("-n")]).aim(DOCTOR_FIX).line)[1]["dry_run"] is False
