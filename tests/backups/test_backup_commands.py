"""What a backup holds, that it appears whole or not at all, and which backups stay."""

import json
import os
import shutil
import stat
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from celestea_cli.store.mirror import Mirror
from tests.backups.conftest import LOG, PROVIDERS, create, turns
from tests.support.command import run_cli
from tests.support.crashes import FULL_DISK, KILL, each_crash
from tests.support.homes import Home, as_kept, snapshot

RECORD = ".celestea-backup.json"


def listed():
    return [Path(it["path"]) for it in run_cli("backup", "ls", "--json").json["backups"]]


def copied(backup):
    return {name: entry[1] for name, entry in snapshot(backup).items() if str(name) != RECORD}


def age(backup, **delta):
    record = Home(backup).read(RECORD)
    taken = datetime.fromisoformat(record["taken"]) - timedelta(**delta)
    Home(backup).write(RECORD, record | {"taken": taken.isoformat()})


def ids(folder, *more):
    return sorted(
        it["id"] for it in run_cli("sessions", "ls", "--all", "--json", "--home", folder, *more).json["sessions"]
    )


def test_a_backup_is_a_private_copy_that_shares_only_with_the_one_before(home):
    before, first = snapshot(home.path), create(home)
    assert (copied(first), snapshot(home.path)) == (copied(home.path), before)
    assert stat.S_IMODE(first.stat().st_mode) == as_kept(0o700)
    age(first, days=1)
    old = (home.path / LOG).stat()
    home.write(LOG, turns("a", "c"))
    os.utime(home.path / LOG, ns=(old.st_atime_ns, old.st_mtime_ns))
    second = create(home)
    assert copied(second) == copied(home.path)
    assert (second / "providers.json").samefile(first / "providers.json")
    assert (home.path / "providers.json").stat().st_nlink == 1


def test_each_app_lists_the_same_sessions_in_its_backup(demo_home):
    for backup in run_cli("backup", "create", "--json").json["backups"]:
        assert ids(backup["path"], "--app", backup["app"]) == ids(demo_home, "--app", backup["app"]) != []


def test_a_backup_has_the_projects_sessions_and_never_shows_later_ones(home, tmp_path):
    project = Home(tmp_path / "app")
    for folder in (".celestea/sessions/legacy", ".celestea/sessions/one", "oldest"):
        project.write(f"{folder}/cli-main.jsonl", turns(folder))
    backup = create(home)
    project.write(".celestea/sessions/later/cli-main.jsonl", turns("later"))
    assert ids(backup) == ["app/legacy", "app/oldest", "app/one", "app/one@legacy"]
    assert (backup / LOG).read_text("utf-8") == turns("a", "b")


def test_a_transcript_that_only_a_tab_names_is_copied(tmp_path):
    home = Home(tmp_path / "reasonix")
    transcript = Home(tmp_path).write("elsewhere/sessions/far.jsonl", '{"role":"user","content":"hi"}\n')
    home.write("desktop-tabs.json", {"tabs": [{"scope": "global", "sessionPath": str(transcript)}]})
    backup = create(home, "--app", "reasonix")
    (session,) = run_cli("sessions", "ls", "--all", "--json", "--home", backup).json["sessions"]
    assert Path(session["path"]) == backup / "sessions/far.jsonl"


def test_of_a_separate_data_folder_only_the_apps_files_are_taken(home, tmp_path):
    data = Home(tmp_path / "checkout")
    for name in ("providers.json", "usage-ledger.jsonl.1", "worker-results/w.md", "package.json"):
        data.write(name, "{}")
    backup = create(home, "--data-dir", data.path)
    assert (backup / "providers.json").read_text("utf-8") == "{}"
    assert [(backup / it).exists() for it in ("usage-ledger.jsonl.1", "worker-results/w.md", "package.json")] == [
        1,
        1,
        0,
    ]


