"""A schema of another app's making. Nothing in it is trusted to follow the conventions of ours."""

from collections.abc import Iterator
from typing import Any

from celestea_cli.formats.schema import Breach, Schema, Violation
from celestea_cli.formats.schema_files import SchemaFiles
from celestea_cli.manifest.external import ExternalFile
from celestea_cli.model.findings import Severity


class ExternalSchema(Schema):
    def violations(self, value: Any) -> list[Violation]:
        """One for each place, however many of the schema's rules meet there."""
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


def external_schema(spec: ExternalFile) -> Schema:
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
    """The errors of the one alternative that comes nearest to fitting, if one stands out."""
    ranked = sorted(branches, key=_distance)
    return ranked[0] if ranked and (len(ranked) == 1 or _distance(ranked[0]) < _distance(ranked[1])) else []


def _distance(errors: list[Any]) -> tuple[int, int]:
    return len(errors), -max((len(error.instance_path) for error in errors), default=0)


def _banned_keys(banned: Any, value: Any) -> list[str]:
    """`not` around `required` is how a schema forbids a key."""
    if not isinstance(banned, dict) or not isinstance(value, dict):
        return []
    rules = [
        rule["required"] for rule in banned.get("anyOf", [banned]) if isinstance(rule, dict) and "required" in rule
    ]
    return [keys[0] for keys in rules if len(keys) == 1 and keys[0] in value]
