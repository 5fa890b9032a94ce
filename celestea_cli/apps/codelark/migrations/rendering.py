"""Values as the bytes that CodeLark would write."""

import json
import tomllib
from collections.abc import Iterable
from typing import Any

import tomli_w

from celestea_cli.apps.codelark.migrations.picture import Record
from celestea_cli.apps.codelark.migrations.values import leaves
from celestea_cli.model.errors import InputError


def rendered(name: str, value: Record, old_text: str | None = None) -> bytes:
    """A TOML file that has an `old_text` is edited, so that its comments stay."""
    if not name.endswith(".toml"):
        return _json(name, value, indent=2)
    try:
        fresh = tomli_w.dumps(value).encode()
    except UnicodeEncodeError:
        raise InputError(f"cannot write {name}: one of its values holds half a character, such as \\ud83d") from None
    return fresh if old_text is None else _edited(name, old_text, value).encode()


def rendered_lines(name: str, entries: Iterable[Record]) -> bytes:
    return b"".join(_json(name, entry, separators=(",", ":")) + b"\n" for entry in entries)


def _json(name: str, value: Record, **layout: Any) -> bytes:
    try:  # Half a character is written as the escape that it was read from.
        return json.dumps(value, ensure_ascii=False, allow_nan=False, **layout).encode(errors="backslashreplace")
    except ValueError:
        raise InputError(f"cannot write {name}: one of its numbers is too large to keep") from None


def _edited(name: str, text: str, value: Record) -> str:
    import tomlkit

    old, new = _spelled(tomllib.loads(text)), _spelled(value)
    try:
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        for keys, setting in leaves(value):
            if old.get(keys) != new[keys]:
                _set(document, keys, setting)
        edited = document.as_string()
        is_faithful = _spelled(tomllib.loads(edited)) == new
    except (ValueError, tomlkit.exceptions.TOMLKitError):
        is_faithful = False
    if not is_faithful:
        raise InputError(f"cannot add settings to {name} as it is laid out; give each table a [header] of its own")
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited


def _set(table: Any, keys: tuple[str, ...], setting: Any) -> None:
    first, *rest = keys
    if rest and first in table:
        _set(table[first], keys[1:], setting)
        return
    for key in reversed(rest):
        setting = {key: setting}
    table[first] = setting


def _spelled(value: Record) -> dict[tuple[str, ...], str]:
    """Comparable although 1 equals true and nan differs from itself."""
    return {keys: repr(setting) for keys, setting in leaves(value)}
