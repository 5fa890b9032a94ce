"""Match an object's keys to those of its schema when only their letter case differs."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from celestea_cli.formats.jsontext import pointer_to


class Miscased(Struct, frozen=True):
    pointer: str
    typed: str
    known: str


def lowered(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Put an object's keys in lower case, to read it as Go does: keys match in any case, and the last one wins."""
    return {key.lower(): value for key, value in fields.items()}


def respelled(value: Any, definition: dict[str, Any]) -> tuple[Any, list[Miscased]]:
    """Return a copy with each key spelled as in the schema, and the keys that stood in for an absent one."""
    found: list[Miscased] = []

    def walk(value: Any, node: Any, where: tuple[str | int, ...]) -> Any:
        if not isinstance(value, dict | list) or not (node := _resolved(node, definition)):
            return value
        if isinstance(value, list):
            return [walk(item, node.get("items"), (*where, index)) for index, item in enumerate(value)]
        known, others, result = node.get("properties", {}), node.get("additionalProperties"), {}
        for key, member in value.items():
            name = key
            # A map's keys are the user's own, and a closed object reports its unknown keys already.
            if key not in known and others in (None, True):
                name = next((spelling for spelling in known if spelling.lower() == key.lower()), key)
            if name not in value:
                found.append(Miscased(pointer_to([*where, key]), key, name))
            result[name] = walk(member, known.get(name, others), (*where, key))
        return result

    return walk(value, definition, ()), found


def _resolved(node: Any, definition: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(node, dict):
        return {}
    name = node.get("$ref", "").removeprefix("#/$defs/")
    return _resolved(definition.get("$defs", {}).get(name), definition) | node if name else node
