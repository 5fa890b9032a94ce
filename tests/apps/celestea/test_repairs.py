import ast
import json
import os
import shutil
import time
from importlib import import_module
from pathlib import Path

import pytest

from celestea_cli.apps.base import Repair
from celestea_cli.apps.celestea import checks
from celestea_cli.apps.celestea.app import Celestea
from tests.support.celestea import SESSION_ID, turn
from tests.support.harness import FIX, UNSAFE_FIX, holds, prove_repair
from tests.support.homes import as_kept, jsonl, snapshot

START = b'{"type":"turn_start","id":"turn-2"}\n'
END = b'{"type":"turn_end","id":"turn-2","outcome":"interrupted"}\n'
OPEN = '{"id": "turn-2", "started_at": 1}'
NO_SUCH_PID = 2**31 - 2
LONG_AGO_NS = 1_600_000_000 * 10**9


def checkpoint(rest="", *, pid=NO_SUCH_PID, clean="false", session=SESSION_ID, open_turn=OPEN):
    return (
        f'{{\n  "version": 1,\n  "session": "{session}",\n  "pid": {pid},\n  "updated_at": 9000000000000,\n'
        f'  "clean_shutdown": {clean},\n  "newer": [1.0, "\\u00e9"],\n  "open_turn": {open_turn}{rest}\n}}\n'
    )


def crash(home, tail=START, **fields):
    home.write(home.log, home.log.read_bytes() + tail)
    return home.write(home.session / "checkpoint.json", checkpoint(**fields), 0o600)


def assert_left_alone(home, rule):
    before = snapshot(home.path)
    assert home.doctor().finding(rule)["fix"] is None
    assert home.run(*UNSAFE_FIX, "--json").json["changes"] == []
    assert snapshot(home.path) == before


EARLIER = '{"at": 5, "action": "synthesize_turn_end", "turn_id": "turn-0"}'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ',\n  "last_outcome": "interrupted",\n  "repaired": [ENTRY]'),
        (',"last_outcome":null,"repaired":[]', ',"last_outcome":"interrupted","repaired":[ENTRY]'),
        (f',"repaired":[{EARLIER}]', f',"repaired":[{EARLIER},ENTRY],\n  "last_outcome": "interrupted"'),
    ],
)
def test_a_crashed_turn_is_closed_as_the_app_would(celestea, before, after):
    path = crash(celestea, rest=before)
    log, started = celestea.log.read_bytes(), int(time.time() * 1000)
    os.utime(celestea.log, ns=(LONG_AGO_NS, LONG_AGO_NS))

    def check():
        at = celestea.read(path)["repaired"][-1]["at"]
        assert started <= at <= time.time() * 1000
        entry = f'{{"at":{at},"action":"synthesize_turn_end","turn_id":"turn-2"}}'
        assert path.read_text("utf-8") == checkpoint(after.replace("ENTRY", entry), open_turn="null")
        assert path.stat().st_mode & 0o777 == as_kept(0o600)
        assert (celestea.log.read_bytes(), celestea.log.stat().st_mtime_ns) == (log + END, LONG_AGO_NS)

    prove_repair(celestea, "state/open-turn", check=check)


@pytest.mark.parametrize("tail", [START.rstrip(), START + b'{"type":"assistant_mess', b"\0\0\0\n" + START])
def test_a_damaged_log_with_a_crashed_turn_takes_one_fix_and_one_undo(celestea, tail):
    log = celestea.log.read_bytes()
    crash(celestea, tail)
    prove_repair(celestea, "state/open-turn", check=holds(celestea.log, log + START + END))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_crashed_turn_in_files_that_an_editor_saved(celestea, encoding):
    path = crash(celestea)
    log = celestea.log.read_bytes()
    for file in (path, celestea.log):
        file.write_bytes(file.read_text("utf-8").encode(encoding))
    prove_repair(celestea, "state/open-turn", check=holds(celestea.log, log + END))


def test_a_turn_that_crashed_during_rotation_ends_in_the_new_log(celestea):
    crash(celestea)
    celestea.log.rename(f"{celestea.log}.1")
    prove_repair(celestea, "state/open-turn", check=holds(celestea.log, END))


@pytest.mark.parametrize(
    "fields",
    [
        {"pid": os.getpid()},
        {"clean": "true"},
        {"open_turn": "null"},
        {"open_turn": OPEN.replace("turn-2", "turn-1")},
        {"rest": ',"repaired":3'},
        {"tail": jsonl(*turn(2)) + START},
    ],
)
def test_a_turn_that_the_app_would_not_close_stays_open(celestea, fields):
    crash(celestea, **fields)
    assert_left_alone(celestea, "state/open-turn")


def test_the_missing_log_is_made_like_the_newest_segment(celestea):
    celestea.log.rename(f"{celestea.log}.1")
    newest = celestea.write(f"{celestea.log}.2", jsonl(*turn(2)), 0o600)
    os.utime(newest, ns=(LONG_AGO_NS, LONG_AGO_NS))

    def check():
        made = celestea.log.stat()
        assert (made.st_size, made.st_mode & 0o777, made.st_mtime_ns) == (0, as_kept(0o600), LONG_AGO_NS)
        assert celestea.read("workspaces.json")["active_session"] == SESSION_ID

    prove_repair(celestea, "state/missing-log", check=check)


def test_no_empty_log_hides_a_session_of_the_same_name(celestea):
    celestea.log.rename(f"{celestea.log}.1")
    celestea.add_session(celestea.session.name, turn(0), "projects/app/.celestea/sessions")
    assert_left_alone(celestea, "state/missing-log")


