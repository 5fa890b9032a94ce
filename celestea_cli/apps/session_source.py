"""How an app's sessions are read, and how they are followed from one baseline to the next.

An app declares a `SessionSource` in its `sessions/source.py`, and a `SessionTracker` in its `sessions/baseline.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import DOCTOR_FIX, Command
from celestea_cli.model.errors import UsageError
from celestea_cli.model.plan import Plan
from celestea_cli.model.sessions import Item, Message, Session, Skipped, View, Workspace
from celestea_cli.model.turns import History, turns_of


class Rescue(Struct, frozen=True):
    """The new session that a rescue gives."""

    id: str
    path: Path
    messages: int
    skipped: list[Skipped]
    plans: tuple[Plan, ...]
    """Each is carried out only if those before it succeeded."""


class SessionMark(Struct, frozen=True, order=True, omit_defaults=True):
    """What a baseline remembers of a session, to notice its loss."""

    path: str
    name: str
    """It stays the same when the app archives, trashes or moves the session."""
    bytes: int
    mark: str = ""
    """Something of its content, by which it is known under another name."""
    compaction: str = ""
    """It changes each time that the app shortens the history on purpose."""
    disposable: bool = False
    """It may go without anything being lost, so it is not remembered."""
    stamp: int | None = None
    """The fingerprint that its files had when `turns` was read."""
    turns: str | None = None
    """A short code for each turn. A baseline of version 1 has none."""
    lost: str = ""
    """The codes of the turns that it had once, and that were neither restored nor accepted as lost."""


class Roster(Struct, frozen=True):
    """A list in a settings file whose entries a baseline remembers."""

    noun: str
    file_id: str
    key: str
    name_key: str


class SessionSource(ABC):
    """Finds and reads one app's sessions. It never writes, and gives what it cannot read as `Skipped`."""

    labels = b"-"
    """The words that `read` may add to the text in `plain_files`. A dash leads each item of a list."""

    @abstractmethod
    def find(self, home: Home) -> Iterable[Session | Skipped]:
        """Return every session on disk, listed by the app or not, with a unique id. No log is parsed."""

    @abstractmethod
    def at(self, home: Home, path: Path) -> list[Session]:
        """Return the sessions in this folder or log, if it is one of this app's. `home` has no roots."""

    @abstractmethod
    def read(self, home: Home, session: Session, view: View) -> Iterator[Item]:
        """Yield the transcript in order, reading past damage."""

    def read_with_compacted(self, home: Home, session: Session) -> Iterator[Item]:
        """Yield the transcript with the messages that a compaction removed, each marked as `unseen`."""
        return self.read(home, session, View.STUDIO)

    def history(self, home: Home, session: Session) -> History:
        """Return a session's turns, by which restores, baselines and backups tell what a copy of it holds."""
        items = list(self.read(home, session, View.STUDIO))
        turns = turns_of((item, item.fields) for item in items if isinstance(item, Message))
        return History(turns, [item for item in items if isinstance(item, Skipped)])

    def describe(self, home: Home, session: Session) -> Session:
        """Add what `find` left out because it costs a read, such as the title and the model."""
        return session

    def is_damaged(self, home: Home, session: Session) -> bool:
        """Read an active session to its end for damage, unless `describe` has had to do that already."""
        return False

    def aliases(self, session: Session) -> Iterable[str]:
        """Return the other ids by which a user may know a session."""
        return ()

    def effort(self, session: Session) -> int:
        """Estimate how many bytes `describe` reads."""
        return session.bytes

    def headings(self, home: Home, session: Session) -> dict[str, str | None]:
        """Return what a search covers besides the transcript, by its kind. A title that a message gave is left out."""
        return {"title": self.describe(home, session).title}

    def searched(
        self, home: Home, session: Session, wanted: Callable[[str], bool]
    ) -> Iterator[tuple[int | None, Item]]:
        """Yield what a search looks into, with each message's index in the transcript, if it has one.

        A message may be left out if none of its parts has a `wanted` text.
        """
        index, has_gaps = 0, False
        for item in self.read(home, session, View.STUDIO):
            yield (index if isinstance(item, Message) else None), item
            index += isinstance(item, Message)
            has_gaps |= isinstance(item, Skipped)
        if has_gaps:
            yield from ((None, message) for message in self.refused(home, session))
        yield from ((None, item) for item in self.earlier(home, session))

    def earlier(self, home: Home, session: Session) -> Iterator[Message | Skipped]:
        """Yield messages that are still on disk but no longer in the transcript, as after a compaction."""
        return iter(())

    def refused(self, home: Home, session: Session) -> Iterator[Message]:
        """Yield the records that parse but that `read` skipped, for a search to look into."""
        return iter(())

    def plain_files(self, home: Home, session: Session) -> list[Path] | None:
        """Return the JSON files that hold a session's text, or None if they are compressed.

        A search skims them, and the answer of `is_damaged` is remembered while they stay the same.
        """
        return None

    def cost(self, home: Home, session: Session) -> str | None:
        """Return what a session has cost, in words, if the app keeps count."""
        return None

    def workspaces(self, home: Home) -> Iterable[Workspace]:
        return ()

    def rescue(self, home: Home, session: Session) -> Rescue:
        """Plan a new session that holds all that is readable of this one, or raise UsageError if there is no way."""
        raise UsageError(
            f"{home.app.name}'s sessions cannot be rescued this way: " + DOCTOR_FIX + " repairs what it can "
            "in place, and " + Command("sessions export", "SESSION") + " saves what is readable"
        )


class SessionTracker(ABC):
    """Tells a baseline which sessions there are, and what became of those that it remembers."""

    rosters: tuple[Roster, ...] = ()

    @abstractmethod
    def marks(self, home: Home) -> Iterable[SessionMark]:
        """Return a mark for each session on disk. No log is parsed."""

    @abstractmethod
    def owner(self, file: Path) -> Path | None:
        """Return the `path` of the mark whose `bytes` would count this file."""

    @abstractmethod
    def files(self, path: Path) -> list[Path]:
        """Return the files that the turns of the session at this `path` are read from. May raise OSError."""

    def restore_id(self, mark: SessionMark) -> str:
        """Return the id by which `sessions restore` knows a session."""
        return mark.name

    def mark_at(self, path: Path) -> SessionMark | None:
        """Return the mark of a session that `marks` no longer finds, if it is still in its place."""
        return None

    def earlier_digests(self, mark: SessionMark) -> Iterable[str]:
        """Return each value that this session's `SessionMark.mark` may have had."""
        return ()

    def was_discarded(self, home: Home, mark: SessionMark) -> bool:
        """Tell whether the app has a record that the user deleted this session."""
        return False
