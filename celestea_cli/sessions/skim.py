"""Rule a session out of a search from its raw bytes, which is far quicker than decoding it.

A skim may say yes in vain, but never no to text that the JSON holds, however the file spells it.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from functools import cache
from os.path import commonprefix
from pathlib import Path

from msgspec import Struct

from celestea_cli.formats.encoding import CHUNK, open_text

# Words end at what JSON may escape with one letter, what a reader puts between values, and what stands for bad bytes.
_WORD = re.compile(r'[^\s"\\/:,=()\[\]{}\x00-\x1f\ufffd\ud800-\udfff]+')
_MOST_WORDS = 3
_LONGEST_WORD = 24
_SEAM = 4 * _LONGEST_WORD
_END_OF_CASED_LETTERS = 0x20000


class Probe(Struct, frozen=True):
    """The signs of one word in JSON whose ASCII letters have been lowered."""

    word: bytes | re.Pattern[bytes]
    rare_letters: tuple[bytes, ...]
    """Letters beyond ASCII that match one of its ASCII letters, such as the Kelvin sign."""
    escapes: re.Pattern[bytes]
    """Any of its characters as `\\uXXXX`."""
    escape_start: bytes

    def fires(self, chunk: bytes) -> bool:
        # CPython's `rfind` is two to four times as fast as its `find` here.
        has_word = chunk.rfind(self.word) >= 0 if isinstance(self.word, bytes) else self.word.search(chunk)
        if has_word:
            return True
        # A search for one byte is far faster than one for several.
        if any(letter[0] in chunk and letter in chunk for letter in self.rare_letters):
            return True
        return chunk.rfind(self.escape_start) >= 0 and self.escapes.search(chunk) is not None


def probes_for(text: str) -> list[Probe]:
    words = sorted(dict.fromkeys(_WORD.findall(text)), key=lambda word: len(word.encode()), reverse=True)
    return [_probe(word[:_LONGEST_WORD]) for word in words[:_MOST_WORDS]]


def may_hold(files: Sequence[Path], probes: Sequence[Probe]) -> bool:
    try:
        return all(any(probe.fires(chunk) for file in files for chunk in _chunks(file)) for probe in probes)
    except OSError:
        return True  # Decoding it will say what is wrong.


def _chunks(file: Path) -> Iterator[bytes]:
    with open_text(file) as text:
        before = b""
        while chunk := text.stream.read(CHUNK).lower():
            yield chunk
            if before:
                yield before + chunk[:_SEAM]
            before = (before + chunk[-_SEAM:])[-_SEAM:]


def _probe(word: str) -> Probe:
    cases = [_cases(character) for character in word]
    usual = [
        sorted({case.encode().lower() for case in group if case.isascii()} or {case.encode() for case in group})
        for group in cases
    ]
    rare = {case.encode() for group in cases if min(group).isascii() for case in group if not case.isascii()}
    # Beyond 16 bits a character is escaped as a pair, whose first half is sign enough.
    escapes = sorted({b"\\u" + case.encode("utf-16-be")[:2].hex().encode() for group in cases for case in group})
    spelled: bytes | re.Pattern[bytes] = b"".join(forms[0] for forms in usual)
    if any(len(forms) > 1 for forms in usual):
        spelled = re.compile(b"".join(map(_any_of, usual)))
    start = commonprefix(escapes) or b""  # noqa: RUF071 (not paths)
    return Probe(spelled, tuple(rare), re.compile(_any_of(escapes)), start)


def _any_of(forms: Sequence[bytes]) -> bytes:
    return b"(?:" + b"|".join(map(re.escape, forms)) + b")"


@cache
def _cases(character: str) -> frozenset[str]:
    """Return a character's letter cases. `re` itself is asked, so that the skim and the search cannot disagree."""
    return frozenset([character, *re.findall(re.escape(character), _characters(), re.IGNORECASE)])


@cache
def _characters() -> str:
    codes = struct.pack(f"<{_END_OF_CASED_LETTERS}I", *range(_END_OF_CASED_LETTERS))
    return codes.decode("utf-32-le", "ignore")
