"""Read and change the apps' data from a script. The names listed here are the package's only public ones."""

from celestea_cli.api.change import Change, JsonFile
from celestea_cli.api.errors import BusyError, ConflictError, Error, InputError, NoDataError
from celestea_cli.api.home import Home, open_home, undo
from celestea_cli.api.values import FileChange, Finding, Message, Messages, Outcome, Records, Session, Skipped

__all__ = [
    "BusyError",
    "Change",
    "ConflictError",
    "Error",
    "FileChange",
    "Finding",
    "Home",
    "InputError",
    "JsonFile",
    "Message",
    "Messages",
    "NoDataError",
    "Outcome",
    "Records",
    "Session",
    "Skipped",
    "open_home",
    "undo",
]
