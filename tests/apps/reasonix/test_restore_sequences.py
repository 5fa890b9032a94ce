"""No order of events, and no kill, makes a restore lose or repeat a Reasonix turn."""

import pytest

from celestea_cli.apps.reasonix.formats.stores.frames import read_commits
from celestea_cli.apps.reasonix.formats.stores.records import Commit
from tests.support.crashes import each_crash
from tests.support.reasonix import (
    ReasonixHome,
    commit_frames,
    said,
)
from tests.support.reasonix_restores import SHELVED, lose, restored_session, shown, texts
from tests.support.restores import Driver, LineDriver, exchange, prove_restores


@pytest.fixture
def home(tmp_path):
    return ReasonixHome(tmp_path / "home")


@pytest.fixture
def backup(tmp_path):
    return ReasonixHome(tmp_path / "backup")


class StoreDriver(Driver):
    session_id = "s"

    def __init__(self, home):
        self.home, self.log = home, home.add_store("s") / "events.frames"

    def add(self, *events):
        commits = [it for it in read_commits(self.log) if isinstance(it, Commit)]
        padding = [[("diagnostic", {})] * len(commit.events) for commit in commits]
        whole = self.log.read_bytes()[: commits[-1].end if commits else 0]  # The app cuts a torn tail off.
        self.log.write_bytes(whole + list(commit_frames([*padding, events]))[-1])

    def say(self, question):
        self.add(*map(said, exchange(question)))

    def cut(self, chance):
        self.log.write_bytes(self.log.read_bytes()[: chance.randint(0, self.log.stat().st_size)])

    def clear(self):
        self.log.write_bytes(b"")

    def compact(self):
        self.add(("model/context-replace", {"messages": []}))

    def questions(self, session_id=None):
        return [it["content"] for it in shown(self.home, session_id or "s") if it["role"] == "user"]


class TranscriptDriver(LineDriver):
    session_id = "s"

    def __init__(self, home):
        self.home, self.log = home, home.add_transcript("s")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("driver", [StoreDriver, TranscriptDriver])
def test_every_saved_turn_returns_once_and_in_order(home, driver, seed):
    prove_restores(driver(home), seed, events=14)


@pytest.mark.posix("fork")
@pytest.mark.parametrize("kind", ["cut:v5", "gone:v5", "cut:jsonl", "registry:archived", SHELVED[-1], "parted:log"])
def test_a_killed_restore_is_finished_by_the_next(home, backup, kind):
    arguments, expected = lose(home, backup, kind)
    for _ in each_crash(lambda: home.run("sessions", "restore", *arguments), [home.path]):
        assert home.run("sessions", "restore", *arguments).exit_code == 0
        assert texts(shown(home, restored_session(home)["id"])) == texts(expected)
