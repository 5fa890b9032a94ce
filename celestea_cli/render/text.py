"""Make text from files safe to show."""

import re

from celestea_cli.render.advice import aimed
from celestea_cli.render.masking import mask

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