def test_a_dangling_active_session_is_cleared(celestea):
    text = (
        f'{{"active_session" :\t"app/gone",\r\n"x":1.0, "workspaces":[{{"path":{json.dumps(str(celestea.project))}}}]}}'
    )
    path = celestea.write("workspaces.json", text)
    prove_repair(celestea, "link/dangling-active-session", check=holds(path, text.replace('"app/gone"', "null")))


@pytest.mark.parametrize("row", [{"name": "Old name"}, {"path": "/no/such/drive/app"}])
def test_an_active_session_that_may_come_back_is_kept(celestea, row):
    rows = [{"path": str(celestea.project)} | row]
    celestea.write("workspaces.json", {"workspaces": rows, "active_session": "app/gone"})
    assert_left_alone(celestea, "link/dangling-active-session")


@pytest.mark.parametrize(
    ("name", "rest"),
    [
        ("checkpoint.json", '"clean_shutdown": true'),
        ("permission.json", '"preset": "read-only"'),
        ("tools.json", '"disabled": ["shell"]'),
        ("goal.json", '"text": "app/old", "created_at": 1'),
    ],
)
def test_a_sidecar_is_given_its_session(celestea, name, rest):
    text = f'{{ "version": 1, "session": "app/old", {rest}, "updated_at": 1.0 }}'
    path = celestea.write(celestea.session / name, text, 0o600)
    prove_repair(celestea, "link/void-sidecar", UNSAFE_FIX, check=holds(path, text.replace("app/old", SESSION_ID, 1)))


def test_grants_are_never_given_back(celestea):
    grants = {"version": 1, "session": "app/old", "updated_at": 1, "grants": []}
    celestea.write(celestea.session / "grants.json", grants, 0o600)
    assert_left_alone(celestea, "link/void-sidecar")


def test_a_renamed_session_gets_its_crash_recovery_back(celestea):
    crash(celestea, session="app/old")
    prove_repair(celestea, "link/void-sidecar", UNSAFE_FIX, check=holds(celestea.log, celestea.log.read_bytes() + END))


def lose_workspace(home, name):
    home.add_session("a", turn(0), f"workspaces/{name}/sessions")
    (home.path / "projects" / name).mkdir()
    return home.path / "projects" / name


def write_workers(home, *extras):
    rows = [f"W{number}\t2026-01-01_00:00:00Z\tDONE\t{extra}\n" for number, extra in enumerate(extras)]
    home.write("worker-registry.tsv", "".join(rows))


def test_workspaces_are_registered_where_their_paths_are_on_record(celestea):
    blog, shop, _ = (lose_workspace(celestea, name) for name in ("blog", "shop", "wiki"))
    write_workers(celestea, f"workspace={shop}", f"ws={shop}/", f"ws={blog} brief=go", f"ws={celestea.project}")
    path, rule = celestea.path / "workspaces.json", "link/unregistered-workspace"
    rows = "".join(f',\n    {{"path":{json.dumps(str(project))}}}' for project in (blog, shop))
    text = path.read_text("utf-8").replace("    }\n", f"    }}{rows}\n")
    assert [finding["fix"] for finding in celestea.doctor().findings(rule)] == ["unsafe", "unsafe", None]
    prove_repair(celestea, rule, UNSAFE_FIX, remains=[rule], check=holds(path, text))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, '{\n  "workspaces": [\n    {\n      "path": "PATH"\n    }\n  ],\n  "active_session": null\n}'),
        ("{}", '{"workspaces": [{"path":"PATH"}]}'),
        (
            '{"workspaces": [], "active_session": "app/gone"}',
            '{"workspaces": [{"path":"PATH"}], "active_session": null}',
        ),
    ],
)
def test_a_lost_registry_is_filled_again(celestea, before, after):
    write_workers(celestea, f"workspace={celestea.project}")
    path = celestea.write("workspaces.json", before or "")
    if before is None:
        path.unlink()
    expected = after.replace('"PATH"', json.dumps(str(celestea.project)))
    prove_repair(celestea, "link/no-workspaces", UNSAFE_FIX, check=holds(path, expected))


def test_an_unfinished_save_tells_the_path(celestea):
    path = celestea.path / "workspaces.json"
    shutil.copy(path, f"{path}.tmp")
    celestea.write(path, '{"workspaces": []}')
    expected = f'{{"workspaces": [{{"path":{json.dumps(str(celestea.project))}}}]}}'
    prove_repair(celestea, "link/no-workspaces", UNSAFE_FIX, check=holds(path, expected))


@pytest.mark.parametrize(
    "extras",
    [(), ("ws=shop",), ("ws=/no/such/shop",), ("ws={shop}", "ws=/other/shop"), ("brief=try ws={shop}",)],
)
def test_a_path_is_never_guessed(celestea, monkeypatch, extras):
    shop = lose_workspace(celestea, "shop")
    monkeypatch.chdir(shop.parent)
    write_workers(celestea, *(extra.format(shop=shop) for extra in extras))
    assert_left_alone(celestea, "link/unregistered-workspace")


def test_a_healthy_home_is_not_touched(celestea):
    assert celestea.run(*FIX, "--json").json["changes"] == []


def test_every_rule_that_can_offer_a_fix_has_a_repair():
    offering = set()
    for source in Path(checks.__file__).parent.glob("[a-z]*.py"):
        module = import_module(f"{checks.__name__}.{source.stem}")
        for node in ast.walk(ast.parse(source.read_bytes())):
            if (
                isinstance(node, ast.Call)
                and isinstance(node.func, ast.Attribute)
                and any(keyword.arg == "fix" for keyword in node.keywords)
            ):
                offering.add(getattr(module, node.func.value.id).id)
    assert offering == {rule.id for repair in Celestea().declared("repairs", Repair) for rule in repair.rules}
