"""The generic checks of a JSON or TOML file."""

from collections.abc import Iterator
from datetime import date, time
from typing import Any

from msgspec.structs import replace

from celestea_cli.common.words import counted
from celestea_cli.doctor.checks import faults
from celestea_cli.doctor.tally import MOST_PER_RULE_AND_FILE
from celestea_cli.formats.documents import Document, FaultKind
from celestea_cli.formats.json_edits import Spans, closing_after_cut
from celestea_cli.formats.schema import Violation
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.formats.toml import TomlPositions, escaped_paths
from celestea_cli.manifest.external import ExternalFile
from celestea_cli.manifest.home import DataFile
from celestea_cli.model import generic_rules
from celestea_cli.model.advice import UNSAFE_FIX
from celestea_cli.model.findings import Details, Finding, Fix


def check_document(
    file: DataFile, document: Document, spare: DataFile | None, remedy: Details | None = None
) -> Iterator[Finding]:
    """Yield the generic findings of a document. `spare` is a valid temporary file that could replace a broken one."""
    if encoding := faults.encoding_finding(file, document.encoding):
        yield encoding
    paths = list(escaped_paths(document.data)) if file.spec.format == "toml" else []
    if document.fault:
        if spare and document.fault.kind not in (FaultKind.UNREADABLE, FaultKind.PAST_LIMIT):
            hint = f"{spare.path.name} beside it is valid; " + UNSAFE_FIX + " puts it in its place"
            yield faults.fault_finding(file, document.fault, fix=Fix.UNSAFE, hint=hint, subject=spare.path.name)
        elif file.spec.holds_records and faults.offer(file) and (closing := closing_after_cut(document)):
            kept = counted(closing[0], "whole record")
            hint = "restore it from a backup before the app starts, or keep its " + kept + " with " + UNSAFE_FIX
            yield faults.fault_finding(file, document.fault, fix=Fix.UNSAFE, hint=hint)
        elif any(line == document.fault.line for line, _ in paths):
            yield faults.fault_finding(file, document.fault, hint=generic_rules.WINDOWS_PATH.hint)
        else:
            yield faults.fault_finding(file, document.fault, **(remedy or {}))
        return
    for row, backslash in paths:
        message = "a backslash in this Windows path is read as an escape, such as a newline or a tab"
        yield generic_rules.WINDOWS_PATH.at(file.path, message, line=row, column=backslash)
    for finding in faults.character_findings(file, document.data):
        yield replace(finding, fix=None) if encoding and not encoding.fix else finding
    violations = _violations(file, document)
    miscased = [] if isinstance(file.spec, ExternalFile) else schema_of(file.spec).miscased(document.value)
    for key in miscased:
        message = f"`{key.typed}` is not read as `{key.known}`, because its letter case differs"
        yield generic_rules.KEY_CASE.at(file.path, message, pointer=key.pointer)
    spans = Spans(document.data) if violations and file.spec.format == "json" else None
    positions = TomlPositions(document.data) if violations and file.spec.format == "toml" else None
    # The worst first, so that it is never among those that are only counted.
    violations.sort(key=lambda violation: -violation.severity.rank if violation.severity else 0)
    for index, violation in enumerate(violations):
        line = spans.line_of(violation.pointer) if spans and index < MOST_PER_RULE_AND_FILE else None
        line, column = positions.of(violation.pointer) if positions else (line, None)
        yield faults.violation_finding(file, violation, line=line, column=column)


def _violations(file: DataFile, document: Document) -> list[Violation]:
    """Validate a document. An unquoted TOML date is no string to our apps, so null, which TOML lacks, stands for it."""
    schema = schema_of(file.spec)
    if file.spec.format != "toml" or isinstance(file.spec, ExternalFile):
        return schema.violations(document.value)
    return [
        replace(it, message=it.message.replace(", not null", ", not a date or time without quotes"))
        for it in schema.violations(_dates_as_null(document.value))
    ]


def _dates_as_null(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _dates_as_null(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_dates_as_null(item) for item in value]
    return None if isinstance(value, date | time) else value
