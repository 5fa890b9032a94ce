"""Define the expected failures. Each owns its exit status and the `code` that `--json` reports."""

from enum import IntEnum
from typing import ClassVar


class ExitStatus(IntEnum):
    DONE = 0
    FINDINGS = 1
    USAGE = 2
    CANNOT_RUN = 3
    BUSY = 4


class CommandError(Exception):
    """A failure that is shown as one message, never as a traceback."""

    status: ClassVar[int] = ExitStatus.CANNOT_RUN
    code: ClassVar[str] = "cannot-run"


class UsageError(CommandError):
    """The command line is wrong, or names an unknown or ambiguous id."""

    status = ExitStatus.USAGE
    code = "usage"


class NoDataError(CommandError):
    """Nothing was found to work on, which is never the same as healthy."""

    code = "no-data"


class InputError(CommandError):
    """A file that the command needs is unreadable, or of a future version."""

    code = "bad-input"


class ClashError(CommandError):
    """Two things would have one name."""

    code = "clash"


class BusyError(CommandError):
    """The app or another celestea holds the data."""

    status = ExitStatus.BUSY
    code = "busy"
