"""`celestea demo`, the commands that it suggests, and its picture."""

import os
import re
import subprocess
from xml.etree import ElementTree

import pytest

from tests.support.codelark import CONFIG
from tests.support.command import CELESTEA, advised_args
from tests.support.homes import Home, snapshot
from tools.picture import PICTURE, draw

STORY = {
    ("celestea", "state/conflict-copy"),
    ("celestea", "syntax/bad-line"),
    ("celestea", "security/open-mode"),
    ("celestea", "state/stale-worker"),
    ("reasonix", "syntax/false-tail"),
    ("reasonix", "legacy/not-in-v5"),
    ("codelark", "legacy/bindings"),
}
if os.name != "posix":
    STORY.remove(("celestea", "security/open-mode"))


def found(report):
    return sorted((finding["app"], finding["rule"]) for finding in report["findings"])


def test_a_reader_that_has_left_is_named_as_the_cause(tmp_path):
    command = [*CELESTEA, "demo", tmp_path / "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"cannot write the output: Broken pipe" in process.stderr.read()


def test_it_shows_the_damage_of_each_app_and_changes_nothing_else(cli, machine, tmp_path):
    before = snapshot(machine)
    result = cli("demo", tmp_path / "demo", "--json")
    assert (result.exit_code, found(result.json["doctor"])) == (0, sorted(STORY))
    assert snapshot(machine) == before
    assert [path.name for path in tmp_path.iterdir()] == ["demo"]


def test_each_suggested_command_works_as_printed_and_in_order(cli, tmp_path):
    home = tmp_path / "my 演示"
    lines = cli("demo", home).stdout.partition("try anything on it:\n")[2].splitlines()
    results = [cli(*advised_args(line)) for line in lines]
    assert [result.exit_code for result in results] == [0] * 8
    fix, restore, _, search, ledger, upgrade, migrate, undo = (result.stdout for result in results)
    assert f"Made {3 if os.name == 'posix' else 2} changes" in fix
    assert "shop/refunds" in restore
    assert all(app in search for app in ("celestea", "reasonix", "codelark"))
    assert "0.366" in ledger
    assert "2 imported" in upgrade
    assert "channel-chats.json" in migrate
    assert "Undone" in undo


def test_following_the_hints_leaves_no_finding(cli, demo_home):
    for command in ("doctor --fix", "sessions restore --all", "registry gc", "migrate v4-to-v5", "migrate codelark"):
        assert cli(*command.split()).exit_code == 0
    assert found(cli("doctor", "--home", demo_home, "--json").json) == []


def test_settings_given_to_codelark_do_not_trouble_reasonix(cli, demo_home):
    Home(demo_home).write("config.toml", CONFIG, 0o600)
    assert found(cli("doctor", "--home", demo_home, "--json").json) == sorted(STORY)


def test_it_leaves_a_folder_with_data_alone(cli, celestea):
    before = snapshot(celestea.path)
    assert cli("demo", celestea.path).exit_code == 2
    assert snapshot(celestea.path) == before


@pytest.mark.posix("the picture is drawn in /tmp, with HOME as the only home")
def test_the_picture_tells_its_story_and_needs_no_network():
    story = "state/session-vanished.*syntax/bad-line.*write a session.*keep every good record.*Nothing wrong"
    for source in (draw(), PICTURE.read_text(encoding="utf-8")):
        text = " ".join("".join(ElementTree.fromstring(source).itertext()).split())
        assert re.search(story, text)
        assert "/tmp/" not in text
        assert source.count("://") == 1  # The name of SVG's namespace.