@pytest.mark.posix("named pipes")
def test_links_are_followed_and_what_cannot_be_read_is_said(home, tmp_path):
    (home.path / "mcp.json").symlink_to(Home(tmp_path).write("dotfile", "{}"))
    (home.path / "loop").symlink_to(home.path)
    (home.path / "prompts.json").symlink_to(tmp_path / "unplugged")
    os.mkfifo(home.path / "pricing.json")
    result = home.run("backup", "create", "--quiet")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "prompts.json" in result.stderr
    assert "pricing.json" in result.stderr
    assert not (listed()[0] / "mcp.json").is_symlink()
    assert (listed()[0] / "mcp.json").read_text("utf-8") == "{}"


def test_a_rotation_and_a_deletion_during_the_copy_are_no_failure(home, monkeypatch):
    put, log = Mirror._put, home.path / LOG
    os.utime(log.parent, (0, 0))

    def meanwhile(mirror, path, name, status):
        if name == "providers.json":
            os.unlink(path)
        if name == LOG and not Path(f"{log}.1").exists():
            log.rename(f"{log}.1")
            log.write_text(turns("c"))
        put(mirror, path, name, status)

    monkeypatch.setattr(Mirror, "_put", meanwhile)
    assert copied(create(home)) == copied(home.path)


@pytest.mark.posix("fork")
@pytest.mark.parametrize("fault", [KILL, FULL_DISK])
def test_a_crash_leaves_only_whole_backups(home, fault):
    states = [copied(create(home))]
    home.write(LOG, turns("a", "b", "c"))
    states.append(copied(home.path))
    for crash in each_crash(lambda: home.run("backup", "create"), [], fault):
        assert listed(), crash
        assert all(copied(backup) in states for backup in listed()), crash
        assert fault == KILL or crash.status in (0, 3)
        backup = create(home)
        assert list(backup.parent.iterdir()) == [backup]


def test_the_newest_of_each_of_14_days_stays(home):
    made = []
    for days in (20, 14, 13, 2, 2, 0, 0):
        made.append(create(home))
        age(made[-1], days=days)
    assert [create(home), made[4], made[2]] == listed()


HARMS = {
    "cut": lambda home: home.write(LOG, turns("a", "a newer and longer turn")),
    "deleted": lambda home: shutil.rmtree((home.path / LOG).parent),
    "broken settings": lambda home: home.write("providers.json", "{"),
    "reset settings": lambda home: home.write("providers.json", {"providers": []}),
    "ledger": lambda home: home.write("usage-ledger.jsonl", '{"row":2}\n'),
    "image": lambda home: (home.path / LOG).with_name("attachments").joinpath("a.png").unlink(),
}
CHANGES = {
    "grown": lambda home: home.write(LOG, turns("a", "b", "c")),
    "rewritten": lambda home: home.write(LOG, turns("new", "a", "b")),
    "renamed": lambda home: (home.path / LOG).parent.rename(home.path / "workspaces/app/sessions/two"),
    "rotated": lambda home: (home.path / "usage-ledger.jsonl").rename(home.path / "usage-ledger.jsonl.1"),
    "settings": lambda home: home.write("providers.json", PROVIDERS | {"default_model": "m"}),
}


@pytest.mark.parametrize("change", [*HARMS, *CHANGES])
def test_a_backup_stays_while_it_alone_holds_something(home, change):
    home.write("usage-ledger.jsonl", '{"row":1}\n')
    home.write("workspaces/app/sessions/one/attachments/a.png", "image")
    first = create(home)
    (HARMS | CHANGES)[change](home)
    create(home)
    last = create(home)
    assert listed() == ([last, first] if change in HARMS else [last])


def test_prune_names_what_goes_and_keeps_the_newest(home, tmp_path):
    first = create(home, "--to", tmp_path / "disk")
    HARMS["cut"](home)
    last = create(home, "--to", tmp_path / "disk")
    assert "app/one" in run_cli("backup", "prune", "--older-than", "0s", "--dry-run").stdout
    assert run_cli("backup", "prune", "--older-than", "1d").exit_code == 0
    assert listed() == [last, first]
    assert "app/one" in run_cli("backup", "prune", "--older-than", "0s").stdout
    assert listed() == [last]


@pytest.mark.posix("symlinks")
@pytest.mark.parametrize("name", ["latest", "0-latest"])
def test_a_link_to_a_backup_does_not_pass_for_a_second_copy(home, name):
    first = create(home)
    first.with_name(name).symlink_to(first)
    HARMS["cut"](home)
    last = create(home)
    assert (first / LOG).read_text("utf-8") == turns("a", "b")
    assert listed() == [last, first]


