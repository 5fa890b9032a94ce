import os
import sys
from subprocess import PIPE, Popen

import pytest

from tests.support.celestea import SESSION_ID, turn
from tests.support.harness import prove_repair
from tests.support.homes import snapshot

RELINK = ("workspaces", "relink")
SIDECARS = {
    "checkpoint.json": {
        "pid": 1,
        "boot_id": "b-0123abcd",
        "updated_at": 1,
        "clean_shutdown": True,
        "open_turn": None,
        "last_outcome": "completed",
        "degraded": {"log_write_errors": 0},
        "lanes": {"next_turn": [], "next_step": []},
        "repaired": [],
    },
    "permission.json": {"preset": "read-only", "updated_at": 1},
    "tools.json": {"disabled": ["run_shell"], "updated_at": 1},
    "goal.json": {"text": "ship app/", "created_at": 1, "updated_at": 1},
}


def add_sidecars(home, folder):
    for name, fields in SIDECARS.items():
        home.write(folder / name, {"version": 1, "session": f"app/{folder.name}", **fields})


def register(home, *paths):
    home.write("workspaces.json", {"workspaces": [{"path": str(path)} for path in paths]})


def paths(home):
    return [row["path"] for row in home.read("workspaces.json")["workspaces"]]


def folder(path):
    path.mkdir(parents=True)
    return path


def test_a_move_changes_only_the_path(celestea, tmp_path):
    new = celestea.project.rename(tmp_path / "app")

    def check():
        assert celestea.read("workspaces.json") == {"workspaces": [{"path": str(new)}], "active_session": SESSION_ID}

    result = prove_repair(celestea, "link/missing-folder", (*RELINK, celestea.project, new), check=check)
    assert len(result.json["changes"]) == 1


def test_a_new_name_takes_the_sessions_along(celestea, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    new, store = celestea.project.rename(tmp_path / "新 shop"), celestea.path / "workspaces/新 shop"
    legacy = celestea.add_session("old", turn(0), new / ".celestea/sessions")
    for session in (celestea.session, legacy, celestea.add_session("done", turn(0), "workspaces/app/archive")):
        add_sidecars(celestea, session)

    def check():
        assert celestea.read("workspaces.json")["active_session"] == "新 shop/main-1790000000.0"
        assert list(store.parent.iterdir()) == [store]
        for session in (store / "sessions" / celestea.session.name, legacy, store / "archive/done"):
            for name, fields in SIDECARS.items():
                assert celestea.read(session / name) == {"version": 1, "session": f"新 shop/{session.name}", **fields}

    command = (*RELINK, celestea.project, new)
    preview = cli(*command, "--dry-run", "--json").json["changes"]
    result = prove_repair(celestea, "link/missing-folder", command, check=check, tree=tmp_path, run=cli)
    assert result.json["changes"] == preview


def test_a_checkpoint_keeps_the_mtime_that_may_date_its_pid(celestea, tmp_path):
    add_sidecars(celestea, celestea.session)
    os.utime(celestea.session / "checkpoint.json", (1_700_000_000, 1_700_000_000))
    assert celestea.run(*RELINK, "app", folder(tmp_path / "shop")).exit_code == 0
    moved = celestea.path / "workspaces/shop/sessions" / celestea.session.name / "checkpoint.json"
    assert celestea.read(moved)["session"].startswith("shop/")
    assert moved.stat().st_mtime == 1_700_000_000


def test_grants_the_ledger_and_broken_sidecars_keep_their_bytes(celestea, tmp_path):
    grants = celestea.write(celestea.session / "grants.json", {"version": 1, "session": SESSION_ID}).read_bytes()
    celestea.write(celestea.session / "tools.json", '{"session": "app/')
    ledger = celestea.write("usage-ledger.jsonl", f'{{"session":"{SESSION_ID}"}}\n')
    result = celestea.run(*RELINK, "app", folder(tmp_path / "shop"), "--json").json
    moved = celestea.path / "workspaces/shop/sessions" / celestea.session.name
    assert ((moved / "grants.json").read_bytes(), (moved / "tools.json").read_text("utf-8")) == (
        grants,
        '{"session": "app/',
    )
    assert SESSION_ID in ledger.read_text("utf-8")
    assert any("grants of 1 session" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("~/code/app/", "~/work/app/"),
        ("../user/code/app", "../user/work/./app"),
        ("app", "~/work/app"),
        ("~/code", "~/work"),
    ],
)
def test_ways_to_name_the_folders(celestea, machine, old, new):
    register(celestea, f"{machine}/user/code/app/", machine / "user/code-old/app-docker")
    target = folder(machine / "user/work/app")
    for _ in range(2):
        assert celestea.run(*RELINK, old, new).exit_code == 0
        assert paths(celestea) == [str(target), str(machine / "user/code-old/app-docker")]


