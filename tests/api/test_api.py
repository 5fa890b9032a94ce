"""The public API, used as a script would use it."""

import builtins
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from celestea_cli import api
from celestea_cli.formats.rewrites import is_same, rewritten
from tests.support.command import run_cli
from tests.support.homes import Home, as_kept, snapshot

KEY = "demo-key-not-a-real-one"
BOTH_WAYS = pytest.mark.parametrize("dry_run", [False, True])


@pytest.fixture
def home(demo_home):
    return api.open_home("celestea", demo_home)


def rename_sessions(home, **options):
    with home.change("rename the sessions", **options) as change:
        for path in home.files("celestea.session-meta"):
            change.json(path).set(["title"], "new")
    return change.outcome


@pytest.mark.wine
def test_a_change_is_one_operation_that_is_previewed_idle_again_and_undone(home, capfd):
    before = snapshot(home.path)
    preview = rename_sessions(home, dry_run=True)
    assert (preview.operation, snapshot(home.path)) == (None, before)
    outcome = rename_sessions(home)
    assert outcome.changes == preview.changes
    assert len(outcome.changes) == 2
    assert run_cli("history", "--json").json["operations"][0]["command"] == "rename the sessions"
    assert rename_sessions(home) == api.Outcome(False, None, (), ())
    assert api.undo(outcome.operation).operation == outcome.operation
    assert snapshot(home.path) == before
    assert capfd.readouterr() == ("", "")


def test_edits_keep_every_other_byte(home):
    text = b'\xef\xbb\xbf{\r\n\t"n" : 1.50e1,\r\n\t"s": "\\u00e9",\r\n\t"list": [1, 2.0, 3],\r\n\t"gone": 0\r\n}\r\n'
    path = Home(home.path).write("notes.json", text)
    with home.change("edit") as change:
        notes = change.json("notes.json")
        for key in notes.value:
            if key == "gone":
                notes.remove([key])
        notes.remove(["list", 0])
        notes.add(["list"], True)
        notes.add(["new"], "é")
    assert path.read_bytes() == text.replace(b"[1, 2.0, 3]", b"[2.0, 3, true]").replace(
        b'"gone": 0', '"new" : "é"'.encode()
    )


@pytest.mark.parametrize("error", [KeyError("x"), FileNotFoundError("mine"), KeyboardInterrupt()])
def test_an_exception_passes_through_and_leaves_nothing_changed(home, error):
    def script():
        with home.change("fail") as change:
            change.write("a/b.txt", "text")
            change.remove("workspaces/shop")
            assert home.sessions() == []
            raise error

    before = snapshot(home.path)
    with pytest.raises(type(error)) as raised:
        script()
    assert raised.value is error
    assert not hasattr(error, "__notes__")
    assert snapshot(home.path) == before
    assert run_cli("history", "--json").json["operations"] == []


@BOTH_WAYS
def test_a_change_reads_back_its_own_work(home, dry_run):
    with home.change("rework", dry_run=dry_run) as change:
        session = next(it for it in home.sessions() if it.title == "checkout bug")
        moved = session.path.with_name("moved-1790000000.0")
        change.json(session.path / "session.json").set("title", "first")
        change.move(session.path, moved)
        meta = change.json(moved / "session.json")
        assert meta.value["title"] == "first"
        meta.set("title", "second")
        assert "second" in {it.title for it in home.sessions()}
        meta.set("title", "checkout bug")
        assert "checkout bug" in {it.title for it in home.sessions()}
        change.write("x.txt", "1")
        change.move("x.txt", "y.txt")
        assert change.read("y.txt") == b"1"
        change.remove("y.txt")
        with pytest.raises(api.NoDataError):
            change.read("y.txt")
    assert moved.exists() != dry_run


def test_a_dry_run_leaves_the_scripts_own_file_work_alone(home, tmp_path):
    functions = builtins.open, os.stat
    with home.change("preview", dry_run=True) as change:
        change.remove("providers.json")
        assert home.files("celestea.providers") == []
        assert (builtins.open, os.stat) == functions
        assert KEY in shutil.copy2(home.path / "providers.json", tmp_path / "mine").read_text("utf-8")


@pytest.mark.posix("symlinks")
@BOTH_WAYS
def test_nothing_outside_the_home_is_written(demo_home, tmp_path, dry_run):
    outside = Home(tmp_path).write("outside/file", "theirs")
    (demo_home / "link").symlink_to(outside.parent)
    for home in (api.open_home("codelark"), api.open_home("codelark", demo_home)):
        with home.change("stray", dry_run=dry_run) as change:
            for path in (outside, "../outside/file", "link/file"):
                for call, *more in ((change.write, "x"), (change.remove,), (change.move, "mine")):
                    with pytest.raises(api.InputError, match="outside"):
                        call(path, *more)
            with pytest.raises(api.InputError, match="root"):
                change.remove(".")
        assert change.outcome.changes == ()


def test_a_new_secret_file_is_private_however_it_comes(home):
    with home.change("start again") as change:
        change.write("providers.json.bak", change.read("celestea.providers"))
        change.move("providers.json", "old")
        change.move("old", "providers.json")
    assert {path.stat().st_mode & 0o777 for path in home.path.glob("providers.json*")} == {as_kept(0o600)}