@pytest.mark.posix("symlinks")
def test_prune_keeps_the_newest_backup_that_a_link_also_leads_to(home, tmp_path):
    only = create(home, "--to", tmp_path / "disk")
    (tmp_path / "disk/agent").symlink_to(only.parent)
    assert run_cli("backup", "prune", "--older-than", "0s").exit_code == 0
    assert listed() == [only]


def test_a_backup_that_was_copied_out_or_renamed_is_never_removed(home, tmp_path):
    first = create(home, "--to", tmp_path / "disk")
    in_use = Home(Path(shutil.copytree(first, tmp_path / "disk/restored/celestea")))
    in_use.write(LOG, turns("a", "b", "said only here"))
    renamed = first.rename(first.with_name("before-the-upgrade"))
    last = create(home, "--to", tmp_path / "disk")
    assert run_cli("backup", "prune", "--older-than", "0s").exit_code == 0
    assert set(listed()) == {last, renamed, in_use.path}


def test_a_fix_in_one_backup_changes_no_other(home):
    home.write(LOG, turns("a") + '{"type":"us')
    home.write("usage-ledger.jsonl", "{}", 0o644)
    age(first := create(home), days=1)
    second, before = create(home), snapshot(first)
    assert len(run_cli("doctor", "--fix", "--home", second, "--json").json["changes"]) > 1
    assert snapshot(first) == before


def test_backups_are_not_put_in_the_home(home):
    assert home.run("backup", "create", "--to", home.path / "backups").exit_code == 2


def test_a_rewritten_cache_keeps_no_backup_but_a_lost_turn_does(shared, tmp_path):
    home = Home(Path(shutil.copytree(shared / "samples/with-caches", tmp_path / "reasonix")))
    create(home)
    for cache in home.path.rglob("recent-v1.json"):
        cache.write_bytes(b" " + cache.read_bytes())
    assert [whole := create(home)] == listed()
    log = max(home.path.rglob("events.frames"), key=lambda path: path.stat().st_size)
    log.write_bytes(b"")
    shutil.rmtree(log.parents[1] / ".recovery-cache" / log.parent.name)
    assert [create(home), whole] == listed()


@pytest.mark.parametrize(("texts", "stays"), [("ac", True), ("cab", False)])
@pytest.mark.parametrize(("app", "name"), [("reasonix", "sessions/s.jsonl"), ("codelark", "data/messages/s.jsonl")])
def test_the_turns_of_every_app_are_compared(tmp_path, app, name, texts, stays):
    def backup_of(texts):
        home.write(name, "".join(json.dumps({"role": "user", "content": text}) + "\n" for text in texts))
        return create(home, "--app", app)

    home = Home(tmp_path / app)
    first, last = backup_of("ab"), backup_of(texts)
    assert listed() == ([last, first] if stays else [last])


@pytest.mark.posix("symlinks")
@pytest.mark.parametrize("target", ["disk", "disk/place"])
def test_backups_do_not_nest_through_a_symlink(home, tmp_path, target):
    Home(tmp_path).write("disk/place/mine.txt", "x")
    (home.path / "link").symlink_to(tmp_path / target)
    create(home, "--to", tmp_path / "disk/place")
    backup = create(home, "--to", tmp_path / "disk/place")
    assert [len(list(backup.rglob(name))) for name in (RECORD, "providers.json", "mine.txt")] == [1, 1, 1]


def test_backups_do_not_nest_in_a_separate_state_folder(home, tmp_path, monkeypatch):
    Home(tmp_path).write("config/config.toml", "")
    Home(tmp_path).write("apart/mine.txt", "x")
    monkeypatch.setenv("REASONIX_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("REASONIX_STATE_HOME", str(tmp_path / "apart"))
    create(home, "--to", tmp_path / "apart")
    for _ in range(2):
        result = run_cli("backup", "create", "--app", "reasonix", "--json", "--to", tmp_path / "apart")
    backup = Path(result.json["backups"][0]["path"])
    assert [len(list(backup.rglob(name))) for name in (RECORD, "mine.txt")] == [1, 1]
