import pytest

from tests.support.celestea import turn
from tests.support.homes import snapshot

COMMANDS = [("migrate", "workspaces-v1-to-v2"), ("migrate", "session-layout"), ("workspaces", "relink", "app", ".")]


def answers(result):
    return {row["name"]: row["applies"] for row in result.json["migrations"] if row["app"] == "celestea"}


def test_nothing_applies_to_a_current_home(celestea):
    assert answers(celestea.run("migrate", "ls", "--json")) == {"session-layout": False, "workspaces-v1-to-v2": False}
    quiet = celestea.run("migrate", "ls", "--quiet")
    assert (quiet.exit_code, quiet.stdout) == (0, "")


def test_it_says_why_and_only_reads(celestea):
    celestea.write("workspaces.json", {"workspaces": [{"name": "A", "path": str(celestea.project)}]})
    celestea.add_session("old", turn(0), celestea.project / ".celestea/archive")
    before = snapshot(celestea.path)
    assert answers(celestea.run("migrate", "ls", "--json")) == {"session-layout": True, "workspaces-v1-to-v2": True}
    rows = celestea.run("migrate", "ls", "--format", "csv").stdout.splitlines()
    assert "session-layout,celestea,yes,the projects hold 1 archived session" in rows
    assert "workspaces-v1-to-v2,celestea,yes,old names remain in 1 row" in rows
    assert snapshot(celestea.path) == before


def test_a_broken_registry_makes_the_answer_unknown(celestea):
    celestea.write("workspaces.json", "{")
    result = celestea.run("migrate", "ls", "--json")
    assert (result.exit_code, set(answers(result).values())) == (1, {None})


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("text", ["", '{"workspaces": [', "[]", '{"workspaces": 3}'])
def test_no_migration_runs_on_a_broken_registry(celestea, command, text):
    celestea.write("workspaces.json", text)
    result = celestea.run(*command, "--json")
    assert (result.exit_code, result.json["error"]["code"]) == (3, "bad-input")


@pytest.mark.parametrize("command", [*COMMANDS, ("migrate", "ls")])
def test_a_home_is_needed(cli, celestea, command):
    assert cli(*command).exit_code == 3
    assert celestea.run(*command, "--app", "nonesuch").exit_code == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_another_app_is_wrong_usage(celestea, command):
    assert celestea.run(*command, "--app", "reasonix").exit_code == 2


def test_it_says_whether_the_active_session_needs_an_old_name(celestea):
    def reason(rows):
        celestea.write("workspaces.json", {"workspaces": rows, "active_session": "Old/main-1790000000.0"})
        listed = celestea.run("migrate", "ls", "--json").json["migrations"]
        return next(row["reason"] for row in listed if row["name"] == "workspaces-v1-to-v2")

    named = {"name": "Old", "path": str(celestea.project)}
    assert reason([named]) == "old names remain in 1 row, and active_session uses one"
    assert reason([named, {"path": "/elsewhere/app"}]).startswith("old names remain in 1 row, but ")
