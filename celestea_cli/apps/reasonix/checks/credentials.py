"""Check whether Reasonix can read the keys in its `.env`. No finding quotes a value from it."""

import re
from collections.abc import Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.formats.encoding import open_text
from celestea_cli.formats.limits import MAX_BYTES
from celestea_cli.model.findings import Finding, Rule, Severity

KEYS_DROPPED = Rule(
    id="syntax/env-dropped",
    severity=Severity.ERROR,
    summary="Reasonix cannot parse its .env",
    what="A line is neither a comment, `NAME=value` nor `NAME: value`, or a quote is never closed. A name consists "
    "of letters, digits, `_` and `.`. A backslash before a quote keeps the quote open.",
    effect="Reasonix silently drops every key in the file, so its providers have none.",
    remedy="Correct the line, or put `#` before it. A quote left open on an earlier line may be the cause.",
    hint="correct this line or put # before it, and look for a quote left open above it",
)

# All that the app's parser takes. It also lets a bare word pass, if not even a line ending follows it.
# No group is repeated with `*+`, which before Python 3.11.5 keeps what a failed repetition has read.
_ENV_STATEMENTS = re.compile(
    r"""(?: \s+ | \#[^\n]* | [A-Za-z0-9_.\ \t\v\f\r\xa0]*+ (?: \Z | [=:] [\ \t\v\f\r\xa0]*+
        (?: "(?>(?:[^"]++|(?<=\\)")*)" | '(?>(?:[^']++|(?<=\\)')*)' | (?!["'])[^\r\n]* ) ) )*""",
    re.VERBOSE,
)
_ENV_OPEN_QUOTE = re.compile(r"""[\w. \t]*[=:]\s*["']""", re.ASCII)


def check_keys(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        try:
            with open_text(file.source()) as opened:
                text = opened.stream.read(MAX_BYTES).decode(errors="replace")
        except OSError:  # The generic checks report it.
            continue
        parsed = _ENV_STATEMENTS.match(text)
        end = parsed.end() if parsed else 0
        effect = "Reasonix silently drops every key in the file"
        if opened.encoding.family == "UTF-32":
            yield KEYS_DROPPED.at(file.path, f"the file is encoded as UTF-32; {effect}", hint="save it as UTF-8")
        elif end < len(text):
            cause = "a quote is never closed" if _ENV_OPEN_QUOTE.match(text, end) else "the line is not NAME=value"
            yield KEYS_DROPPED.at(file.path, f"{cause}; {effect}", line=text.count("\n", 0, end) + 1)


KEYS = Check(check_keys, ("reasonix.credentials",))
