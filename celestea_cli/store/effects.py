"""What this run has left on the disk, so that its last words are true however it ends."""

from pathlib import Path

from msgspec import Struct

from celestea_cli.common.words import counted
from celestea_cli.model.advice import sentences


class Effects(Struct):
    facts: list[str] = []
    files: dict[Path, None] = {}
    """Our own outputs, in the order in which they were written."""
    is_complete: bool = False
    """The command's change is made, and all that is left to do is to report it."""

    def complete(self, fact: str) -> None:
        """Record that the change is made. Call this in the same `uninterrupted` block as the write that makes it so."""
        self.facts.append(fact)
        self.is_complete = True

    def clear(self) -> None:
        self.facts, self.files, self.is_complete = [], {}, False

    def words(self) -> str:
        """Word all that the run has changed. That is the empty string if it changed nothing."""
        if not self.files:
            return sentences(self.facts)
        *others, last = self.files
        written = f"{last} was written" + (f", after {counted(len(others), 'other file')}" if others else "")
        return sentences([*self.facts, written])


EFFECTS = Effects()
