"""Doctor gives back a broken or vanished settings file from our backups, or from a copy of the home."""

import shutil

import pytest

from tests.backups.conftest import create
from tests.support.command import run_cli
from tests.support.harness import UNSAFE_FIX, holds, prove_repair
from tests.support.homes import Home

DAMAGE = {"syntax/empty": b"", "syntax/zeroed": b"\0" * 40, "syntax/malformed": b'{"prov', "state/missing-file": None}


def damage(path, content):
    path.unlink() if content is None else path.write_bytes(content)


@pytest.mark.parametrize("name", ["providers.json", "workspaces.json"])
@pytest.mark.parametrize("rule", DAMAGE)
def test_the_newest_valid_copy_comes_back(home, rule, name):
    create(home)
    path = home.write(name, (home.path / name).read_bytes() + b"\n")
    good = path.read_bytes()
    create(home)
    damage(path, DAMAGE[rule])
    create(home)
    prove_repair(home, rule, UNSAFE_FIX, check=holds(path, good, 0o600 if name == "providers.json" else None))


@pytest.mark.parametrize("content", DAMAGE.values())
@pytest.mark.parametrize(
    ("app", "name", "good"),
    [
        ("reasonix", "config.toml", 'language = "en"\n'),
        ("codelark", "data/sessions.json", '{"s": {"id": "s"}}'),
    ],
)
def test_other_apps_settings_come_back(tmp_path, app, name, good, content):
    other = Home(tmp_path / app)
    path = other.write(name, good)
    other.write("desktop-tabs.json" if app == "reasonix" else "data/offsets.json", {})
    create(other, "--app", app)
    damage(path, content)
    other.run(*UNSAFE_FIX, "--app", app)
    assert path.read_text("utf-8") == good


def test_the_fix_is_offered_only_with_a_valid_copy(home, tmp_path):
    copy = shutil.copytree(home.path, tmp_path / "copy")
    (copy / "providers.json").chmod(0o644)
    home.write("providers.json", "")
    assert home.run("doctor", "--json").finding("syntax/empty")["fix"] is None
    (home.path / "providers.json").unlink()
    assert "state/missing-file" not in home.run("doctor", "--json").rules
    hint = home.run("doctor", "--from", copy, "--json").finding("state/missing-file")["hint"]
    assert f"--fix --unsafe --from {copy} --home {home.path}" in hint
    assert home.run(*UNSAFE_FIX, "--from", copy).exit_code == 0
    holds(home.path / "providers.json", (copy / "providers.json").read_bytes(), 0o600)()
    assert home.run("doctor", "--from", tmp_path / "app").exit_code == 3


def test_a_backup_with_another_data_folder_says_nothing_of_this_one(home, tmp_path):
    Home(tmp_path).write("data/prompts.json", {"prompts": []})
    create(home, "--data-dir", tmp_path / "data")
    assert "state/missing-file" not in home.run("doctor", "--json").rules


def test_what_a_migration_or_its_undo_removed_has_not_vanished(demo_home):
    def missing():
        return run_cli("doctor", "--json").findings("state/missing-file")

    before = missing()
    for step in (("migrate", "codelark"), ("undo",), ("migrate", "v4-to-v5"), ("undo",)):
        run_cli("backup", "create")
        run_cli(*step)
        assert missing() == before, step
