"""Make text safe to show: aim its advice, mask its secrets and spell out its control characters.

Every output primitive passes its text through here.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from celestea_cli.apps.known_secrets import KnownSecrets
from celestea_cli.model.advice import Advice, Command

# Each run has a context of its own, so none sees another's.
_KNOWN: ContextVar[KnownSecrets] = ContextVar("known secrets")


def known_secrets() -> KnownSecrets:
    known = _KNOWN.get(None)
    if known is None:
        _KNOWN.set(known := KnownSecrets())
    return known


def mask(text: str) -> str:
    return known_secrets().masker.mask(text)


def mask_raw(text: str) -> str:
    return known_secrets().masker.mask_raw(text)


AIM: ContextVar[Callable[[Command, Path | None], Command]] = ContextVar("aim", default=lambda command, about: command)
"""Points a command at the data of the run in progress. `Run` sets it."""

SUBJECT: ContextVar[Path | None] = ContextVar("subject", default=None)
"""The home that is being printed, for advice that does not say which of several it is about."""


@contextmanager
def concerning(home: Path | None) -> Iterator[None]:
    """Aim the advice that is printed in this block at one of the run's homes."""
    earlier = SUBJECT.get()
    SUBJECT.set(home)
    yield
    SUBJECT.set(earlier)  # Not after an error, whose advice is about this home too.


def aimed(value: object, about: Path | None = None) -> str:
    """Return a value as plain text, with each command in it aimed. `about` is the file that the advice concerns."""
    if isinstance(value, Command):
        return AIM.get()(value, SUBJECT.get() or about).line
    text = str(value)
    if not isinstance(text, Advice):
        return text
    return "".join(f"`{aimed(part, about)}`" if isinstance(part, Command) else part for part in text.parts)


# Controls, the marks that reorder a line, and lone surrogates, which cannot be encoded.
_HIDDEN = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff"
_HIDDEN_IN_BLOCK = re.compile(f"[{_HIDDEN}]")
_HIDDEN_IN_LINE = re.compile(f"[\t\n{_HIDDEN}]")


def safe_line(text: object) -> str:
    """Mask a text, and spell out every control character."""
    return _HIDDEN_IN_LINE.sub(_spelled_out, mask(aimed(text)))


def safe_block(text: str, *, masked: bool = True) -> str:
    """Mask a text, and spell out every control character but newlines and tabs."""
    return _HIDDEN_IN_BLOCK.sub(_spelled_out, (mask(text) if masked else text).replace("\r\n", "\n"))


def _spelled_out(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
