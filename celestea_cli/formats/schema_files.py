"""Load the schema of a kind of file. One of another app's making is not trusted to follow the conventions of ours."""

import os
import posixpath
from collections.abc import Iterator
from functools import cache, cached_property, reduce
from itertools import islice
from operator import getitem
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urldefrag, urlsplit

from celestea_cli.formats.documents import read_document, require_document
from celestea_cli.formats.jsontext import cleaned, pointer_to
from celestea_cli.formats.loose import text_in
from celestea_cli.formats.schema import Breach, Schema, Violation
from celestea_cli.manifest.external import ExternalFile
from celestea_cli.manifest.home import lies_in
from celestea_cli.manifest.spec import FileSpec, schemas_dir
from celestea_cli.model.errors import InputError
from celestea_cli.model.findings import Severity

_MOST_NAMES_SEARCHED = 5000


class SchemaFiles:
    """One schema and those that it refers to. Whatever is wrong with them is an InputError that names the file."""

    def __init__(self, package: Path, name: str) -> None:
        self.path = Path(os.path.normpath(package / name))
        self._refusal: InputError | None = None
        """Why the last `$ref` was not followed. The validator would bury that in words of its own."""
        self._package = package
        self._read: dict[Path, dict[str, Any]] = {}

    def read(self, path: Path) -> dict[str, Any]:
        from celestea_cli.formats.schema_faults import schema_faults  # Only `--manifest` pays for jsonschema.

        if "\0" in str(path) or not lies_in(path, self._package):
            raise _unusable(path, f"it lies outside {self._package}, which a schema or a `$ref` may not leave")
        document = read_document(path)
        if document.fault:
            raise _unusable(path, str(document.fault))
        if isinstance(document.value, bool):
            return {} if document.value else {"not": {}}
        if not isinstance(document.value, dict):
            raise _unusable(path, "it is not a JSON object")
        definition: dict[str, Any] = cleaned(document.value)
        if faults := schema_faults(definition):
            raise _unusable(path, faults)
        self._read[path] = definition
        return definition

    def retrieve(self, uri: str) -> dict[str, Any]:
        try:
            return self.read(self._locate(uri))
        except InputError as error:
            self._refusal = error
            raise

    def failure(self, error: Exception) -> InputError:
        """Word the validator's error, which gives a place in a schema but not which file that is."""
        route, culprit = getattr(error, "instance_path", []), getattr(error, "instance", None)
        holders = (path for path, schema in self._read.items() if route and _value_at(schema, route) == culprit)
        return self._refusal or _unusable(next(holders, self.path), _reason_in(error))

    def _locate(self, uri: str) -> Path:
        address = urlsplit(uri)
        if address.scheme == "file" and not address.netloc:
            return Path(unquote(address.path).removeprefix("/" if os.name == "nt" else ""))
        near = [path for path in self._near(uri) if os.path.isfile(path) and lies_in(path, self._package)]
        exact = next((path for path in near if _id_of(read_document(path).fields) == uri), None)
        if found := exact or self._by_id.get(uri) or next(iter(near), None):
            return found
        raise _unusable(self.path, f"it refers to {uri}, which is no file in {self._package}; nothing is ever fetched")

    def _near(self, uri: str) -> Iterator[Path]:
        """Yield the files that an address may mean. A relative `$ref` under an `$id` arrives as a web address."""
        wanted = urlsplit(uri)
        for known, path in ((urlsplit(_id_of(schema)), path) for path, schema in self._read.items()):
            if (known.scheme, known.netloc) == (wanted.scheme, wanted.netloc):
                step = posixpath.relpath(f"/{wanted.path}", posixpath.dirname(f"/{known.path}"))
                yield Path(os.path.normpath(path.parent / unquote(step)))

    @cached_property
    def _by_id(self) -> dict[str, Path]:
        paths = (path for path in islice(_walk(self._package), _MOST_NAMES_SEARCHED) if path.suffix == ".json")
        return {_id_of(read_document(path).fields): path for path in paths if lies_in(path, self._package)}


