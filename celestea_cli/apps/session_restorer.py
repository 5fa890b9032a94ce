"""What an app provides so that its sessions can be restored. It declares a `SessionRestorer` in `sessions/restore.py`.

An app only finds copies, reads their turns and plans writes. Which copies belong together, what was lost and in which
order it goes back is decided in `sessions/restore.py` of the package itself.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import Command
from celestea_cli.model.plan import Plan
from celestea_cli.model.sessions import Session
from celestea_cli.model.turns import History, Turn
from celestea_cli.store.backups import backups_of


class Standing(Enum):
    """What a copy is to the home in which it lies. Of several with one name, the earliest here is the session."""

    LIVE = auto()
    ARCHIVED = auto()
    TRASHED = auto()
    REMNANT = auto()
    """Turns that the app left beside a session, such as its cache. They are older than the session's own."""
    CONFLICT = auto()
    """A copy that may have gone on by itself. If the session has too, the two have parted."""


class Copy(Struct, frozen=True):
    """One place that holds turns of a conversation."""

    home: Home
    session: Session
    """As `sessions ls` has it, or for a copy that is no session, its session's with the copy's own `path`."""
    name: str
    """The session's id while it is live. All its copies have the same, in the trash too."""
    standing: Standing = Standing.LIVE
    files: tuple[Path, ...] = ()
    """All the files that its turns are read from, if known. Copies whose files have the same bytes are read once."""
    has_reusable_name: bool = False
    """Another conversation may have had this name, so only its content says whose copy it is."""
    kind: str = ""
    """What a user would call it, where its standing does not say."""


def restore_advice(home: Home, session_id: str, *, is_in_home: bool = False) -> str:
    """Name the command that brings back a session's turns. Without a copy in the home or a backup, it needs --from."""
    if is_in_home or home.once(backups_of):
        return "quit the app, then run " + Command("sessions restore", session_id)
    return "if DIR is an older copy of the home, run " + Command("sessions restore", session_id, from_="DIR")


class Restoration(Struct, frozen=True):
    """The plans that put turns into a session. Each is carried out only if those before it succeeded."""

    id: str
    plans: tuple[Plan, ...]


class SessionRestorer(ABC):
    """A method that cannot do its work raises `StepError` with the reason, and the other sessions are restored."""

    @abstractmethod
    def copies(self, home: Home) -> Iterable[Copy]:
        """Return the sessions of a home, which may be a backup, and all other copies in it. No log is parsed."""

    @abstractmethod
    def read(self, copy: Copy) -> History:
        """Read a copy. For a session, this is what `SessionSource.history` gives."""

    def was_discarded(self, home: Home, copy: Copy) -> bool:
        """Tell whether a session that is gone from the home was deleted on purpose, or by the app's own tidying."""
        return False

    def plan_return(self, home: Home, target: Copy) -> Restoration | None:
        """Plan to make the app list a session again, as from the trash. Return None if it does, or there is no way."""
        return None

    def plan_content(self, home: Home, target: Copy, sources: Sequence[Copy]) -> Plan:
        """Plan to give a session that has all its turns the images and other content that it has lost."""
        return Plan()

    @abstractmethod
    def plan_merge(
        self, home: Home, target: Copy, turns: Sequence[Turn], sources: Sequence[Copy]
    ) -> Restoration | None:
        """Plan to make these turns a session's whole history, or return None if its format does not allow that.

        `sources` are the copies that gave turns, newest first. The content that those turns need comes along.
        """

    @abstractmethod
    def plan_new(self, home: Home, turns: Sequence[Turn], sources: Sequence[Copy], *, is_gone: bool) -> Restoration:
        """Plan a new session with the title, model and workspace of the first source.

        If that session `is_gone` from the home, the new one takes its name, where the app allows it.
        """
