"""`pyproject.toml` declares what the code imports, and nothing else."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tools.generate import CHECKOUT

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
OURS = {"benchmarks", "celestea_cli", "fuzz", "tests", "tools"}
# The standard library's zoneinfo loads this on a system that has no time zone files.
LOADED_FOR_US = {"tzdata"}


def names(requirements):
    return {re.match(r"[\w.-]+", line)[0].lower().replace("_", "-") for line in requirements}


def imported_by(*folders):
    """The distributions that the code in these folders imports. One that is not installed goes by its module's name."""
    modules = set()
    for path in (path for folder in folders for path in (CHECKOUT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    foreign = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - OURS
    owners = packages_distributions() | {name: ["pywin32"] for name in foreign if name.startswith(("win", "pywin"))}
    return names(owners.get(module, [module])[0] for module in foreign)


def test_the_package_imports_exactly_its_dependencies():
    assert imported_by("celestea_cli") == names(PROJECT["dependencies"]) - LOADED_FOR_US


def test_the_code_around_the_package_imports_only_what_is_declared():
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    assert imported_by(*OURS - {"celestea_cli"}, "examples") <= names(PROJECT["dependencies"] + extras)


def test_every_dependency_has_a_lower_bound():
    assert [line for line in PROJECT["dependencies"] if not re.match(r"[\w\[\].-]+>=\d", line)] == []