def _unusable(path: Path, reason: str) -> InputError:
    return InputError(f"cannot use the schema {path}: {reason}")


def _reason_in(error: Exception) -> str:
    place = pointer_to(getattr(error, "instance_path", ()))
    return (f"at {place}, " if place else "") + str(error).partition("\n")[0]


def _value_at(value: Any, route: list[str | int]) -> Any:
    try:
        return reduce(getitem, route, value)
    except (LookupError, TypeError):
        return None


def _id_of(definition: dict[str, Any]) -> str:
    try:
        return urldefrag(text_in(definition, "$id")).url
    except ValueError:
        return ""


def _walk(package: Path) -> Iterator[Path]:
    for folder, children, names in os.walk(package):
        wanted = (name for name in children if name != "node_modules" and not name.startswith("."))
        children[:] = sorted(wanted, key=lambda name: ("schema" not in name, name))
        yield from (Path(folder, name) for name in ("", *sorted(names)))


class ExternalSchema(Schema):
    def violations(self, value: Any) -> list[Violation]:
        """Return one violation for each place, however many of the schema's rules meet there."""
        return list({found.pointer: found for found in super().violations(value)}.values())

    def takes_bare(self, value: Any) -> bool:
        return not self.violations(value)

    def _explain(self, error: Any) -> Iterator[Violation]:
        facts = error.kind.as_dict()
        if closest := _closest_branch(facts.get("context", [])):
            for cause in closest:
                yield from self._explain(cause)
        elif error.kind.name == "not" and (keys := _banned_keys(facts.get("schema"), error.instance)):
            for key in keys:
                where = [*error.instance_path, key]
                yield self._violation(Breach.INVALID, where, "is not allowed here", error.evaluation_path)
        else:
            yield from super()._explain(error)

    def _severity_named(self, name: Any) -> Severity:
        return Severity.ERROR if name == Severity.ERROR else Severity.WARNING


@cache
def schema_of(spec: FileSpec) -> Schema:
    if isinstance(spec, ExternalFile):
        return _external_schema(spec)
    definition = require_document(schemas_dir() / spec.schema).value if spec.schema else {}
    return Schema(definition, spec.secrets)


def _external_schema(spec: ExternalFile) -> Schema:
    if not spec.schema:
        return ExternalSchema({})
    files = SchemaFiles(spec.package, spec.schema)
    # A discriminator would change which records are accepted, where JSON Schema has it ignored.
    definition = {key: value for key, value in files.read(files.path).items() if key != "x-discriminator"}
    if spec.version:
        key, version = spec.version
        definition["allOf"] = [*definition.get("allOf", ()), {"properties": {key: {"const": version}}}]
    try:
        return ExternalSchema(definition, spec.secrets, {"retriever": files.retrieve, "base_uri": files.path.as_uri()})
    except Exception as error:  # The validator raises several unrelated types.
        raise files.failure(error) from None


def _closest_branch(branches: list[list[Any]]) -> list[Any]:
    """Return the errors of the one alternative that comes nearest to fitting, if one stands out."""
    ranked = sorted(branches, key=_distance)
    return ranked[0] if ranked and (len(ranked) == 1 or _distance(ranked[0]) < _distance(ranked[1])) else []


def _distance(errors: list[Any]) -> tuple[int, int]:
    return len(errors), -max((len(error.instance_path) for error in errors), default=0)


def _banned_keys(banned: Any, value: Any) -> list[str]:
    """Return the keys of a value that a schema forbids, which it does with `not` around `required`."""
    if not isinstance(banned, dict) or not isinstance(value, dict):
        return []
    rules = [
        rule["required"] for rule in banned.get("anyOf", [banned]) if isinstance(rule, dict) and "required" in rule
    ]
    return [keys[0] for keys in rules if len(keys) == 1 and keys[0] in value]
