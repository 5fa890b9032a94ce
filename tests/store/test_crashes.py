"""A kill, a full disk and a signal at every step."""

import os
from pathlib import Path

import pytest

from celestea_cli.model.plan import Append, Chmod, Edit, Move, Plan, Remove, Splice, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.store import atomic, history
from celestea_cli.store.atomic import TEMP_PREFIX
from celestea_cli.store.journal import read_operations
from celestea_cli.store.writer import Request, writing
from tests.support import crashes
from tests.support.crashes import FULL_DISK, KILL, SIGNAL, assert_old_or_new, each_crash, stop_at, watching
from tests.support.homes import Home, snapshot
from tests.support.plans import apply, on, publish, separate_file_systems, write

pytestmark = pytest.mark.posix("fork")

STORIES = {
    "files": [
        lambda at: [on(Edit, at / "a", (Splice(0, 3, b"new"),)), on(Append, at / "b", b"more")],
        lambda at: [on(Chmod, at / "a", 0o600), on(Remove, at / "b"), write(at / "made/c")],
    ],
    "folders": [
        lambda at: [publish(at / "fresh", "in/f"), Move(at / "a", at / "copy", True, why="copy")],
        lambda at: [Move(at / "tree/deep", at / "far/deep", why="move across")],
    ],
    "overlapping": [
        lambda at: [write(at / "tree/x")],
        lambda at: [Move(at / "tree", at / "moved", why="move")],
        lambda at: [on(Remove, at / "moved/deep"), write(at / "moved/sub/z")],
    ],
}
each_story_and_fault = pytest.mark.parametrize(
    ("story", "fault"),
    [("files", KILL), ("files", FULL_DISK), ("folders", KILL), ("folders", FULL_DISK), ("overlapping", KILL)],
    indirect=["story"],
)


def undo(home):
    if operation := history.newest_undoable([home]):
        history.undo(operation, Request(command="celestea undo", homes=[home]))


def unfinished():
    return read_operations(only_unfinished=True)[0]


@pytest.fixture
def story(request, home, monkeypatch):
    """The work, and the tree before it and after each of its rounds."""
    (home.path / "far").mkdir()
    separate_file_systems(monkeypatch, home.path / "far")
    trees = []

    def planned(steps):
        trees.append(snapshot(home.path))
        return steps(home.path)

    def work(plan=lambda steps: steps(home.path)):
        apply(home.path, *(lambda steps=steps: plan(steps) for steps in STORIES[request.param]))

    work(planned)
    trees.append(snapshot(home.path))
    undo(home.path)
    assert snapshot(home.path) == trees[0]
    history.prune(read_operations()[0], dry_run=False)
    return work, trees


@each_story_and_fault
def test_plans_stopped_at_each_step(home, story, fault):
    work, trees = story
    for crash in each_crash(work, [home.path], fault):
        assert_old_or_new(home.path, *trees)
        if fault == FULL_DISK:
            assert (crash.status, snapshot(home.path)) in [(3, trees[0]), (0, trees[-1])], crash
        apply(home.path)
        assert not unfinished()
        if snapshot(home.path) == trees[-1]:
            undo(home.path)
        assert snapshot(home.path) == trees[0], crash


@each_story_and_fault
def test_undo_stopped_at_each_step(home, story, fault):
    work, trees = story
    work()
    for crash in each_crash(lambda: undo(home.path), [home.path], fault):
        assert_old_or_new(home.path, *trees)
        assert unfinished() or snapshot(home.path) in (trees[0], trees[-1]), crash
        undo(home.path)
        assert (snapshot(home.path), unfinished()) == (trees[0], []), crash


@pytest.mark.parametrize("fault", [KILL, FULL_DISK])
@pytest.mark.parametrize("story", ["overlapping"], indirect=True)
def test_settling_stopped_at_each_step(home, story, fault):
    work, trees = story
    assert stop_at(lambda name, args: name == "replace" and args[1].name == "operation.json", work) == crashes.KILLED
    for crash in each_crash(lambda: apply(home.path), [home.path], fault):
        assert_old_or_new(home.path, *trees)
        apply(home.path)
        assert (snapshot(home.path), read_operations()) == (trees[0], ([], [])), crash


