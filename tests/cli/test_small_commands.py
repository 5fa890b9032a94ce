"""`paths`, `explain`, `demo` and `--version`."""

from celestea_cli import __version__
from tests.support.command import run_process
from tests.support.homes import snapshot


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


def test_demo_builds_a_damaged_home_and_exits_0(cli, tmp_path):
    result = cli("demo", tmp_path / "demo")
    assert result.exit_code == 0
    assert f"--home {tmp_path / 'demo'}" in result.stdout
    assert cli("doctor", "--home", tmp_path / "demo").exit_code == 1
    assert cli("demo", "--json").json["doctor"]["ok"] is False


def test_demo_leaves_a_folder_with_data_alone(cli, celestea):
    before = snapshot(celestea.path)
    assert cli("demo", celestea.path).exit_code in (2, 3)
    assert snapshot(celestea.path) == before
