"""Hard links, ACLs and extended attributes: a change reaches no other name, and gives nobody new access."""

import os
import shutil
import struct

import pytest

from celestea_cli.model.plan import Append, Chmod, Edit, Remove, Splice, Write
from celestea_cli.store.attributes import ACL, attributes_of
from tests.support.homes import snapshot
from tests.support.plans import apply, on, write

STEPS = {
    "append": lambda path: on(Append, path, b"more"),
    "chmod": lambda path: on(Chmod, path, 0o600),
    "edit": lambda path: on(Edit, path, (Splice(3, 6),), keep_mtime=True),
    "write": write,
    "remove": lambda path: on(Remove, path),
}
each_step = pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)


def share(path, name=ACL, user=4321):
    """Lets one more user read, and the file's group do nothing."""
    anyone = 2**32 - 1
    entries = [(1, 7 if path.is_dir() else 6, anyone), (2, 4, user), (4, 0, anyone), (16, 4, anyone), (32, 0, anyone)]
    try:
        os.setxattr(path, name, struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries))
        os.setxattr(path, "user.note", b"kept")
    except (AttributeError, OSError):
        pytest.skip("needs ACLs and extended attributes")


def facts(root):
    return snapshot(root), {path: (path.stat().st_mtime_ns, attributes_of(path)) for path in root.rglob("?")}


@each_step
def test_neither_a_change_nor_its_undo_reaches_a_hard_linked_copy(home, tmp_path, step):
    old = snapshot(home.path)
    first = shutil.copytree(home.path, tmp_path / "first", copy_function=os.link)
    first_facts = facts(first)
    apply(home.path, [step(home.path / "a")])
    second = shutil.copytree(home.path, tmp_path / "second", copy_function=os.link)
    second_facts = facts(second)
    assert snapshot(second) != old
    assert (home.run("undo").exit_code, snapshot(home.path)) == (0, old)
    assert (facts(first), facts(second)) == (first_facts, second_facts)


@pytest.mark.posix("extended attributes")
@pytest.mark.parametrize("is_linked", [False, True])
@each_step
def test_attributes_survive_a_change_and_its_undo(home, tmp_path, step, is_linked):
    file = home.path / "a"
    share(file)
    if is_linked:
        os.link(file, tmp_path / "other")
    before, taken = facts(home.path), step(file)
    apply(home.path, [taken])
    if not isinstance(taken, Remove | Chmod):
        assert attributes_of(file) == before[1][file][1]
    assert (home.run("undo").exit_code, facts(home.path)) == (0, before)


@pytest.mark.posix("extended attributes")
def test_a_replaced_or_restored_file_inherits_no_acl(home):
    share(home.path, "system.posix_acl_default")
    apply(home.path, [write(home.path / "a"), on(Remove, home.path / "tree")])
    assert attributes_of(home.path / "a") == ()
    assert home.run("undo").exit_code == 0
    assert {attributes_of(path) for path in home.path.rglob("*")} == {()}


@pytest.mark.posix("extended attributes")
def test_a_new_file_is_no_more_open_than_the_default_acl_allows(home):
    share(home.path, "system.posix_acl_default")
    apply(home.path, [on(Write, home.path / "c", b"new", 0o666)])
    assert snapshot(home.path)["c"] == (0o640, b"new")


@pytest.mark.posix("extended attributes")
def test_a_new_log_takes_the_acl_of_the_segment_whose_mode_it_takes(celestea):
    segment = celestea.log.rename(f"{celestea.log}.1")
    share(segment)
    assert celestea.doctor("--fix").json["operation"]
    assert os.getxattr(celestea.log, ACL) == os.getxattr(segment, ACL)


@pytest.mark.posix("extended attributes")
def test_a_removed_tree_comes_back_with_its_acls(home):
    paths = [home.path / "tree/deep", home.path / "tree/x"]
    for path in paths:
        share(path)
    before = list(map(attributes_of, paths))
    apply(home.path, [on(Remove, home.path / "tree")])
    assert (home.run("undo").exit_code, list(map(attributes_of, paths))) == (0, before)


@pytest.mark.posix("extended attributes")
def test_a_new_mode_does_not_widen_an_acl(home):
    share(home.path / "a")
    (home.path / "a").chmod(0o600)
    apply(home.path, [on(Write, home.path / "a", b"new", 0o660)])
    assert snapshot(home.path)["a"] == (0o600, b"new")


@pytest.mark.posix("extended attributes")
def test_undo_does_not_bring_back_an_acl_that_was_changed_since(home):
    share(home.path / "a")
    apply(home.path, [write(home.path / "a")])
    share(home.path / "a", user=4322)
    assert home.run("undo", "--json").json["error"]["code"] == "conflict"
