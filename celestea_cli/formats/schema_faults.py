"""Say what is wrong with a manifest or a schema that a user brings. `jsonschema` loads slowly: import this on use."""

import re
from collections.abc import Iterator
from typing import Any

import jsonschema
from jsonschema.exceptions import ValidationError, best_match
from referencing import Registry

from celestea_cli.formats.documents import require_document
from celestea_cli.formats.jsontext import pointer_to
from celestea_cli.manifest.spec import schemas_dir

_DRAFT_ADDRESS = re.compile(r"https?://json-schema\.org/(.+)/schema#?")
_DRAFTS = {
    "draft-04": jsonschema.Draft4Validator,
    "draft-06": jsonschema.Draft6Validator,
    "draft-07": jsonschema.Draft7Validator,
    "draft/2019-09": jsonschema.Draft201909Validator,
    "draft/2020-12": jsonschema.Draft202012Validator,
}
_MOST_FAULTS = 5
_LONGEST_MESSAGE = 200


def manifest_faults(fields: dict[str, Any]) -> str:
    """Word the ways in which a manifest breaks manifest.schema.json. A sound one gives the empty string."""
    keywords = {"pattern": _match_to_the_end}
    validator = jsonschema.validators.extend(jsonschema.Draft202012Validator, keywords)  # type: ignore[no-untyped-call]
    return _faults(validator, require_document(schemas_dir() / "manifest.schema.json").value, fields)


def schema_faults(definition: dict[str, Any]) -> str:
    """Word the ways in which a schema breaks its draft's metaschema. A sound one gives the empty string."""
    address = _DRAFT_ADDRESS.fullmatch(str(definition.get("$schema", _DRAFTS["draft/2020-12"].META_SCHEMA["$id"])))
    if not address or address[1] not in _DRAFTS:  # Any other metaschema would have to be fetched.
        return "its `$schema` is none of the drafts 4, 6, 7, 2019-09 and 2020-12"
    validator = _DRAFTS[address[1]]
    return _faults(validator, validator.META_SCHEMA, definition)


def _match_to_the_end(_validator: Any, pattern: str, value: Any, _schema: Any) -> Iterator[ValidationError]:
    """Check a `pattern` of our own as JSON Schema means it. Python's `$` would also match before a final newline."""
    if isinstance(value, str) and not re.search(re.sub(r"\$$", r"\\Z", pattern), value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _faults(validator: Any, schema: Any, value: Any) -> str:
    # The default registry would fetch a `$ref` from the network or the disk.
    errors = validator(schema, registry=Registry()).iter_errors(value)
    try:
        faults = list(dict.fromkeys(_worded(best_match([error])) for error in errors))
    except RecursionError:
        return "it is nested too deeply to be checked"
    if len(faults) > _MOST_FAULTS:
        faults[_MOST_FAULTS:] = [f"and {len(faults) - _MOST_FAULTS} more"]
    return "; ".join(faults)


def _worded(error: ValidationError) -> str:
    message = error.message
    if len(message) > _LONGEST_MESSAGE:  # It quotes the value, and cutting that could leave half a secret unmasked.
        message = f"the value breaks the `{error.validator}` rule"
    place = pointer_to(error.absolute_path)
    return f"at {place}, {message}" if place else message
