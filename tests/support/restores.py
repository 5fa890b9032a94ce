"""The story that every app's restore must survive, in any order of events."""

import random
import shutil
from abc import ABC, abstractmethod

from tests.support.homes import jsonl, snapshot


class Driver(ABC):
    """Does to one session what its app, or a crash, would. A turn is known by its question."""

    home = None
    session_id = ""

    @abstractmethod
    def say(self, question):
        """Add a turn, whose answer depends on the question alone."""

    @abstractmethod
    def cut(self, chance):
        """Lose the end of the history, at a place that the `random.Random` picks."""

    @abstractmethod
    def clear(self):
        """Lose all of the history."""

    def compact(self):
        """Compact as the app does, if it can."""
        return

    @abstractmethod
    def questions(self, session_id=None):
        """Return the questions that the session shows, without summaries."""

    def on_disk(self):
        """Return the questions that any file of the home holds."""
        return self.questions()


def prove_restores(driver, seed, events=24):
    """After a restore, every turn that a backup or the home held is there, once and in order."""
    chance, home = random.Random(seed), driver.home
    said, saved = [], set()
    for _ in range(events):
        event = chance.choices(["grow", "back up", "cut", "compact", "clear"], [9, 4, 3, 3, 1])[0]
        if event == "grow" or not said:
            for _ in range(chance.randint(1, 6)):
                said.append(f"question {len(said)}.")
                driver.say(said[-1])
        elif event == "back up":
            assert home.run("backup", "create").exit_code == 0
            saved.update(driver.on_disk())
        elif event == "cut":
            driver.cut(chance)
        else:
            getattr(driver, event)()
    driver.say("the newest question")
    saved.update(driver.on_disk())
    result = home.run("sessions", "restore", driver.session_id, "--json")
    assert result.exit_code == 0, result.stdout
    holder = next((row["id"] for row in reversed(result.json["restored"])), driver.session_id)
    expected, found = [it for it in (*said, "the newest question") if it in saved], driver.questions(holder)
    assert found == expected, (found, expected)
    restored = snapshot(home.path)
    for wanted in (driver.session_id, "--all"):
        assert home.run("sessions", "restore", wanted, "--json").json["changes"] == []
    assert snapshot(home.path) == restored


def copy_of(home, folder):
    return shutil.copytree(home.path, folder)


def exchange(question):
    pair = {"user": question, "assistant": f"about {question}"}
    return [{"role": role, "id": f"{role} {question}", "content": text} for role, text in pair.items()]


class LineDriver(Driver):
    """For a session that is a `log` with one message a line."""

    log = None

    def say(self, question):
        whole = self.log.read_bytes().rpartition(b"\n")
        self.log.write_bytes(whole[0] + whole[1] + jsonl(*exchange(question)))

    def cut(self, chance):
        self.log.write_bytes(self.log.read_bytes()[: chance.randint(0, self.log.stat().st_size)])

    def clear(self):
        self.log.write_bytes(b"")

    def questions(self, session_id=None):
        messages = self.home.run("sessions", "show", session_id or self.session_id, "--json").json["messages"]
        return [it["content"] for it in messages if it["role"] == "user"]
