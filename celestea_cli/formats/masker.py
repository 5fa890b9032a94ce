"""Hide secrets in a text: known ones, whole or cut, and whatever its shape or its name gives away."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from os.path import commonprefix

from msgspec import Struct

from celestea_cli.formats import secret_shapes as shapes
from celestea_cli.formats.secret_shapes import SHORTEST_SECRET
from celestea_cli.formats.secrets import assignment_pattern

MASK = "[masked]"

# Each alternative starts with fixed text, which keeps the search fast; `_masked_token` then checks what comes before.
_TOKEN_SHAPES = (
    r"sk-(?P<loose>[A-Za-z0-9_-]{20,})",
    r"sk_(?:live|test)_[A-Za-z0-9]{16,}",
    r"gh[pousr]_[A-Za-z0-9]{30,}",
    r"github_pat_\w{30,}",
    r"glpat-[\w-]{20,}",
    r"hf_[A-Za-z0-9]{30,}",
    r"xox[abprs]-[A-Za-z0-9-]{10,}",
    r"A[KS]IA[A-Z0-9]{16}\b",
    r"AIza[\w-]{35}",
    r"eyJ[\w-]{8,2000}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=:,\\]++|-(?!-))*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    r"Bearer (?P<bearer>[\w.~+/=-]{20,})",
    r"://[^\s/:@\"']{0,100}+:(?P<password>[^\s/@\"']{1,200}+)(?=@)",
)
_TOKEN = re.compile("|".join(_TOKEN_SHAPES), re.ASCII)
_NAME = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{3,80}+)(?:\\?["'])?(?P<sign>[ \t]*+(?::=|=>|[:=])[ \t]*+)"""
    r"""(?:(?P<quote>\\?["'])|`)?(?P<scheme>(?i:Bearer|Basic|Token) )?""",
    re.ASCII,
)
_QUOTED_VALUE = re.compile(r"""[^"'\\\n]+""")
_BARE_VALUE = re.compile(r"""[^\s"'`\\,;&<>(){}\[\]]+""")
_CODE = re.compile(r"[A-Za-z_]+(?:\.[A-Za-z_]+)*\.?|[=:$].*")
_TELLING_NAME = re.compile("pass|secret|authorization|(?:api|access|private|auth)[_-]?(?:key|token)", re.IGNORECASE)
_PUBLIC_PREFIX = re.compile(r"(?:[A-Za-z]{1,12}\d{0,2}[-_])*")
_SHORTEST_NAMED = 4
_WORDY_PIECE = 14
_SHORTEST_MIDDLE = 16
_USUAL_KEYS = ("*KEY", "*TOKEN", "*SECRET", "*PASSWORD")


class _Piece(Struct, frozen=True):
    """A stretch of a secret that is enough to recognise it by."""

    text: str
    secret: str
    offset: int


@dataclass(frozen=True)
class Masker:
    """Masks the given secrets, anything shaped like a token, and values whose names say that they are secret."""

    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    keys: frozenset[str] = frozenset()
    """The names that a manifest declares secret."""

    def mask(self, text: str) -> str:
        if len(text) < SHORTEST_SECRET:
            return text
        text = _TOKEN.sub(_masked_token, _without(text, self._pieces, _SHORTEST_MIDDLE))
        if "=" in text or ":" in text:
            lowered = text.lower()
            if any(word in lowered for word in shapes.SECRET_WORDS):
                return _masked_spans(text, _named_values(text))
        return text

    def mask_member(self, name: str, value: str) -> str:
        """Mask a string that an object holds under this name."""
        if shapes.is_secret_name(name) and _is_secret_value(name, value, is_assigned=False):
            return MASK
        return self.mask(value)

    def mask_raw(self, text: str) -> str:
        """Mask a file's own text. Damage cuts anywhere, so any piece of a key goes, and any value of a secret name."""
        return self._assignment.sub(_masked_assignment, self.mask(_without(text, self._all_pieces, 0)))

    @cached_property
    def _pieces(self) -> list[_Piece]:
        return _pieces_of(self.secrets, SHORTEST_SECRET)

    @cached_property
    def _all_pieces(self) -> list[_Piece]:
        return _pieces_of(self.secrets, 1)

    @cached_property
    def _assignment(self) -> re.Pattern[str]:
        return assignment_pattern({*_USUAL_KEYS, *(key for key in self.keys if key.strip("*"))})


def _pieces_of(secrets: Iterable[str], step: int) -> list[_Piece]:
    """Cut secrets into telling pieces.

    A prefix such as `sk-proj-` is none, and a key made of words needs longer ones.
    """
    pieces = []
    for secret in set().union(*map(shapes.spellings, secrets)):
        start, size = 0, min(_WORDY_PIECE, len(secret))
        prefix = _PUBLIC_PREFIX.match(secret)
        if prefix and shapes.looks_random(secret[prefix.end() :]):
            start, size = prefix.end(), SHORTEST_SECRET
        last = len(secret) - size
        pieces += [_Piece(secret[at : at + size], secret, at) for at in (*range(start, last, step), last)]
    return pieces


