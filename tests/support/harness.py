"""The one story that every fix and migration must tell."""

import os
import stat
from pathlib import Path

from celestea_cli.manifest.discovery import name_pattern
from celestea_cli.manifest.spec import load_manifest
from tests.support.command import command_of
from tests.support.homes import as_kept, snapshot

FIX = ("doctor", "--fix")
UNSAFE_FIX = ("doctor", "--fix", "--unsafe")


def prove_repair(home, rule, command=FIX, *, remains=(), check=None, tree=None, run=None):
    """Damage found, dry run idle and exact, repair made, doctor clean, second run idle, undo exact.

    `remains` names the warnings and errors that may be left. `check` is called while the repair is in place. `tree` is
    the folder that is compared, by default the home, and `run` stands in for `home.run`. Returns the repair's result.
    """
    tree, run = tree or home.path, run or home.run
    damaged = snapshot(tree)
    found = run("doctor", "--json")
    assert rule is None or rule in found.rules, found.json["findings"]
    if command == UNSAFE_FIX:
        assert "unsafe" in {finding["fix"] for finding in found.findings(rule)}
        assert rule in run(*FIX, "--select", rule, "--json").rules
        assert snapshot(tree) == damaged, "a safe run made an unsafe fix"

    journal = _journal()
    preview = run(*command, "--dry-run", "--json").json
    assert (preview["dry_run"], preview["operation"]) == (True, None)
    assert preview["changes"]
    assert "Dry run" in run(*command, "--dry-run").stdout
    assert (snapshot(tree), _journal()) == (damaged, journal), "a dry run wrote something"

    result = run(*command, "--json")
    assert result.json["operation"], result.json
    assert preview["changes"] == result.json["changes"], "the dry run and the real run differ"
    _assert_declared(command, result.json["changes"])
    repaired = snapshot(tree)
    assert repaired != damaged
    left = run("doctor", "--json").json["findings"]
    assert [it for it in left if (it["severity"] != "note" or it["rule"] == rule) and it["rule"] not in remains] == []
    if check:
        check()

    journal = _journal()
    again = run(*command, "--json").json
    assert (again["operation"], again["changes"]) == (None, [])
    assert (snapshot(tree), _journal()) == (repaired, journal), "a second run wrote something"

    undone = run("undo", "--json")
    assert (undone.exit_code, undone.json["operation"]) == (0, result.json["operation"])
    assert snapshot(tree) == damaged
    return result


def holds(path, content, mode=None):
    """A `check` for `prove_repair`."""

    def check():
        assert path.read_bytes() == (content.encode() if isinstance(content, str) else content)
        assert mode is None or stat.S_IMODE(path.stat().st_mode) == as_kept(mode)

    return check


def _journal():
    folder = Path(os.environ["CELESTEA_CLI_STATE_DIR"], "journal")
    return snapshot(folder) if folder.exists() else {}


def _assert_declared(command, changes):
    """Each file that changed, alone or in a folder, is of a kind that the manifest says the command writes."""
    writes = command_of([str(word) for word in command]).writes
    specs = [spec for app in load_manifest().apps for spec in app.files]
    for change in [] if "*" in writes else changes:
        path = Path(change["path"])
        for file in path.rglob("*") if path.is_dir() else [path]:
            if file.is_relative_to(path / "legacy"):  # Copies of a new session's originals, which no app reads as such.
                continue
            kinds = {spec.id for spec in specs for pattern in spec.paths if _is_named(file, pattern)}
            assert not kinds or not kinds.isdisjoint(writes), f"{file} is not among the writes of {command}"
            assert kinds or path.is_dir() or change["action"] != "edit", f"{file} is of no known kind"


def _is_named(file, pattern):
    parts = pattern.split("/")[1:]
    return all(name_pattern(part).fullmatch(name) for part, name in zip(parts[::-1], file.parts[::-1], strict=False))