def test_a_new_fault_is_refused_and_an_old_one_may_stay(home):
    path = Home(home.path).write("workspaces.json", {"workspaces": [{"path": "/a"}, {"path": 7}]})
    with home.change("shift the fault") as change:
        change.json(path).remove(["workspaces", 0])
    with pytest.raises(api.InputError, match="new fault"), home.change("add one") as change:
        change.json(path).add(["workspaces"], {"path": 8})
    with pytest.raises(api.InputError, match="line 1"), home.change("create") as change:
        change.write("celestea.prompts", "{")
    assert json.loads(path.read_bytes()) == {"workspaces": [{"path": 7}]}


def test_a_running_app_stops_a_change_and_no_option_is_named(demo_home):
    def clear(**options):
        with api.open_home("codelark").change("clear", **options) as change:
            change.json("codelark.sessions").set([], {})
        return change.outcome

    Home(demo_home).write("runtime/bridge.pid", str(os.getpid()))
    with pytest.raises(api.BusyError, match=r"seems to be running.*quit it$"):
        clear()
    assert clear(force=True).operation


def test_a_file_that_changed_after_it_was_read_is_not_overwritten(home):
    def script():
        with home.change("race") as change:
            change.json("celestea.workspaces").set("active_session", None)
            Home(home.path).write("workspaces.json", {"workspaces": []})
            with pytest.raises(api.BusyError):
                home.check()

    with pytest.raises(api.BusyError):
        script()


def test_failures_are_the_apis_own_and_masked(home, tmp_path):
    with pytest.raises(api.NoDataError):
        api.open_home("celestea", tmp_path / "absent")
    for call in (lambda: api.open_home("other"), lambda: home.files(KEY), lambda: home.messages(KEY)):
        with pytest.raises(api.InputError) as raised:
            call()
        assert KEY not in str(raised.value)
        assert "--" not in str(raised.value)
    with home.change("misuse") as change:
        file = change.json("celestea.providers")
        for keys, value in ((["providers", 9, "id"], 1), (["providers", "0"], 1), ("x", {1}), ("x", float("nan"))):
            with pytest.raises(api.InputError):
                file.set(keys, value)
    with pytest.raises(api.InputError, match="has ended"):
        file.set("x", 1)
    outcome = rename_sessions(home)
    outcome.changes[0].path.write_text("{}")
    with pytest.raises(api.ConflictError):
        api.undo(outcome.operation)


def test_a_replaced_key_and_its_successor_are_both_masked(home):
    with home.change("rotate") as change:
        change.json("celestea.providers").set(["providers", 0, "api_key"], "z81kq0w7e5r3t9y2")
    with pytest.raises(api.InputError) as raised:
        home.files(f"{KEY} z81kq0w7e5r3t9y2")
    assert str(raised.value).count("[masked]") == 2


@pytest.mark.parametrize("app", ["celestea", "reasonix", "codelark"])
def test_sessions_and_findings_are_those_of_the_commands(demo_home, app):
    home = api.open_home(app, demo_home)
    listed = run_cli("sessions", "ls", "--all", "--app", app, "--json").json["sessions"]
    assert [(it.id, it.status) for it in home.sessions()] == [(it["id"], it["status"]) for it in listed]
    for session in home.sessions():
        shown = run_cli("sessions", "show", session.id, "--app", app, "--json").json
        messages, skipped = home.messages(session)
        assert [it.role for it in messages] == [it["role"] for it in shown["messages"]]
        assert len(skipped) == len(shown["skipped"])
    assert {it.rule for it in home.check()} == Home(demo_home).doctor("--app", app).rules
    assert all(str(demo_home) in it.hint for it in home.check() if "celestea doctor" in it.hint)


def test_records_are_read_past_damage(home):
    records, skipped = home.records(home.files("celestea.session-log")[0])
    assert (len(records), [gap.line for gap in skipped]) == (12, [7])


def test_it_works_from_threads_and_leaves_the_process_as_it_was(demo_home):
    def script(number):
        home = api.open_home("celestea", shutil.copytree(demo_home, demo_home.with_name(f"copy{number}")))
        return rename_sessions(home, dry_run=number > 1)

    before = builtins.open, signal.getsignal(signal.SIGINT)
    with ThreadPoolExecutor(4) as pool:
        assert [len(it.changes) for it in (script(0), *pool.map(script, range(1, 5)))] == [2] * 5
    assert (builtins.open, signal.getsignal(signal.SIGINT)) == before


def test_it_loads_neither_typer_nor_rich(demo_home):
    script = (
        "import sys; from celestea_cli import api\n"
        "for app in ('celestea', 'reasonix', 'codelark'): home = api.open_home(app); home.check(); home.sessions()\n"
        "assert not {'typer', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.text(",é", max_size=2),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["a", ",", '"']), inner),
    max_leaves=12,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(VALUES, VALUES, st.sampled_from([None, 2]), st.sampled_from([(",", ":"), (" , ", " : ")]))
def test_a_rewritten_text_holds_the_new_value(old, new, indent, separators):
    text = json.dumps([old, 0], indent=indent, separators=separators).encode()
    assert is_same(json.loads(rewritten(text, [old, 0], [new, 0])), [new, 0], lossy=False)
