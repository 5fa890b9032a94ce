"""A home works the same whatever its folder is called, and however it is reached."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.homes import Home
from tests.support.plans import other_process
from tests.variants.homes import HOMES, resave

ODD = "-a [b]* #%20 '\"{x} 家 e\u0301"
if os.name == "nt":
    ODD = ODD.replace("*", "").replace('"', "")
LINK = pytest.param("link", marks=pytest.mark.posix("symlinks"))
MIGRATIONS = {"celestea": "session-layout", "reasonix": "v4-to-v5", "codelark": "codelark", "old-codelark": "codelark"}
RESAVED = {"celestea": "workspaces.json", "reasonix": "sessions/talk.jsonl", "codelark": "data/sessions.json"}
ONLY_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")


@pytest.mark.parametrize("name", [ODD, LINK, pytest.param("caf\udce9", marks=ONLY_LINUX)], ids=ascii)
@pytest.mark.parametrize("app", HOMES)
def test_every_command_works_there(cli, app, name):
    build, _, commands = HOMES[app]
    home = build(Path(name if name == ODD else "plain").absolute())
    if name == "link":
        os.symlink(home.path, name)
    elif name != ODD:  # JSON cannot name such a folder, so the projects stay where they are.
        build(Path("second").absolute()).path.rename(name)
        if app in ("celestea", "reasonix"):
            listing = "workspaces.json" if app == "celestea" else "desktop-projects.json"
            Path(name, listing).write_bytes((home.path / listing).read_bytes())
    if app in RESAVED:
        resave(Path(name, RESAVED[app]), lambda text: text.encode("utf-8-sig"))
        assert "syntax/bom" in cli("doctor", f"--home={name}/", "--json").rules
    recheck = "doctor --fail-on warning --ignore security/key-in-log"  # A conversation there quotes a key.
    for command in ("doctor --fix", *commands, f"migrate {MIGRATIONS[app]}", recheck):
        result = cli(*command.split(), f"--home={name}/")
        if "v4-to-v5" in command and name not in (ODD, "link"):
            assert (result.exit_code, "rename it" in result.stdout) == (1, True)
            return
        assert result.exit_code == 0, (command, result.stdout, result.stderr)
    assert cli("undo").exit_code == 0


def test_an_open_file_with_brackets_in_its_name_is_not_fixed(tmp_path):
    home = Home(tmp_path / "home")
    roots = [{"name": "home", "candidates": [{"path": str(home.path)}]}]
    files = [{"id": "j.notes", "title": "Notes", "format": "jsonl", "paths": ["{home}/*.jsonl"]}]
    apps = [{"id": "j", "name": "Jotter", "roots": roots, "files": files}]
    manifest = Home(tmp_path / "package").write("manifest.json", {"version": 1, "apps": apps})
    log = home.write("notes[1].jsonl", b'{"te')
    with other_process(f"log = open({str(log)!r}, 'ab')"):
        assert home.doctor("--manifest", manifest, "--fix").exit_code == 4