@pytest.mark.parametrize("story", ["files"], indirect=True)
def test_a_signal_at_any_step_leaves_nothing_half_done(home, story):
    work, trees = story
    for action in (work, lambda: undo(home.path)):
        for crash in each_crash(action, [home.path], SIGNAL):
            assert (crash.status, unfinished()) == (crashes.INTERRUPTED, []), crash
            assert snapshot(home.path) in (trees[0], trees[-1]), crash
        action()


@pytest.mark.parametrize("fault", [KILL, FULL_DISK])
def test_doctor_fix_stopped_at_each_step(celestea, fault):
    celestea.write(celestea.log, b"\0\0\0\n" + celestea.log.read_bytes())
    (celestea.path / "providers.json").chmod(0o644)
    old = snapshot(celestea.path)
    assert celestea.doctor("--fix").exit_code == 0
    new = snapshot(celestea.path)
    assert celestea.run("undo").exit_code == 0
    for crash in each_crash(lambda: celestea.doctor("--fix"), [celestea.path], fault):
        assert_old_or_new(celestea.path, old, new)
        if unfinished() or snapshot(celestea.path) not in (old, new):
            assert fault == KILL
            assert "state/unfinished-operation" in celestea.doctor().rules, crash
        assert (celestea.doctor("--fix").exit_code, snapshot(celestea.path)) == (0, new), crash
        assert (celestea.run("undo").exit_code, snapshot(celestea.path)) == (0, old), crash


def test_nothing_is_visible_before_it_and_its_original_are_on_the_disk(home, monkeypatch):
    monkeypatch.setattr("celestea_cli.store.atomic.sync", lambda descriptor: os.fsync(descriptor))  # Also on macOS.
    events, opened, real_open = [], {}, os.open

    def label(path):
        if path.name.startswith(TEMP_PREFIX):
            return "temp" if path.parent == home.path else "record"
        return "journal" if path.parent.name == "journal" else path.name

    def remember(path, *args, **options):
        opened[descriptor := real_open(path, *args, **options)] = Path(path)
        return descriptor

    def note(name, args):
        if name in ("fsync", "replace"):
            events.append(f"{name} {label(opened[args[0]] if name == 'fsync' else args[1])}")

    monkeypatch.setattr(os, "open", remember)
    intent = ["fsync record", "replace unfinished.json", "fsync journal"]
    change = ["replace a", "fsync home"]
    done = ["fsync record", "replace operation.json", "fsync journal", "fsync journal"]
    with watching(note):
        apply(home.path, [write(home.path / "a")])
        staged = ["fsync temp", "fsync 2.original"]
        assert events[events.index("fsync record") :] == intent + staged + intent + change + done
        events.clear()
        undo(home.path)
        assert events == [*intent, "fsync temp", *change, *done]


def test_a_large_plan_flushes_every_file_before_the_first_rename_and_every_folder_before_it_ends(tmp_path, monkeypatch):
    paths = [Home(tmp_path).write(f"{number}/file", "old") for number in range(atomic.MANY)]
    flushed, at_rename, replace = set(), {}, os.replace

    def note(source, target):
        at_rename.setdefault(Path(target).name, set(flushed))
        replace(source, target)

    monkeypatch.setattr(atomic, "sync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(os, "replace", note)
    with writing(Request(command="many", homes=[tmp_path])) as writer:
        writer.apply(Plan(tuple(Write(path, Stamp.of(path), b"new", why="renew") for path in paths)))
    originals = list(writer.operation.folder.glob("*.original"))
    assert len(originals) == len(paths)
    assert {path.stat().st_ino for path in (*paths, *originals)} <= at_rename["file"]
    assert {path.parent.stat().st_ino for path in paths} <= at_rename["operation.json"]
