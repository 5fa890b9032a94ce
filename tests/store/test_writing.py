import errno
import os
from contextlib import nullcontext

import pytest

from celestea_cli.model.errors import BusyError, CommandError
from celestea_cli.model.guards import Flock, PidFiles
from celestea_cli.model.plan import Append, Edit, Move, Remove, Splice, StepError
from celestea_cli.store import atomic
from celestea_cli.store.journal import journal_folder
from celestea_cli.store.writer import UnfinishedError, WriteError, write_error
from tests.support.crashes import stop_at, watching
from tests.support.homes import as_kept, snapshot
from tests.support.plans import apply, on, publish, separate_file_systems, write

as_root = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root")


def facts(path):
    status = path.stat()
    return status.st_mode, status.st_uid, status.st_gid, status.st_mtime_ns


@pytest.mark.posix("symlinks")
def test_a_fixed_log_keeps_its_mode_owner_mtime_and_symlink(celestea):
    good = celestea.log.read_bytes()
    real = celestea.write("elsewhere/log", b"\0\n" + good, 0o604)
    celestea.log.unlink()
    celestea.log.symlink_to(real)
    os.utime(real, ns=(1, 1_700_000_000_123_456_789))
    if os.geteuid() == 0:
        os.chown(real, 4321, 4322)
    before = facts(real)
    assert celestea.doctor("--fix").exit_code == 0
    assert (real.read_bytes().lstrip(), facts(real), celestea.log.readlink()) == (good, before, real)
    assert celestea.run("undo").exit_code == 0
    assert (real.read_bytes(), facts(real), celestea.log.readlink()) == (b"\0\n" + good, before, real)


@pytest.mark.posix("file owners")
@as_root
def test_what_root_creates_belongs_to_the_owner_of_the_folder(home):
    os.chown(home.path, 4321, 4322)
    apply(home.path, [write(home.path / "made/c"), publish(home.path / "made/p", "in/f")])
    made = home.path / "made"
    assert {facts(path)[1:3] for path in [made, *made.rglob("*")]} == {(4321, 4322)}


def test_the_journal_is_private(home):
    apply(home.path, [write(home.path / "a")])
    assert {mode for mode, _ in snapshot(journal_folder()).values()} == {as_kept(0o700), as_kept(0o600)}


@pytest.mark.posix("symlinks")
def test_a_fix_does_not_follow_a_symlink_out_of_the_home(celestea, tmp_path):
    outside = celestea.write(tmp_path / "outside/log", b"\0\n" + celestea.log.read_bytes())
    celestea.log.unlink()
    celestea.log.symlink_to(outside)
    before = snapshot(tmp_path)
    assert celestea.doctor("--fix").exit_code in (1, 3)
    assert snapshot(tmp_path) == before


@pytest.mark.posix("symlinks")
def test_a_confined_plan_changes_nothing_outside(home, tmp_path):
    outside = home.write(tmp_path / "outside/f", "theirs").parent
    (home.path / "door").symlink_to(outside)
    os.utime(outside, ns=(1, 1))
    for step in (
        write(home.path / "door/f"),
        on(Remove, home.path / "door/f"),
        on(Remove, home.path / ".."),
        publish(home.path / "../p", "f"),
        Move(outside / "f", home.path / "f", why="move"),
    ):
        with pytest.raises(CommandError, match="outside the home"):
            apply(home.path, [write(home.path / "a"), step], confined=True)
    apply(home.path, [on(Remove, home.path / "door")], guards=[Flock(outside / "lock", app="App")], confined=True)
    assert (outside.stat().st_mtime_ns, (outside / "f").read_text("utf-8")) == (1, "theirs")
    assert home.run("undo").exit_code == 0
    assert (home.path / "door").readlink() == outside


@pytest.mark.posix("symlinks")
def test_undo_does_not_follow_a_new_symlink_out_of_the_home(home, tmp_path):
    apply(home.path, [write(home.path / "tree/x")])
    (home.path / "tree").rename(tmp_path / "outside")
    (home.path / "tree").symlink_to(tmp_path / "outside")
    assert home.run("undo").exit_code == 3
    assert (tmp_path / "outside/x").read_text("utf-8") == "new"


@pytest.mark.parametrize(
    ("step", "victim"),
    [
        (lambda at: on(Edit, at / "a", (Splice(0, 1),)), "a"),
        (lambda at: on(Remove, at / "tree"), "tree/deep/y"),
        (lambda at: Move(at / "tree", at / "taken", why="move"), "taken"),
    ],
)
def test_what_the_app_writes_meanwhile_survives(home, step, victim):
    meddle = publish(home.path / "p", "f", verify=lambda _: home.write(victim, "the app's"))
    with pytest.raises(BusyError, match="changed while"):
        apply(home.path, [write(home.path / "b"), step(home.path), meddle])
    assert [(home.path / name).read_text("utf-8") for name in (victim, "b")] == ["the app's", "old b\n"]
    assert not list(journal_folder().iterdir())


def test_a_source_that_changes_while_it_crosses_file_systems_stays(home, monkeypatch):
    (home.path / "far").mkdir()
    separate_file_systems(monkeypatch, home.path / "far")
    meddle = publish(home.path / "p", "f", verify=lambda _: home.write("tree/x", "the app's"))
    with pytest.raises(BusyError, match="changed while"):
        apply(home.path, [Move(home.path / "tree", home.path / "far/tree", why="move"), meddle])
    assert ((home.path / "tree/x").read_text("utf-8"), os.listdir(home.path / "far")) == ("the app's", [])
    assert not list(journal_folder().iterdir())


def test_a_missing_source_is_refused(home):
    with pytest.raises(BusyError):
        apply(home.path, [Move(home.path / "gone", home.path / "c", why="move")])


