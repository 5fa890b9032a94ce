import os
import sys
from pathlib import Path

import pytest

from celestea_cli.store.folders import state_folder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems have other folders")


@pytest.fixture
def user(machine, monkeypatch):
    monkeypatch.delenv("CELESTEA_CLI_STATE_DIR")
    return machine / "user"


def test_by_default_it_lies_in_the_users_home(user):
    assert state_folder() == user / ".local/state/celestea-cli"


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs root")
def test_root_keeps_out_of_the_journal_of_a_user_whose_home_it_inherited(user):
    os.chown(user, 65534, 65534)
    assert state_folder() == Path("~root/.local/state/celestea-cli").expanduser()
