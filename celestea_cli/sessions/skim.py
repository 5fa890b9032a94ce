"""Rule text out of a search from its bytes, which is far quicker than decoding it or running `re` on it.

A skim may say yes in vain, but never no to text that the JSON holds, however the file spells it.
"""

import re
import struct
import time
from collections.abc import Iterator, Sequence
from functools import cache
from io import BufferedIOBase
from pathlib import Path
from typing import cast

import stringzilla  # type: ignore[import-not-found]
from msgspec import Struct

from celestea_cli.formats.encoding import CHUNK, open_text

# What JSON may escape with one letter, what a reader puts between values, and what stands for bad bytes.
_BREAK = re.compile(r'[\s"\\/:,=()\[\]{}\x00-\x1f\ufffd\ud800-\udfff]')
_BETWEEN_WORDS = re.compile(_BREAK.pattern + "|(?<=[0-9])[xX]|[xX](?=[0-9])")  # A reader also writes `640x480`.
BREAK_BYTE = 0
"""Among the bytes of a class, it says that the class takes such a break."""
_LONGEST_SIZE = len("1000000x1000000")
MOST_NEEDS = 3
_LONGEST_WORD = 24
_LONGEST_RUN = 96
_TRIALS = 8
_SHORT_TEXT = 128
_SEAM = max(4 * _LONGEST_WORD, _LONGEST_RUN)
_END_OF_CASED_LETTERS = 0x20000


class Probe(Struct, frozen=True):
    """Looks for one piece of a match, once `table` has made alike the bytes that may stand for each other."""

    table: bytes
    needle: bytes
    escapes: re.Pattern[bytes] | None
    """Any of its characters as `\\uXXXX`. None if it may not be in the JSON at all."""
    selectivity: float
    """How rare it should be, in letters of a word."""
    odd_letters: tuple[bytes, ...] = ()
    """Letters that match one of its own but have another length, such as the Kelvin sign."""
    ascii_word: bytes = b""
    trials: list[tuple[float, bool]] = []

    def is_in(self, text: bytes | bytearray, *, caseless: bool = False) -> bool:
        for letter in self.odd_letters:
            if letter[0] in text and stringzilla.contains(text, letter):  # A search for one byte is far faster.
                return True
        if caseless:
            return bool(stringzilla.utf8_uncased_search(text, self.ascii_word) >= 0)
        return bool(stringzilla.contains(stringzilla.translate(text, self.table), self.needle))

    def _is_in_chunk(self, chunk: bytes | bytearray) -> bool:
        """Search in the way that has proved quicker on this data.

        StringZilla's caseless search saves a quarter of the time on most words, and takes twenty times as long on some.
        """
        if len(self.trials) == _TRIALS:
            return self.is_in(chunk, caseless=min(self.trials)[1])
        caseless, began = len(self.trials) % 2 == 1, time.perf_counter()
        found = self.is_in(chunk, caseless=caseless)
        if self.ascii_word and len(chunk) > CHUNK and not found:
            self.trials.append((time.perf_counter() - began, caseless))
        return found

    def is_in_json(self, chunk: bytes | bytearray) -> bool:
        if self.escapes is None or self._is_in_chunk(chunk):
            return True
        first = stringzilla.find(chunk, b"\\u")
        return first >= 0 and self.escapes.search(chunk, first) is not None


Needs = Sequence[Sequence[Probe]]
"""A match holds one probe of each group."""


def may_match(text: str, needs: Needs) -> bool:
    if len(text) < _SHORT_TEXT:  # Then `re` is as quick.
        return True
    data = text.encode(errors="surrogatepass")
    return all(any(probe.is_in(data) for probe in group) for group in needs)


def may_hold(files: Sequence[Path], needs: Needs, labels: bytes = b"") -> bool:
    """Tell whether JSON files, or the `labels` that their reader adds, may hold a match."""
    try:
        return all(any(it.is_in_json(chunk) for chunk in _chunks(files, labels) for it in group) for group in needs)
    except OSError:
        return True  # Decoding it will say what is wrong.


def _chunks(files: Sequence[Path], labels: bytes) -> Iterator[bytes | bytearray]:
    """Yield the files' text in one buffer, each chunk after the end of the one before."""
    yield labels
    for file in files:
        with open_text(file) as text:
            buffer = bytearray(_SEAM + CHUNK)
            while size := cast(BufferedIOBase, text.stream).readinto(memoryview(buffer)[_SEAM:]):
                del buffer[_SEAM + size :]
                yield buffer
                buffer[:_SEAM] = buffer[-_SEAM:]


def word_probes(text: str) -> list[Probe]:
    """Return probes for the longest words of a text, in any letter case."""
    words = sorted(dict.fromkeys(_BETWEEN_WORDS.split(text)), key=lambda word: len(word.encode()), reverse=True)
    return [_word_probe(word[:_LONGEST_WORD]) for word in words[:MOST_NEEDS] if word]


def _word_probe(word: str) -> Probe:
    table, odd = bytes(range(256)), []
    for character in word:
        usual = character.encode()
        for case in map(str.encode, _cases(character)):
            if len(case) != len(usual):
                odd.append(case)
                continue
            for one, other in zip(case, usual, strict=True):
                table = table.replace(table[one : one + 1], table[other : other + 1])
    # Beyond 16 bits a character is escaped as a pair, whose first half is sign enough.
    codes = {case.encode("utf-16-be")[:2].hex() for character in word for case in _cases(character)}
    needle = word.encode().translate(table)
    return Probe(
        table, needle, _escapes("|".join(codes)), len(needle), tuple(set(odd)), word.encode() if word.isascii() else b""
    )


def run_probe(members: frozenset[int], length: int) -> Probe:
    """Return a probe for so many characters in a row, each made of the bytes that `bytes_of` gave."""
    length, plain = min(length, _LONGEST_RUN), [chr(byte) for byte in members if byte < 0x80]
    may_be_size = length <= _LONGEST_SIZE and "x" in plain and any(map(str.isdigit, plain))
    codes = "|".join([*(f"{ord(it):04x}" for it in plain), "(?!00[0-7])"])
    escapes = None if BREAK_BYTE in members or may_be_size else _escapes(codes)
    selectivity = length * (1 - (len(plain) / 0x80) ** 0.25)
    return Probe(bytes(byte in members for byte in range(256)), b"\1" * length, escapes, selectivity)


@cache
def bytes_of(pattern: re.Pattern[str]) -> frozenset[int]:
    """Return the bytes in the characters that a class takes. Every character of four bytes is taken for one."""
    text = "".join(pattern.findall(_characters(), 0, 0x10000))
    breaks = [BREAK_BYTE] if _BREAK.search(text) else []
    return frozenset({*text.encode(errors="surrogatepass"), *breaks, *range(0x80, 0xC0), *range(0xF0, 0xF5)})


def _escapes(codes: str) -> re.Pattern[bytes]:
    return re.compile(rf"\\u(?i:{codes})".encode())


@cache
def _cases(character: str) -> frozenset[str]:
    """Return a character's letter cases. `re` itself is asked, so that the skim and the search cannot disagree."""
    return frozenset([character, *re.findall(re.escape(character), _characters(), re.IGNORECASE)])


@cache
def _characters() -> str:
    codes = struct.pack(f"<{_END_OF_CASED_LETTERS}I", *range(_END_OF_CASED_LETTERS))
    return codes.decode("utf-32-le", "surrogatepass")