def test_an_app_that_starts_between_rounds_is_told_apart_from_no_change(home):
    def app_starts():
        home.write("app.pid", str(os.getpid()))
        return [write(home.path / "b")]

    with pytest.raises(UnfinishedError, match="Some changes were already made"):
        apply(home.path, [write(home.path / "a")], app_starts, guards=[PidFiles(home.path, "*.pid", app="App")])
    (home.path / "app.pid").unlink()
    assert apply(home.path).notes == ["first took back the interrupted `celestea trial`"]
    assert (home.path / "a").read_text("utf-8") == "old a\n"


def test_one_folder_that_fails_spares_the_rest(home):
    def refuse(folder):
        raise StepError("unsound")

    before = set(snapshot(home.path))
    steps = [
        publish(home.path / "p", "f", verify=refuse),
        publish(home.path / "q", "../f"),
        publish(home.path / "r", "f"),
    ]
    assert [change.path.name for change in apply(home.path, steps).changes] == ["r"]
    assert set(snapshot(home.path)) - before == {"r", "r/f"}


def test_an_append_that_only_partly_fits_is_cut_off_again(home, monkeypatch):
    real_write = os.write

    def nearly_full(descriptor, data):
        if data == b"ore":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real_write(descriptor, b"m" if data == b"more" else data)

    monkeypatch.setattr(os, "write", nearly_full)
    with pytest.raises(WriteError, match=r"No space left.*nothing was changed"):
        apply(home.path, [on(Append, home.path / "a", b"more")])
    assert (home.path / "a").read_text("utf-8") == "old a\n"


@pytest.mark.parametrize("code", [errno.EACCES, errno.ENOSPC, errno.EROFS])
def test_a_refused_write_is_a_clear_error(celestea, code):
    def refuse(name, args):
        if name == "open" and str(args[0]).startswith(str(celestea.path)):
            raise OSError(code, os.strerror(code), str(args[0]))

    celestea.write(celestea.log, b"\0\n" + celestea.log.read_bytes())
    before = snapshot(celestea.path)
    with watching(refuse):
        result = celestea.doctor("--fix")
    assert (result.exit_code, result.json["error"]["code"], snapshot(celestea.path)) == (3, "write-failed", before)
    assert os.strerror(code) in result.stderr
    assert "nothing was changed" in result.stderr


def test_undo_checks_its_permission_before_the_first_change(home, monkeypatch):
    apply(home.path, [write(home.path / "tree/c"), write(home.path / "a")])
    after = snapshot(home.path)
    monkeypatch.setattr(os, "access", lambda path, mode: path != home.path / "tree")
    result = home.run("undo")
    assert (result.exit_code, snapshot(home.path)) == (3, after)
    assert "Permission denied" in result.stderr


@pytest.mark.posix("symlinks")
def test_our_own_outputs_are_replaced_whole_through_a_symlink(home):
    (home.path / "link").symlink_to("a")
    atomic.write_file(home.path / "link", [b"x" * 50_000] * 3)
    assert snapshot(home.path)["a"] == (as_kept(0o640), b"x" * 150_000)
    assert (home.path / "link").is_symlink()


@pytest.mark.posix("flushing a folder")
@pytest.mark.parametrize(("code", "is_tolerated"), [(errno.EINVAL, True), (errno.EIO, False)])
def test_a_folder_that_cannot_be_flushed(home, code, is_tolerated):
    def refuse(name, args):
        raise OSError(code, os.strerror(code))

    with watching(refuse), nullcontext() if is_tolerated else pytest.raises(OSError, match="Input/output"):
        atomic.sync_folder(home.path)


@pytest.mark.posix("fork")
def test_a_fix_of_one_home_does_not_settle_files_outside_it(celestea, tmp_path):
    outside = celestea.write(tmp_path / "outside/f", "old")
    steps = [write(outside), write(celestea.path / "last")]
    stop_at(lambda name, args: name == "replace" and args[1].name == "last", lambda: apply(celestea.path, steps))
    assert (celestea.doctor("--fix").exit_code, outside.read_text("utf-8")) == (3, "new")


@pytest.mark.posix("symlinks")
def test_a_removed_tree_comes_back_with_its_links_and_modes(home):
    (home.path / "tree/link").symlink_to("nowhere")
    (home.path / "tree/deep").chmod(0o500)
    before = snapshot(home.path)
    apply(home.path, [on(Remove, home.path / "tree")])
    assert sorted(os.listdir(home.path)) == ["a", "b"]
    assert (home.run("undo").exit_code, snapshot(home.path)) == (0, before)


@pytest.mark.posix("named pipes")
def test_a_tree_that_holds_a_pipe_is_refused(home):
    os.mkfifo(home.path / "tree/pipe")
    with pytest.raises(WriteError, match="not a regular file"):
        apply(home.path, [on(Remove, home.path / "tree")])
    assert (home.path / "tree/pipe").is_fifo()


def test_a_new_file_can_be_copied_from_another(home):
    apply(home.path, [write(home.path / "c", home.path / "a")])
    assert (home.path / "c").read_text("utf-8") == "old a\n"


def test_the_state_folder_follows_the_platform(monkeypatch, machine):
    monkeypatch.delenv("CELESTEA_CLI_STATE_DIR")
    assert journal_folder().is_relative_to(machine / "user")
    assert journal_folder().parent.name == "celestea-cli"


def test_a_refused_write_names_the_folder_and_not_our_temporary_file(tmp_path):
    denied = OSError(errno.EACCES, "Permission denied", str(tmp_path / f"{atomic.TEMP_PREFIX}1"))
    assert f"Permission denied ({tmp_path});" in str(write_error(denied, is_restored=True))
