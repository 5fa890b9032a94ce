"""Turn config.json and config.env into config.toml. Settings are held flat, by their dotted TOML names."""

import re
from collections.abc import Iterable
from typing import Any

from celestea_cli.apps.codelark.migrations.config_fields import (
    CHANNEL,
    CREDENTIALS,
    DEFAULT_CHANNEL,
    ENV_PREFIX,
    NUMBERS,
    SETTINGS,
    Field,
)
from celestea_cli.apps.codelark.migrations.picture import V1_ENV, V1_JSON, Picture, Record
from celestea_cli.apps.codelark.migrations.values import leaves, put, trimmed, value_at
from celestea_cli.model.words import counted

_VARIABLE = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_CHANNEL_DEFAULTS = {field.toml: field.default for field in (*NUMBERS, *CHANNEL)}


class _Source:
    """Old settings by name. Each is taken out as it is used, so the rest is what gets dropped."""

    def __init__(self, picture: Picture, file: str, settings: Record) -> None:
        self._picture = picture
        self._file = file
        self._rest = settings

    def has_any(self, fields: Iterable[Field]) -> bool:
        return any(self._names(field, ENV_PREFIX) for field in fields)

    def take(self, fields: Iterable[Field], prefix: str) -> Record:
        return {field.toml: value for field in fields if (value := self._take(field, prefix)) is not None}

    def _names(self, field: Field, prefix: str) -> list[str]:
        names = (field.env if self._file == V1_ENV else field.json).split()
        return [prefix + name for name in names if prefix + name in self._rest]

    def _take(self, field: Field, prefix: str) -> Any:
        found = {name: self._rest.pop(name) for name in self._names(field, prefix)}
        if not found:
            return None
        is_model = field.toml.endswith(".model")
        given = (value for value in found.values() if (isinstance(value, str) if is_model else value is not None))
        result = field.accept(next(given, None))
        for name, value in found.items():
            if result is None or field.accept(value) != result:
                self._picture.drop(self._file, name, value, "not valid" if result is None else "another name sets it")
            elif isinstance(value, list) and value != result:
                self._picture.drop(self._file, name, [item for item in value if item not in result], "not text")
        return result

    def drop_rest(self, why: str = "config.toml has no place for it") -> None:
        """By name only, since an unknown setting may be a secret."""
        names = [name for name in self._rest if self._file == V1_JSON or _VARIABLE.fullmatch(name)]
        if len(names) < len(self._rest):
            names.append(counted(len(self._rest) - len(names), "other line"))
        if names:
            self._picture.notes.append(f"{self._file}: dropped {', '.join(names)} ({why})")


def convert_config(picture: Picture) -> None:
    old, picture.v1 = picture.v1, None
    if old is None:
        return
    settings: Record = {"schema_version": 2}
    channels: list[Record] = []
    if old.json is not None:
        picture.back_up("v1", V1_JSON)
        _apply_json(picture, old.json, settings, channels)
    if old.env is not None:
        picture.back_up("v1", V1_ENV)
        source = _Source(picture, V1_ENV, _parse_env(old.env))
        if old.env_is_older:
            source.drop_rest(f"the file is older than {V1_JSON}, so CodeLark ignores it")
        else:
            _apply_env(picture, source, settings, channels)
    picture.config = _nested(settings) | ({"channels": list(map(_nested, channels))} if channels else {})
    picture.record("v1", 1)


def _apply_json(picture: Picture, document: Record, settings: Record, channels: list[Record]) -> None:
    rest = {name: value for name, value in document.items() if name != "schemaVersion"}
    entries = rest.pop("channels") if isinstance(rest.get("channels"), list) else []
    for number, entry in enumerate(entries):
        name = f"channels[{number}]"
        channel = _Source(picture, V1_JSON, _flat({name: entry}))
        if value_at(entry, "provider") == "feishu":
            channels.append(_CHANNEL_DEFAULTS | channel.take(CHANNEL, f"{name}."))
            channel.drop_rest()
        else:
            channel.drop_rest("only feishu channels remain")
    source = _Source(picture, V1_JSON, _flat(rest))
    settings |= source.take(SETTINGS, "runtime.")
    if numbers := source.take(NUMBERS, "runtime."):
        if not channels:
            channels.append({"id": DEFAULT_CHANNEL, "provider": "feishu"})
        channels[0] |= numbers
    source.drop_rest()


def _apply_env(picture: Picture, source: _Source, settings: Record, channels: list[Record]) -> None:
    """Only what the file sets counts. The app also applies its defaults, which wipes the channel of config.json."""
    _override(picture, settings, source.take(SETTINGS, ENV_PREFIX), {})
    if source.has_any(CHANNEL):
        channel = next((it for it in channels if it["id"] == DEFAULT_CHANNEL), None)
        if channel is None:
            channels.append(channel := {})
        channel |= _CHANNEL_DEFAULTS | channel
        _override(picture, channel, source.take((*NUMBERS, *CHANNEL), ENV_PREFIX), _CHANNEL_DEFAULTS)
    source.drop_rest()


def _override(picture: Picture, settings: Record, newer: Record, defaults: Record) -> None:
    for name, value in newer.items():
        if name in CREDENTIALS and settings.get(name) and not trimmed(value):
            picture.notes.append(f"{V1_ENV}: its blank {name} does not replace that of {V1_JSON}")
            continue
        if settings.get(name, value) not in (value, defaults.get(name)):
            picture.drop(V1_JSON, name, settings[name], f"{V1_ENV} overrides it")
        settings[name] = value


def _parse_env(text: str) -> Record:
    variables = {}
    for line in filter(None, map(trimmed, text.split("\n"))):
        name, equals, rest = line.removeprefix("export ").partition("=")
        if equals and not line.startswith("#"):
            value = trimmed(rest) or ""
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            variables[trimmed(name) or ""] = value[1:-1] if is_quoted else value
    return variables


def _flat(record: Record) -> Record:
    return {".".join(keys): value for keys, value in leaves(record)}


def _nested(settings: Record) -> Record:
    document: Record = {}
    for name, value in settings.items():
        put(document, name, value)
    return document