def _without(text: str, pieces: list[_Piece], shortest_middle: int) -> str:
    if not pieces:
        return text
    spans = list(_known_spans(text, pieces, shortest_middle))
    plain = shapes.unescaped(text)
    if len(plain) != len(text) and (hidden := list(_known_spans(plain, pieces, shortest_middle))):
        offsets = shapes.escaped_offsets(text)
        spans += [(offsets[start], offsets[end]) for start, end in hidden]
    return _masked_spans(text, spans) if spans else text


def _known_spans(text: str, pieces: list[_Piece], shortest_middle: int) -> Iterator[tuple[int, int]]:
    """Yield each stretch that the text shares with a secret. A short one from its middle may be chance, as in an id."""
    reaches: dict[tuple[str, int], int] = {}  # By secret and alignment, so that each stretch is measured once.
    for piece in [piece for piece in pieces if piece.text in text]:
        at = previous = -1
        while (at := text.find(piece.text, at + 1)) >= 0:
            if at < reaches.get((piece.secret, at - piece.offset), 0):
                continue
            repeated = _repeated_length(text, previous, at, piece)
            head, tail = piece.secret[: piece.offset], piece.secret[piece.offset :]
            before = _shared(head[::-1], text[max(at - len(head), 0) : at][::-1])
            after = _shared(tail, text[at : at + len(tail)])
            reaches[piece.secret, at - piece.offset] = at + after
            if before == len(head) or after == len(tail) or before + after >= shortest_middle:
                yield at - before, at + repeated + after
            previous = at = at + repeated


def _repeated_length(text: str, previous: int, at: int, piece: _Piece) -> int:
    """Return how far on every match has the same surroundings as this one, as inside a long run of one character."""
    size, step = len(piece.secret), at - previous
    if (
        previous < size
        or step > len(piece.text)
        or text[previous - size : previous + size] != text[at - size : at + size]
    ):
        return 0
    run = re.compile(f"(?:{re.escape(text[previous:at])})*+").match(text, at)
    return max(run.end() - at - size, 0) // step * step if run else 0


def _shared(one: str, other: str) -> int:
    return len(one) if one == other else len(commonprefix([one, other]))  # noqa: RUF071 (not paths)


def _masked_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    shown: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            shown += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*shown, text[position:]])


def _named_values(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    while match := _NAME.search(text, position):
        name, position = match["name"], match.end()
        pattern = _QUOTED_VALUE if match["quote"] else _BARE_VALUE
        if not shapes.is_secret_name(name) or not (found := pattern.match(text, position)):
            continue
        value, is_assigned = found[0], match["sign"] == "="
        is_word = value.isalpha() and value.lower() not in name.lower()  # In code, `password=password`.
        is_marked = bool(match["quote"] or match["scheme"]) or "-" in name
        is_literal = is_marked or (is_assigned and (name.isupper() or is_word)) or not _CODE.fullmatch(value)
        is_call = text.startswith(("(", "["), found.end())
        if is_literal and not is_call and _is_secret_value(name, value, is_assigned=is_assigned):
            yield found.span()
        position = found.end()


def _is_secret_value(name: str, value: str, *, is_assigned: bool) -> bool:
    """Whether a named value is a secret.

    Code and prose are full of other keys, so a vague name needs a telling value.
    """
    if len(value) < _SHORTEST_NAMED or shapes.is_stand_in(value):
        return False
    is_variable = name.isupper() and is_assigned
    if _TELLING_NAME.search(name):
        return is_variable or " " not in value or name.lower() == "authorization"
    if name.lower() == "key":
        return is_assigned and shapes.looks_random(value)
    if is_variable or (name[0].isupper() and "-" in name):
        return not value.isdigit()
    if name.lower().endswith("key"):
        return (is_assigned or name.isupper()) and shapes.looks_random(value)
    return shapes.looks_random(value) or (is_assigned and shapes.is_credible(value, name))


def _masked_assignment(match: re.Match[str]) -> str:
    value = match[match.lastindex or 0]
    return match[0] if value in ("", "null") else match[0].removesuffix(value) + MASK


def _masked_token(match: re.Match[str]) -> str:
    if value := match["bearer"] or match["password"]:
        return match[0].removesuffix(value) + MASK
    before = match.string[max(match.start() - 2, 0) : match.start()]
    inside_a_word = before[-1:].isascii() and before[-1:].isalnum() and not before.startswith("\\")  # As in "task-…".
    is_a_name = match["loose"] and not shapes.looks_random(match["loose"])  # As in "sk-learn_pipeline".
    return match[0] if inside_a_word or is_a_name else MASK
