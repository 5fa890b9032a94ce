import os

import pytest

from tests.support.celestea import SESSION_ID, turn
from tests.support.homes import jsonl, snapshot

NAME = SESSION_ID.partition("/")[2]
NOON = 1_789_905_600  # 2026-09-20 12:00 UTC


def listed(home, *args):
    return {it["id"]: it for it in home.run("sessions", "ls", "--json", *args).json["sessions"]}


@pytest.fixture
def three(celestea):
    for days, (name, turns) in enumerate([("b", 1), ("a", 9)], 1):
        folder = celestea.add_session(name, turn(0) * turns)
        celestea.write(folder / "session.json", {"title": f"Title {name}", "model": f"Model-{name}"})
        os.utime(folder / "cli-main.jsonl", (0, NOON - days * 86_400))
    os.utime(celestea.log, (0, NOON))
    return celestea


def test_every_root_is_listed_and_copies_have_their_own_ids(celestea):
    for root in (
        "projects/app/.celestea/sessions",
        "projects/app",
        "workspaces/app/archive",
        "workspaces/gone/sessions",
    ):
        celestea.add_session(NAME, turn(0), root)
    celestea.add_session("old-1.0-2.0", turn(0), "workspaces/app/trash")
    before = snapshot(celestea.path)
    sessions = listed(celestea, "--all")
    assert {name: it["status"] for name, it in sessions.items()} == {
        SESSION_ID: "active",
        f"{SESSION_ID}@legacy": "hidden",
        f"{SESSION_ID}@oldest": "hidden",
        f"{SESSION_ID}@archive": "archived",
        f"gone/{NAME}": "hidden",
        "app/old-1.0-2.0": "trashed",
    }
    assert "not registered" in sessions[f"gone/{NAME}"]["hidden_reason"]
    assert "not registered" in celestea.run("sessions", "ls", "--all").stdout
    assert list(listed(celestea)) == [SESSION_ID]
    assert "5 sessions left out (1 archived, 1 trashed, 3 hidden)" in celestea.run("sessions", "ls").stderr
    assert celestea.run("sessions", "show", "app/main", "--json").json["session"] == sessions[SESSION_ID]
    assert snapshot(celestea.path) == before


@pytest.mark.parametrize(
    ("args", "titles"),
    [
        ([], ["main", "Title b", "Title a"]),
        (["--sort", "SIZE", "--limit", "2"], ["Title a", "main"]),
        (["--sort", "title", "--reverse"], ["Title b", "Title a", "main"]),
        (["--model", "model-A"], ["Title a"]),
        (["--since", "2026-09-19", "--until", "2026/9/19", "--tz", "UTC"], ["Title b"]),
        (["--since", "2026-09-20", "--tz", "+13:00"], ["main", "Title b"]),
        (["--workspace", "APP", "--limit", "1"], ["main"]),
        (["--workspace", "ap"], []),
    ],
)
def test_filters_and_orders(three, args, titles):
    assert [it["title"] for it in listed(three, *args).values()] == titles


def test_a_workspace_may_be_named_by_its_folder(celestea):
    assert list(listed(celestea, "--workspace", celestea.project)) == [SESSION_ID]


@pytest.mark.parametrize("args", [["--since", "soon"], ["--limit", "-1"], ["--sort", "x"], ["--tz", "Mars"]])
def test_wrong_usage(celestea, args):
    assert celestea.run("sessions", "ls", *args).exit_code == 2


@pytest.mark.parametrize(
    ("rows", "status"),
    [
        ([], "active"),
        (turn(0) * 99, "active"),
        ([b'{"type":"user_message","text":"' + b"x" * 9000 + b'"}'], "active"),
        ([b'{"type":"user_message","text":"' + b"x" * 9000], "damaged"),
        ([*turn(0) * 99, b'{"type":"tool_res'], "damaged"),
        ([b"\xef\xbb\xbf", *turn(0) * 99], "damaged"),
        ([*turn(0), b"\0\0\n", *turn(1) * 99], "damaged"),
    ],
)
def test_damage(celestea, rows, status):
    celestea.log.write_bytes(jsonl(*rows))
    assert listed(celestea)[SESSION_ID]["status"] == status
    assert listed(celestea, "--verify")[SESSION_ID]["status"] == status


def test_a_broken_registry_hides_nothing_and_is_named(celestea):
    celestea.write("workspaces.json", "{")
    result = celestea.run("sessions", "ls")
    assert SESSION_ID in result.stdout
    assert "workspaces.json" in result.stderr


@pytest.mark.parametrize("form", ["table", "csv", "markdown", "json"])
def test_a_title_stays_text(celestea, form):
    celestea.write(celestea.session / "session.json", b'{"title":"=1+1 \\u001b[2J \\ud83d","model":7}')
    out = celestea.run("sessions", "ls", "--format", form).stdout
    assert "=1+1" in out
    assert "\x1b" not in out
    assert ",=1" not in out


def test_completion_lists_ids_and_fails_in_silence(cli, celestea):
    if os.name == "posix":  # Windows refuses such a name.
        celestea.add_session("two\nlines")
    assert cli("--complete-sessions", "--home", celestea.path).stdout == f"{SESSION_ID}\n"
    for words in ([], ["--home"], ["--home", celestea.path / "absent"]):
        result = cli("--complete-sessions", *words)
        assert (result.exit_code, result.stdout, result.stderr) == (0, "", "")


def test_damage_in_an_older_segment_counts(celestea):
    segment = celestea.write(celestea.session / "cli-main.jsonl.1", jsonl(*turn(0)))
    assert listed(celestea)[SESSION_ID]["status"] == "active"
    segment.write_bytes(jsonl(*turn(0), b'{"type":"tu\n'))
    assert listed(celestea)[SESSION_ID]["status"] == "damaged"
