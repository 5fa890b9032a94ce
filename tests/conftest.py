import os
from pathlib import Path

import pytest

from celestea_cli.model.advice import Advice
from celestea_cli.model.errors import CommandError
from tests.support.celestea import CelesteaHome
from tests.support.command import run_cli

SHARED = Path(__file__).resolve().parents[2] / "shared"
APP_VARIABLES = ("CELESTEA_", "REASONIX_", "CODELARK_", "XDG_")
FOLDERS = {
    "user": ("HOME", "USERPROFILE"),
    "user/AppData/Roaming": ("APPDATA",),
    # On Windows platformdirs asks the shell, and heeds only a variable of its own.
    "user/AppData/Local": ("LOCALAPPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"),
    "tmp": ("TMPDIR", "TEMP", "TMP"),
    "state": ("CELESTEA_CLI_STATE_DIR",),
}


def pytest_collection_modifyitems(items):
    for item in items:
        if "shared" in item.fixturenames:
            item.add_marker(pytest.mark.shared)
        for mark in item.iter_markers("posix"):
            (reason,) = mark.args
            item.add_marker(pytest.mark.skipif(os.name != "posix", reason=f"needs POSIX: {reason}"))


@pytest.fixture(autouse=True)
def machine(tmp_path_factory, monkeypatch):
    """An empty user, temp folder, working directory and state folder, so that no test sees real data."""
    root = tmp_path_factory.mktemp("machine")
    for name in list(os.environ):
        if name.startswith(APP_VARIABLES) or name in ("NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    for folder, variables in FOLDERS.items():
        for variable in variables:
            monkeypatch.setenv(variable, str(root / folder))
    for folder in ("user", "tmp", "cwd"):
        (root / folder).mkdir()
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("VISUAL", "true" if os.name == "posix" else "cmd /c rem")
    monkeypatch.chdir(root / "cwd")
    return root


@pytest.fixture(autouse=True)
def advice_keeps_its_commands(monkeypatch):
    """An f-string would flatten advice, whose commands would then point at the user's own home."""

    def refuse(value, _):
        assert not isinstance(str(value), Advice), "extend advice with +, not in an f-string"
        return str(value)

    for kind in (Advice, CommandError):
        monkeypatch.setattr(kind, "__format__", refuse, raising=False)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference material in a folder named shared beside the checkout")
    return SHARED


@pytest.fixture
def cli():
    return run_cli


@pytest.fixture
def demo_home(tmp_path, monkeypatch):
    """A fresh demo folder, which each app's variable names."""
    folder = tmp_path / "demo"
    assert run_cli("demo", folder, "--quiet").exit_code == 0
    for variable in ("CELESTEA_HOME", "REASONIX_HOME", "CODELARK_HOME"):
        monkeypatch.setenv(variable, str(folder))
    return folder


@pytest.fixture
def celestea(tmp_path):
    return CelesteaHome(tmp_path / "celestea")


@pytest.fixture
def outside_any_container(monkeypatch):
    """Makes an absent pid count as gone, wherever the tests run."""
    monkeypatch.setattr("celestea_cli.apps.celestea.workers.status.sees_all_processes", lambda: True)
