"""Tell a secret from an ordinary setting, by its name and by its look."""

import json
import re
from functools import lru_cache

# Shorter values are placeholders such as "ollama" or "none", which also occur in ordinary text.
SHORTEST_SECRET = 8
_LONGEST_PLAIN_WORDS = 12
_DEEPEST_NESTING = 3

SECRET_WORDS = ("key", "token", "secret", "pass", "auth", "_pat", "cookie", "credential")
_SECRET_ENDING = re.compile(
    r"(?:key|token|secret|passw(?:or)?d(?:_hash)?|passphrase|authorization|cookie|credentials?|(?:^|_)(?:pat|pass|auth))"
    r"(?:_?\d+|_(?:prod|dev|test|old|new|backup|base))?$"
)
_PLAIN_ENDING = re.compile(
    r"(?:^|_)(?:ids?|names?|models?|providers?|url|uri|host|path|dir|file|home|env|level|lang|region|version|type|"
    r"mode|user|agent|proxy|tz|command|default)$"
)
_NOT_SECRET_KEYS = re.compile(r"(?:^|_)(?:hot|public|sort|cache|idempotency|primary|foreign|partition|mon)_?key$")
_HUMPS = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]")
_FILLER = re.compile(
    r"(?:[-_. ]|sk|lm|studio|ollama|vllm|llama|cpp|local(?:host)?|not?|none|null|needed|required|used|set|your|my|api|"
    r"key|token|secret|password|goes|here|dummy|placeholder|example|change|replace|me|empty|any(?:thing)?|true|false|"
    r"[x*]|abc(?=123)|123(?:45?6?7?8?9?0?)?)+",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"\$[A-Z_][A-Z0-9_]*|\$\{[^}]*\}?|\$\(.*|%\w+%|<.*>|\{.*\}|\[masked\]")
_PATH = re.compile(r"(?:~|\.\.?|[A-Za-z]:)[/\\]|/[a-z._-]+/|/(?:Users|Applications|Library|Volumes)/")
_WORDS = re.compile(r"[A-Za-z][a-z]*(?:[-_ ][A-Za-z][a-z]*)*")
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_DIGIT_TURN = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_CASE_TURN = re.compile(r"[a-z][A-Z](?![a-z]{2})")
_ESCAPE = re.compile(r"""\\{1,8}(?:u([0-9a-fA-F]{4})|(["/]))|%([0-9a-fA-F]{2})|\\{2,8}""")


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    words = _snake_case(name)
    return bool(_SECRET_ENDING.search(words)) and not _NOT_SECRET_KEYS.search(words)


def is_plain_name(name: str) -> bool:
    """Whether the name says that its value is an id, a model, a place or the like."""
    return bool(_PLAIN_ENDING.search(_snake_case(name)))


def is_stand_in(value: str) -> bool:
    """Whether a value only stands where a secret could: a placeholder, a variable or the path of a file."""
    is_filler = len(set(value)) == 1 or (len(value) < 40 and _FILLER.fullmatch(value))
    return bool(is_filler or _REFERENCE.fullmatch(value) or _PATH.match(value))


def is_credible(value: str, name: str = "") -> bool:
    """Whether the value of a secret setting can be told from ordinary text. Only a password may be a plain word."""
    is_plain = len(value) <= _LONGEST_PLAIN_WORDS and _WORDS.fullmatch(value) and "pass" not in name.lower()
    return len(value) >= SHORTEST_SECRET and not is_plain and not is_stand_in(value)


def looks_random(value: str) -> bool:
    """Whether some stretch of it is no word, number or version, as in a generated key."""
    for run in _RUN.findall(value):
        turns = len(_DIGIT_TURN.findall(run))
        if turns >= 3 or (turns and len(run) >= 16) or len(run) >= 24 or len(_CASE_TURN.findall(run)) >= 3:
            return True
    return False


def unescaped(text: str) -> str:
    """Undo a text's JSON escapes and percent-encoding, as far as a key could be spelt with them."""
    return _ESCAPE.sub(_character, text) if "\\" in text or "%" in text else text


def escaped_offsets(text: str) -> list[int]:
    """Return where each character of `unescaped(text)` starts in the text, and then the text's length."""
    offsets: list[int] = []
    position = 0
    for match in _ESCAPE.finditer(text):
        offsets += range(position, match.start() + 1)
        position = match.end()
    return [*offsets, *range(position, len(text) + 1)]


def spellings(secret: str) -> set[str]:
    """Return what a secret can look like in a text, before or after `unescaped`."""
    bytewise = secret.encode(errors="replace").decode("latin-1")
    nested = {secret}
    for _ in range(_DEEPEST_NESTING):
        nested |= {json.dumps(form, ensure_ascii=is_ascii)[1:-1] for form in nested for is_ascii in (True, False)}
    in_json = (unescaped(form.encode(errors="replace").decode("latin-1")) for form in nested)
    return {secret, unescaped(secret), bytewise, bytewise.replace(" ", "+"), secret.replace("\n", "\\n"), *in_json}


def _character(match: re.Match[str]) -> str:
    code = match[1] or match[3]
    return chr(int(code, 16)) if code else match[2] or "\\"


def _snake_case(name: str) -> str:
    return _HUMPS.sub("_", name).lower()
