"""The real Reasonix opens and continues what `sessions restore` writes."""

import shutil
from pathlib import Path

import pytest

from tests.support.reasonix import (
    ReasonixHome,
    ask_oracle,
    copy_sample,
)
from tests.support.reasonix_restores import (
    FORMATS,
    NEWER,
    SHELVED,
    TALK,
    listed,
    lose,
    restored_session,
    texts,
)


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "home")


@pytest.fixture
def backup(tmp_path):
    return ReasonixHome(tmp_path / "backup")


ASIDE = [*SHELVED, "behind:log", "parted:log", "behind:recovery", "parted:transcript"]


@pytest.mark.shared
@pytest.mark.parametrize("kind", ["gone:schema-2", *ASIDE])
def test_the_app_continues_what_returns_from_each_place(shared, home, backup, kind):
    arguments, expected = lose(home, backup, kind)
    assert home.run("sessions", "restore", *arguments).exit_code == 0
    assert seen_by_the_app(shared, Path(restored_session(home)["path"])) == texts(expected)


def seen_by_the_app(shared, path):
    return [it["text"] for it in ask_oracle(shared, path)["conversation"]]


@pytest.mark.shared
def test_the_app_continues_restored_sessions_that_it_wrote(shared, tmp_path):
    backup, expected = copy_sample(shared, "with-caches", tmp_path / "backup")
    home, _ = copy_sample(shared, "with-caches", tmp_path / "home")
    cut, gone, *others = sorted(
        home.path.glob("projects/*/sessions-v4/*/events.frames"), key=lambda it: -it.stat().st_size
    )
    for log in (cut, *others):
        log.write_bytes(log.read_bytes()[: log.stat().st_size // 3])
    shutil.rmtree(gone.parent)
    for content in home.path.glob("projects/*/sessions-v4/.content-v1"):
        shutil.rmtree(content)
    assert home.run("sessions", "restore", "--all", "--from", backup.path).exit_code == 0
    for folder in (log.parent for log in (cut, gone, *others)):
        assert seen_by_the_app(shared, folder) == seen_by_the_app(shared, backup.path / folder.relative_to(home.path))
    deleted = home.path / expected["deleted"][0]["path"]
    assert home.run("sessions", "restore", deleted.name).exit_code == 0
    assert seen_by_the_app(shared, deleted.parent.parent / deleted.name)
    assert home.run("doctor", "--fail-on", "error").exit_code == 0


@pytest.mark.shared
@pytest.mark.parametrize(
    ("form", "newer"),
    [("v4", NEWER), ("v5", NEWER), ("v3", NEWER), ("jsonl", NEWER), ("schema-1", NEWER), ("schema-2", [])],
)
def test_the_app_continues_each_format_with_the_turns_in_place(shared, home, backup, form, newer):
    FORMATS[form](backup, TALK)
    FORMATS[form](home, TALK[:2] + newer)
    (row,) = home.run("sessions", "restore", "s", "--from", backup.path, "--json").json["restored"]
    assert seen_by_the_app(shared, Path(listed(home)[row["id"]]["path"])) == texts(TALK + newer)


@pytest.mark.shared
def test_the_app_takes_turns_that_go_before_its_own_while_its_cache_is_there(shared, tmp_path):
    home, _ = copy_sample(shared, "with-caches", tmp_path / "home")
    log = max(home.path.glob("projects/*/sessions-v4/*/events.frames"), key=lambda it: it.stat().st_size)
    backup = ReasonixHome(tmp_path / "backup")
    backup.add_store(log.parent.name, TALK, root=log.parents[1].relative_to(home.path))
    before = seen_by_the_app(shared, log.parent)
    assert home.run("sessions", "restore", "--all", "--from", backup.path).exit_code == 0
    assert seen_by_the_app(shared, log.parent) == texts(TALK) + before
