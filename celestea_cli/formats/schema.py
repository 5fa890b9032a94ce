"""Validate with a fast yes and a careful no.

A schema may say what a violation means to the app, with `x-severity` and `x-effect`; the nearest on the way from
the root wins. `x-reads-on` marks a fault that does not stop an app which stops at other bad rows.
With `x-any-case` at the root, keys match in any letter case, as in Go. `x-comment-prefix` starts a line that is no row.
With `x-strict-integers` at the root, 1.0 is no integer, as in Go, and bounds apply to integers alone.
A root `oneOf` with `x-discriminator` is judged by the one branch that the record names.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Any

import jsonschema_rs
from msgspec import Struct
from msgspec.structs import replace

from celestea_cli.common.words import quoted
from celestea_cli.formats.jsontext import cleaned, pointer_to
from celestea_cli.formats.key_case import Miscased, respelled
from celestea_cli.model.findings import Severity

_TYPE_NAMES: dict[type, str] = {
    dict: "an object",
    list: "an array",
    str: "a string",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    type(None): "null",
}
_BOUNDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be above {}",
    "exclusiveMaximum": "must be below {}",
    "minLength": "must have at least {} character(s)",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} item(s)",
    "maxItems": "must have at most {} items",
}


class Breach(Enum):
    INVALID = auto()
    UNKNOWN_VALUE = auto()
    UNKNOWN_KEY = auto()


class Violation(Struct, frozen=True):
    breach: Breach
    pointer: str
    message: str
    severity: Severity | None
    effect: str | None
    meant: str | None = None
    """The known value from which an unknown one differs only in letter case or in spaces around it."""
    reads_on: bool = False

    @property
    def refuses_row(self) -> bool:
        return self.severity is not Severity.NOTE and not self.reads_on


class Schema:
    def __init__(
        self, definition: dict[str, Any], secret_keys: Sequence[str] = (), linking: Mapping[str, Any] | None = None
    ) -> None:
        """Compile a schema. `linking` says how to follow a `$ref` to another file; without it, none is followed."""
        self._linking = linking or {"offline": True}
        self._definition = definition
        self._secret_keys = frozenset(secret_keys)
        self.discriminator: str | None = definition.get("x-discriminator")
        self._comment_prefix = str(definition.get("x-comment-prefix", "")).encode()
        self._branches = dict(self._split()) if self.discriminator else {}
        if self.discriminator:
            # The branches exclude each other, so stopping at the first match gives the same answer sooner.
            definition = {("anyOf" if key == "oneOf" else key): value for key, value in definition.items()}
        self.accepts_text = jsonschema_rs.JsonTextValidator(definition, **self._linking).is_valid
        """True only for plain, valid JSON text. Raises ValueError for text that needs a closer look."""

    def violations(self, value: Any) -> list[Violation]:
        value = cleaned(_floats_as_fractions(value) if self._definition.get("x-strict-integers") else value)
        if self._definition.get("x-any-case"):
            value = respelled(value, self._definition)[0]
        if not self.discriminator:
            return [found for error in self._validator.iter_errors(value) for found in self._explain(error)]
        if not isinstance(value, dict):
            return [self._violation(Breach.INVALID, [], f"must be an object, not {_TYPE_NAMES[type(value)]}")]
        kind = value.get(self.discriminator)
        if not isinstance(kind, str):
            return [self._violation(Breach.INVALID, [self.discriminator], "is missing or not a string")]
        if kind not in self._branches:
            unknown = self._violation(Breach.UNKNOWN_VALUE, [self.discriminator], f"is {quoted(kind)}")
            return [replace(unknown, meant=_meant(kind, self._branches))]
        return self._branches[kind]().violations(value)

    def miscased(self, value: Any) -> list[Miscased]:
        """Return the keys that go unread because of their letter case."""
        return [] if self._definition.get("x-any-case") else respelled(value, self._definition)[1]

    def is_row(self, value: Any) -> bool:
        """Whether a value is shaped like a record of this file, even one that we or the app would refuse."""
        if not isinstance(value, dict):
            return False
        if self.discriminator:
            return isinstance(value.get(self.discriminator), str)
        return all(key in value for key in self._definition.get("required", ()))

    def is_comment(self, line: bytes) -> bool:
        return bool(self._comment_prefix) and line.lstrip().startswith(self._comment_prefix)

    def takes_bare(self, value: Any) -> bool:
        """Whether a line that holds only this number, string, boolean or null is a record."""
        return False

    @cached_property
    def _validator(self) -> Any:
        return jsonschema_rs.validator_for(self._definition, **self._linking)

    def _split(self) -> Iterator[tuple[str, Callable[[], "Schema"]]]:
        common = {key: value for key, value in self._definition.items() if key not in ("oneOf", "x-discriminator")}
        for branch in self._definition["oneOf"]:
            tag = self._step(branch, "$ref")["properties"][self.discriminator]
            build = cache(lambda branch=branch: Schema(common | branch, tuple(self._secret_keys)))
            yield from ((kind, build) for kind in tag.get("enum") or [tag["const"]])

    def _step(self, node: Any, key: str | int) -> Any:
        if isinstance(node, list):
            return node[int(key)] if str(key).isdecimal() and int(key) < len(node) else {}
        if not isinstance(node, dict):  # A schema may be a bare `true`.
            return {}
        if key != "$ref":
            return node.get(str(key), {})
        reference, target = node.get("$ref", ""), self._definition
        if not isinstance(reference, str) or not reference.startswith("#"):
            return {}
        for part in reference.split("/")[1:]:
            target = self._step(target, part)
        return target

    def _explain(self, error: Any) -> Iterator[Violation]:
        keyword, facts = error.kind.name, error.kind.as_dict()
        where, route = list(error.instance_path), list(error.evaluation_path)
        if keyword == "required":
            key = facts["property"]
            yield self._violation(Breach.INVALID, [*where, key], "is missing", [*route[:-1], "properties", key, "$ref"])
        elif "unexpected" in facts and isinstance(error.instance, dict):
            for key in facts["unexpected"]:
                yield self._violation(Breach.UNKNOWN_KEY, [*where, key], "is not a known key", route)
        elif keyword == "enum" and isinstance(error.instance, str) and not self._is_secret(where):
            known = ", ".join(str(option) for option in facts["options"] if option is not None)
            complaint = f"is {quoted(error.instance)} (known: {known})"
            unknown = self._violation(Breach.UNKNOWN_VALUE, where, complaint, route)
            yield replace(unknown, meant=_meant(error.instance, facts["options"]))
        elif _is_later_version(where, facts, error.instance):
            yield self._violation(Breach.UNKNOWN_VALUE, where, f"is {error.instance}, a later version", route)
        else:
            yield self._violation(Breach.INVALID, where, _requirement(keyword, facts, error.instance), route)

    def _violation(
        self, breach: Breach, where: list[str | int], complaint: str, route: Sequence[str | int] = ()
    ) -> Violation:
        node = self._definition
        severity, effect = node.get("x-severity"), node.get("x-effect")
        reads_on = False
        for key in route:
            node = self._step(node, key)
            if isinstance(node, dict):
                severity, effect = node.get("x-severity", severity), node.get("x-effect", effect)
                reads_on = reads_on or node.get("x-reads-on") is True
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in where).removeprefix(".")
        subject = f"`{name}`" if name else "the value"
        effect = effect if isinstance(effect, str) else None
        message = f"{subject} {complaint}"
        return Violation(breach, pointer_to(where), message, self._severity_named(severity), effect, reads_on=reads_on)

    def _severity_named(self, name: Any) -> Severity | None:
        return Severity(name) if name else None

    def _is_secret(self, where: list[str | int]) -> bool:
        return any(fnmatchcase(str(key), secret) for key in where for secret in self._secret_keys)


def _floats_as_fractions(value: Any) -> Any:
    """Put one half in the place of each float, since JSON Schema takes 1.0 for an integer and knows no `inf`."""
    if isinstance(value, dict):
        return {key: _floats_as_fractions(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_floats_as_fractions(item) for item in value]
    return 0.5 if isinstance(value, float) else value


def _meant(typed: str, options: Iterable[Any]) -> str | None:
    return next((it for it in options if isinstance(it, str) and it.lower() == typed.strip().lower()), None)


def _is_later_version(where: list[str | int], facts: dict[str, Any], value: Any) -> bool:
    known = facts.get("options") or [facts.get("expected_value")]
    named = bool(where) and (where[-1] == "v" or str(where[-1]).lower().endswith("version"))
    return named and all(type(number) is int for number in [value, *known]) and value > max(known)


def _requirement(keyword: str, facts: dict[str, Any], value: Any) -> str:
    """Word what a value must be. Only the schema is quoted, so that no secret is ever echoed."""
    if keyword == "type" and "integer" in facts["types"] and isinstance(value, float):
        return "must be an integer, with no decimal point"
    if keyword == "type":
        return f"must be of type {' or '.join(facts['types'])}, not {_TYPE_NAMES[type(value)]}"
    if keyword in _BOUNDS:
        return _BOUNDS[keyword].format(facts["limit"])
    if keyword == "enum":
        return "must be one of " + ", ".join("null" if option is None else str(option) for option in facts["options"])
    if "expected_value" in facts:
        return f"must be {facts['expected_value']}"
    if keyword == "pattern":
        return f"must match {facts['pattern']}"
    if keyword in ("falseSchema", "not"):
        return "is not allowed here"
    return "has a key that is not allowed" if keyword == "propertyNames" else f"breaks the schema's `{keyword}` rule"
