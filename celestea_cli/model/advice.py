"""Commands that we suggest, and the sentences that hold them until they can be aimed at the user's data."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

OptionValue = str | Path | bool | Sequence[Path] | None


class Command:
    """One of our own command lines, as in `Command("registry gc", file=path, dry_run=True)`.

    Add it to a text to make `Advice`. An option that is None or False is left out, and aiming leaves it out too.
    """

    def __init__(self, path: str, *arguments: str | Path, **options: OptionValue) -> None:
        self.path, self.arguments, self.options = path, arguments, options

    def __add__(self, text: str) -> str:
        return Advice.of(self, text)

    def __radd__(self, text: str) -> str:
        return Advice.of(text, self)

    @property
    def line(self) -> str:
        """The command as it is typed. This is the one place that quotes for the shell."""
        words = ["celestea", *self.path.split(), *map(_word, self.arguments), *self._option_words()]
        return " ".join(map(_windows_quoted if sys.platform == "win32" else shlex.quote, words))

    def _option_words(self) -> Iterator[str]:
        for name, given in self.options.items():
            values = [given] if isinstance(given, str | Path | bool) else given or []
            for value in filter(None, values):
                if name != "paths":  # These are shared like an option, but typed as arguments.
                    yield "--" + typed_name(name)
                if not isinstance(value, bool):
                    yield _word(value)


class Advice(str):
    """A sentence that holds commands. As a plain string it shows them unaimed, in backticks.

    Extend it with `+` or `sentences`. An f-string or `join` would keep the text and lose the commands.
    """

    parts: list[str | Command]

    @classmethod
    def of(cls, *pieces: str | Command) -> "Advice":
        parts = [part for piece in pieces for part in (piece.parts if isinstance(piece, Advice) else [piece])]
        advice = cls("".join(f"`{part.line}`" if isinstance(part, Command) else part for part in parts))
        advice.parts = parts
        return advice

    def __add__(self, other: str | Command) -> str:
        return Advice.of(self, other)

    def __radd__(self, text: str) -> str:
        return Advice.of(text, self)

    def __str__(self) -> "Advice":
        """Keep the commands in `str(error)`."""
        return self


def sentences(texts: Iterable[str]) -> str:
    """Join texts with semicolons, keeping the commands that they hold."""
    pieces = [piece for text in texts for piece in ("; ", text)][1:]
    return Advice.of(*pieces) if any(isinstance(piece, Advice) for piece in pieces) else "".join(pieces)


def typed_name(name: str) -> str:
    """Spell an option's Python name as it is typed: `dry_run` as `dry-run`, and `as_` as `as`."""
    return name.rstrip("_").replace("_", "-")


def _windows_quoted(word: str) -> str:
    """Quote a word for both PowerShell and cmd. Where no spelling suits both, it is PowerShell's."""
    if re.fullmatch(r"[\w./\\:+-]+", word):
        return word
    if re.search(r'[$`"“”„]|%.*%', word):
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"  # PowerShell takes curly quotes for straight ones.
    return '"' + re.sub(r"\\+$", r"\g<0>\g<0>", word) + '"'  # A last backslash would escape the quote.


def _word(value: str | Path) -> str:
    text = str(value)
    looks_like_option = isinstance(value, Path) and text.startswith("-") and text != "-"
    return os.path.join(os.curdir, text) if looks_like_option else text


DOCTOR = Command("doctor")
DOCTOR_FIX = Command("doctor", fix=True)
UNSAFE_FIX = Command("doctor", fix=True, unsafe=True)
UNSAFE_PREVIEW = Command("doctor", fix=True, unsafe=True, dry_run=True)
