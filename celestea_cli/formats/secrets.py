"""Collect the secrets that a home is configured with, so that output can mask them."""

import re
from collections.abc import Iterable
from contextlib import suppress

from celestea_cli.formats import jsontext
from celestea_cli.formats.encoding import open_text
from celestea_cli.formats.limits import MAX_BYTES
from celestea_cli.manifest.discovery import find_files
from celestea_cli.manifest.home import DataFile, Home

WHOLE_FILE = "*"
# Shorter values are placeholders such as "ollama" or "none", which also occur in ordinary text.
SHORTEST_SECRET = 8


def assignment_pattern(keys: Iterable[str]) -> re.Pattern[str]:
    """`key: "value"` or `key = value` in JSON, TOML or an env file, even a broken one. The last group is the value."""
    names = "|".join(re.escape(key).replace(r"\*", r"\w*") for key in sorted(keys))
    return re.compile(rf"""\b(?:{names})["']?\s*[:=][ \t]*(?:"((?:[^"\\\n]|\\.)*)|'([^'\n]*)|([^\s,"'{{}}\[\]]+))""")


def home_secrets(home: Home) -> frozenset[str]:
    specs = [spec for spec in home.app.files if spec.secrets]
    return frozenset(secret for file in find_files(home, {}, specs).files for secret in secrets_in(file))


def secrets_in(file: DataFile) -> set[str]:
    try:
        with open_text(file.source()) as opened:
            text = opened.stream.read(MAX_BYTES if file.size <= MAX_BYTES else 0).decode(errors="replace")
    except OSError:
        return set()
    if WHOLE_FILE in file.spec.secrets:
        values = {text}
    else:
        # A key is no less secret under a name in another letter case.
        assignments = re.finditer(assignment_pattern(file.spec.secrets).pattern, text, re.IGNORECASE)
        values = {match[match.lastindex or 0] for match in assignments}
    for escaped in [value for value in values if "\\" in value]:
        with suppress(jsontext.JsonError):
            values.add(jsontext.parse(f'"{escaped}"'.encode()))
    return {value.strip() for value in values if len(value.strip()) >= SHORTEST_SECRET}
