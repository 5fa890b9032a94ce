"""A plan: what to change, and what must hold meanwhile. Only the store carries one out.

A step's `expects` is the stamp that its file had before it was read, and the store refuses a file that has changed.
The steps of one plan concern separate paths; work that builds on them goes in a later plan of the same operation.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from celestea_cli.model.guards import Guard
from celestea_cli.model.stamp import Stamp

Content = bytes | Path | Iterable[bytes]
"""The bytes themselves, a file to copy them from, or chunks that are made as they are written."""


class Splice(Struct, frozen=True, gc=False, order=True):
    """Replace the bytes from `start` up to `end`. In UTF-16 and UTF-32, offsets count bytes of the UTF-8 form."""

    start: int
    end: int
    new: bytes = b""


class BaseStep(Struct, frozen=True, kw_only=True):
    why: str
    """What it does, as a short phrase that starts with a verb."""


class Edit(BaseStep, frozen=True):
    """Change some bytes of a text file and keep all others. A UTF-16 or UTF-32 file becomes UTF-8."""

    path: Path
    expects: Stamp
    splices: tuple[Splice, ...] = ()
    new_lines: bytes | None = None
    """Added at the end, after a newline if the text lacks one. Empty bytes add only that newline."""
    keep_mtime: bool = False
    mode: int | None = None
    binary: bool = False
    """The file is not text, so its first bytes say nothing about an encoding."""


class Write(BaseStep, frozen=True):
    """Create a file (`expects` is None) or replace it whole. An existing one keeps its mode unless `mode` is given."""

    path: Path
    expects: Stamp | None
    content: bytes | Path
    mode: int | None = None
    mtime_ns: int | None = None
    shown: bool = True
    """Whether a dry run shows the content. A copy of a file that may hold unknown secrets is not shown."""
    acl_from: Path | None = None
    """The file whose mode a new file takes. Without its ACL, that mode could open the new one to its whole group."""


class Append(BaseStep, frozen=True):
    """Add a few bytes in place, to a file that must never be rewritten."""

    path: Path
    expects: Stamp
    data: bytes


class Chmod(BaseStep, frozen=True):
    path: Path
    expects: Stamp
    mode: int


class Remove(BaseStep, frozen=True):
    """Move a file, a symlink or a whole folder into the journal."""

    path: Path
    expects: Stamp | None


class Move(BaseStep, frozen=True):
    """Move or copy a file or a whole folder, across file systems too, to a path that does not exist."""

    source: Path
    path: Path
    keep_source: bool = False


class NewFile(Struct, frozen=True):
    name: str
    content: Content
    mtime_ns: int | None = None


class Publish(BaseStep, frozen=True):
    """Make a new private folder appear whole. If `files` or `verify` raises StepError, the other steps go on."""

    path: Path
    files: Callable[[], Iterable[NewFile]]
    verify: Callable[[Path], None] | None = None
    """Given the folder while it still has a hidden name."""


Step = Edit | Write | Append | Chmod | Remove | Move | Publish


class StepError(Exception):
    """One folder cannot be published."""


class Plan(Struct, frozen=True):
    steps: tuple[Step, ...] = ()
    guards: tuple[Guard, ...] = ()
    notes: tuple[str, ...] = ()
    """What the user should know, such as a value that is dropped."""
    failures: tuple[str, ...] = ()
    """Parts of the work that cannot be done, which make the command exit 1."""
    folder_mode: int = 0o777
    """For the folders that have to be created, before the umask."""


def joined(plans: Iterable[Plan]) -> Plan:
    parts = list(plans)
    return Plan(
        tuple(step for plan in parts for step in plan.steps),
        tuple(dict.fromkeys(guard for plan in parts for guard in plan.guards)),
        tuple(note for plan in parts for note in plan.notes),
        tuple(failure for plan in parts for failure in plan.failures),
        min((plan.folder_mode for plan in parts), default=Plan().folder_mode),
    )


class Change(Struct, frozen=True):
    """A step as it is reported."""

    action: str
    path: Path
    why: str
    source: Path | None = None


def change_of(step: Step) -> Change:
    match step:
        case Move():
            return Change("copy" if step.keep_source else "move", step.path, step.why, step.source)
        case Publish() | Write(expects=None):
            return Change("create", step.path, step.why)
        case Write():
            return Change("replace", step.path, step.why)
    return Change(type(step).__name__.lower(), step.path, step.why)
