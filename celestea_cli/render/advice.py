"""Word the commands that a run suggests. Every output primitive passes its text through here."""

from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path

from celestea_cli.model.advice import Advice, Command

AIM: ContextVar[Callable[[Command, Path | None], Command]] = ContextVar("aim", default=lambda command, about: command)
"""Points a command at the data of the run in progress. `Run` sets it."""


def aimed(value: object, about: Path | None = None) -> str:
    """Return a value as plain text, with each command in it aimed. `about` is the file that the advice concerns."""
    if isinstance(value, Command):
        return AIM.get()(value, about).line
    text = str(value)
    if not isinstance(text, Advice):
        return text
    return "".join(f"`{aimed(part, about)}`" if isinstance(part, Command) else part for part in text.parts)
