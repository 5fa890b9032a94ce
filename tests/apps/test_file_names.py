"""A file's name is spelt in the manifest, or in the app's layout.py, and nowhere else in the app's code."""

import ast
from pathlib import Path

import pytest

from celestea_cli import apps
from celestea_cli.manifest.spec import load_manifest


def spellings_in(source, names):
    """Return the strings that have one of these names as a part of a path. A sentence may mention a file."""
    strings = [node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)]
    return [text for text in strings if isinstance(text, str) and " " not in text and names & set(text.split("/"))]


@pytest.mark.parametrize("app", load_manifest().apps, ids=lambda app: app.id)
def test_only_the_layout_spells_a_name_that_the_manifest_has(app):
    last_parts = {path.rpartition("/")[2] for file in app.files for path in file.paths}
    names = {name for name in last_parts if "." in name and "*" not in name}
    modules = [path for path in (Path(apps.__file__).parent / app.id).rglob("*.py") if path.name != "layout.py"]
    assert names
    assert modules

    spelt = [(path.name, text) for path in modules for text in spellings_in(path.read_text(encoding="utf-8"), names)]

    assert spelt == []


def test_a_name_is_found_in_a_path_but_not_in_a_sentence():
    source = 'print(home / "a.json", f"{home}/a.json", "a.json is missing")'

    assert sorted(spellings_in(source, {"a.json"})) == ["/a.json", "a.json"]
