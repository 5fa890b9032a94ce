"""Hide secrets: those that the homes in use are configured with, and anything shaped like a token."""

import re
from collections.abc import Iterable

from celestea_cli.formats.secrets import WHOLE_FILE, assignment_pattern
from celestea_cli.manifest.spec import load_manifest

MASK = "[masked]"

# Each alternative starts with fixed text, which keeps the search fast; `_masked` then checks what comes before.
_TOKEN_SHAPES = (
    r"sk-[A-Za-z0-9_-]{20,}",
    r"sk_(?:live|test)_[A-Za-z0-9]{16,}",
    r"gh[pousr]_[A-Za-z0-9]{30,}",
    r"github_pat_\w{30,}",
    r"glpat-[\w-]{20,}",
    r"hf_[A-Za-z0-9]{30,}",
    r"xox[abprs]-[A-Za-z0-9-]{10,}",
    r"A[KS]IA[A-Z0-9]{16}\b",
    r"AIza[\w-]{35}",
    r"eyJ[\w-]{8,2000}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=:,\\]|-(?!-))*+(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    r"(?P<scheme>Bearer )[\w.~+/=-]{20,}",
    r"(?P<user>://[^\s/:@\"']{1,100}+:)[^\s/@\"']{1,200}+(?=@)",
)
_TOKEN = re.compile("|".join(_TOKEN_SHAPES), re.ASCII)

_secrets: set[str] = set()
_further_keys: set[str] = set()


def learn_secrets(secrets: Iterable[str]) -> None:
    _secrets.update(secrets)


def learn_secret_keys(keys: Iterable[str]) -> None:
    """The keys that a manifest other than ours declares secret."""
    _further_keys.update(keys)


def secret_keys() -> set[str]:
    ours = {key for app in load_manifest().apps for file in app.files for key in file.secrets}
    return (ours | _further_keys) - {WHOLE_FILE}


def known_secrets() -> frozenset[str]:
    return frozenset(_secrets)


def forget_secrets() -> None:
    """For a process that runs several commands, as the tests do."""
    _secrets.clear()
    _further_keys.clear()


def mask(text: str) -> str:
    # The longest first, in case one contains another.
    for secret in sorted((secret for secret in _secrets if secret in text), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return _TOKEN.sub(_masked, text)


def mask_settings(text: str) -> str:
    """For the raw text of a file: also masks the value of any secret key, however short or cut off it is."""
    return assignment_pattern(secret_keys()).sub(_masked_value, mask(text))


def _masked_value(match: re.Match[str]) -> str:
    value = match[match.lastindex or 0]
    return match[0] if value in ("", "null") else match[0].removesuffix(value) + MASK


def _masked(match: re.Match[str]) -> str:
    if kept := match["scheme"] or match["user"]:
        return kept + MASK
    before = match.string[max(match.start() - 2, 0) : match.start()]
    inside_a_word = before[-1:].isascii() and before[-1:].isalnum() and not before.startswith("\\")
    return match[0] if inside_a_word else MASK  # "task-…" holds "sk-…".
