"""Collect the secrets that a home is configured with, from sound and damaged settings alike."""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

from msgspec import Struct

from celestea_cli.formats.encoding import open_text
from celestea_cli.formats.limits import MAX_BYTES
from celestea_cli.formats.secret_shapes import is_credible, is_plain_name, is_secret_name, looks_random, unescaped
from celestea_cli.manifest.home import DataFile

WHOLE_FILE = "*"
EVERY_KEY = "**"

_QUOTED = r"""(?:"((?:[^"\\\n]|\\.)*)|'([^'\n]*))"""
_QUOTED_SETTING = re.compile(rf"""(?<![\w-])([\w-]++)["']?\s*+[:=][ \t]*+{_QUOTED}""")
_BARE_SETTING = re.compile(r"""^[# \t]*+(?:export )?([\w.-]++)[ \t]*+[:=][ \t]*+([^\s"'\[{].*?)(?: #.*)?$""", re.M)
_STRING = re.compile(r'"((?:[^"\\\n]|\\.)*)"?(\s*[:=])?')
_COLON_SETTING = re.compile(r"^([ \t]*+(?:export )?\w++)[ \t]*+:", re.MULTILINE)
_ARGUMENT = re.compile(r"-*([\w-]+)(?:=|: ?)(?!//)(.+)", re.DOTALL)
_SCHEME = re.compile(r"^(?:Bearer|Basic|Token|Bot) +", re.IGNORECASE)
_URL = re.compile(r"(?<![\w+])[\w+]++://(?:([^/@\s:]*)(?::(?!\d+/)(\S*))?@)?[^/?#\s]*([^?#\s]*)(\S*)")
_VARIABLE = re.compile(r"\$\{?(\w+)")
# Users choose the names in these tables and lists, so a secret there may show only by its look.
_FREE_FORM = ("env", "headers", "args", "extra_body")


class Holdings(Struct):
    """What one settings file says of secrets."""

    secrets: set[str] = set()
    variables: set[str] = set()
    """The environment variables that it takes secrets from."""


class _Setting(Struct, frozen=True):
    name: str
    value: str
    is_free_form: bool = False


def assignment_pattern(keys: Iterable[str]) -> re.Pattern[str]:
    """Match `key: "value"` or `key = value` in JSON, TOML or an env file, even if broken.

    The last group is the value.
    """
    names = "|".join(re.escape(key).replace(r"\*", r"\w*") for key in sorted(keys))
    return re.compile(rf"""\b(?:{names})["']?\s*[:=][ \t]*(?:{_QUOTED}|([^\s,"'{{}}\[\]]+))""")


def secrets_of_variables(names: Iterable[str]) -> set[str]:
    return {secret for name in names for secret in _secrets_of(_Setting(name, os.environ.get(name, "")), [EVERY_KEY])}


def read_holdings(file: DataFile) -> Holdings:
    found = Holdings()
    try:
        with open_text(file.source()) as opened:
            data = opened.stream.read(MAX_BYTES if file.size <= MAX_BYTES else 0)
    except OSError:
        return found
    text = data.decode(errors="replace").replace("\0", "").replace("\r\n", "\n")
    if WHOLE_FILE in file.spec.secrets:
        return Holdings({text.strip()} if is_credible(text.strip()) else set())
    settings = list(_settings(text))
    for setting in settings:
        found.secrets.update(_secrets_of(setting, file.spec.secrets))
        if setting.name.lower().endswith("env") and not setting.is_free_form and setting.value.isidentifier():
            found.variables.add(setting.value)
        elif setting.is_free_form or "://" in setting.value:
            found.variables.update(_VARIABLE.findall(setting.value))
    # A local server takes any key, and people give it the provider's own name.
    found.secrets -= {it.value for it in settings if it.name in ("id", "name") and not looks_random(it.value)}
    return found


def _settings(text: str) -> Iterator[_Setting]:
    """Yield a text's settings. It is searched as well as parsed: comments, repeated keys and damage hide some."""
    document = _parsed(text)
    named = set()
    for match in _QUOTED_SETTING.finditer(text):
        value = _unquoted(match[2]) if match[2] else match[3] or ""
        named.add(value)
        yield _Setting(match[1], value, is_free_form=document is None)
    yield from (_Setting(match[1], match[2].strip()) for match in _BARE_SETTING.finditer(text))
    if document is not None:
        yield from _leaves(document)
    elif re.match(r"\s*\{", text) or re.search(r"^\[", text, re.MULTILINE):
        strings = (_unquoted(string) for string, is_name in _STRING.findall(text) if not is_name)
        yield from _leaves([string for string in strings if string not in named], is_free_form=True)
    else:
        from dotenv.parser import parse_stream

        # Reasonix also reads `KEY: value`.
        bindings = parse_stream(io.StringIO(_COLON_SETTING.sub(r"\1=", text)))
        yield from (_Setting(it.key, it.value) for it in bindings if it.key and it.value)


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith("{"):
            return json.loads(text, strict=False)
        import tomli

        return tomli.loads(text)
    return None


def _unquoted(string: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{string}"', strict=False))
    return string


def _leaves(document: Any, *, is_free_form: bool = False) -> Iterator[_Setting]:
    pending = [("", document, is_free_form)]
    while pending:
        name, value, is_free = pending.pop()
        if isinstance(value, dict):
            pending += [(key, member, is_free or key.lower() in _FREE_FORM) for key, member in value.items()]
        elif isinstance(value, list):
            for before, item in zip([None, *value], value, strict=False):
                follows_option = isinstance(before, str) and before.startswith("--") and "=" not in before
                pending.append((str(before).lstrip("-") if follows_option else name, item, is_free))
        elif isinstance(value, str):
            argument = _ARGUMENT.fullmatch(value) if is_free and not is_secret_name(name) else None
            yield _Setting(argument[1], argument[2], True) if argument else _Setting(name, value, is_free)


def _secrets_of(setting: _Setting, keys: Iterable[str]) -> Iterator[str]:
    name, value = setting.name, _SCHEME.sub("", setting.value.strip())
    if urls := _URL.findall(value):
        for url in urls:
            yield from _secrets_in_url(*url)
        return
    declared = {key for key in keys if fnmatchcase(name.lower(), key.lower())}
    if is_secret_name(name) or declared - {EVERY_KEY}:
        is_secret = True
    elif is_plain_name(name):
        is_secret = bool(declared) and looks_random(value) and not name.lower().endswith("id")
    else:
        is_secret = bool(declared) or (setting.is_free_form and looks_random(value))
    if is_secret and is_credible(value, name):
        yield value


def _secrets_in_url(user: str, password: str, path: str, query: str) -> Iterator[str]:
    """Yield the secrets in a URL. A part of its path counts unless the part before says that it is an id."""
    parts = [password, user if looks_random(user) else ""]
    steps = path.split("/")
    for before, step in pairwise(steps):
        if len(step) >= 20 and looks_random(step) and not before.endswith(("accounts", "projects", "deployments")):
            parts.append(step)
    for name, value in re.findall(r"[?&#]([^=&#]*)=([^&#]*)", query):
        if is_secret_name(name) or (looks_random(value) and not is_plain_name(name)):
            parts.append(value)
    yield from (part for part in map(unescaped, parts) if is_credible(part, "password" if part == password else ""))