def test_a_parent_folder_moves_each_project_that_arrived(celestea, tmp_path):
    register(celestea, "C:\\code\\app", "C:\\code\\deep\\b", "C:\\code\\gone")
    arrived = [str(folder(tmp_path / "new" / name)) for name in ("app", "deep/b")]
    assert celestea.run(*RELINK, "C:\\code", tmp_path / "new").exit_code == 1
    assert paths(celestea) == [*arrived, "C:\\code\\gone"]


def test_a_move_into_a_subfolder_is_made_once(celestea):
    new = folder(celestea.project / "web")
    prove_repair(celestea, None, (*RELINK, celestea.project, new))


def test_it_brings_along_what_a_rename_in_the_app_left(celestea):
    add_sidecars(celestea, celestea.session)
    new = celestea.project.rename(celestea.project.with_name("shop"))
    register(celestea, new)
    prove_repair(celestea, "link/unregistered-workspace", (*RELINK, "app", new))


def test_a_store_that_two_projects_share_stays(celestea, tmp_path):
    register(celestea, celestea.project, "/other/app")
    new = folder(tmp_path / "shop")
    assert celestea.run(*RELINK, "app", new).exit_code == 2
    prove_repair(celestea, "link/duplicate-workspace", (*RELINK, "/other/app", new))


@pytest.mark.parametrize("rival", ["row", "store"])
def test_a_clash_is_refused(celestea, tmp_path, rival):
    new = folder(tmp_path / "shop")
    if rival == "row":
        register(celestea, celestea.project, "/other/shop")
    else:
        celestea.add_session("theirs", turn(0), "workspaces/shop/sessions")
    before = snapshot(tmp_path)
    result = celestea.run(*RELINK, celestea.project, new, "--json")
    assert (result.exit_code, result.json["error"]["code"]) == (3, "clash")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(("old", "new"), [("app", "missing"), ("ap", "."), ("", "."), ("app", ""), ("app", "/")])
def test_wrong_folders_are_wrong_usage(celestea, old, new):
    assert celestea.run(*RELINK, old, new, "--json").json["error"]["code"] == "usage"


def test_under_home_the_project_is_left_alone(celestea, tmp_path):
    new = folder(tmp_path / "shop")
    add_sidecars(celestea, celestea.add_session("old", turn(0), new))
    before = snapshot(new)
    result = celestea.run(*RELINK, "app", new, "--json")
    assert (result.exit_code, len(result.json["failures"]), paths(celestea)) == (1, 4, [str(new)])
    assert snapshot(new) == before


def test_an_open_log_stops_all_of_it(celestea, tmp_path):
    add_sidecars(celestea, celestea.session)
    new, before = folder(tmp_path / "shop"), snapshot(celestea.path)
    code = "import sys; log = open(sys.argv[1], 'ab'); print(flush=True); sys.stdin.read()"
    with Popen([sys.executable, "-c", code, celestea.log], stdin=PIPE, stdout=PIPE) as app:
        app.stdout.readline()
        assert celestea.run(*RELINK, "app", new, "--force").exit_code == 4
    assert snapshot(celestea.path) == before
