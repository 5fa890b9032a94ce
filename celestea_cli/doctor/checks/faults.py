"""Findings that documents and logs have in common: faults, encodings and schema violations."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

from celestea_cli.common.folders import DANGLING
from celestea_cli.formats.documents import Fault, FaultKind
from celestea_cli.formats.encoding import CHUNK, Encoding, converts_without_loss, open_regular
from celestea_cli.formats.jsontext import lone_surrogates
from celestea_cli.formats.schema import Breach, Violation
from celestea_cli.manifest.external import ExternalFile
from celestea_cli.manifest.home import DataFile
from celestea_cli.model import generic_rules
from celestea_cli.model.advice import DOCTOR_FIX, UNSAFE_PREVIEW
from celestea_cli.model.findings import Details, Finding, Fix, Rule, Severity

_FAULT_RULES = {
    FaultKind.UNREADABLE: generic_rules.UNREADABLE,
    FaultKind.EMPTY: generic_rules.EMPTY,
    FaultKind.ZEROED: generic_rules.ZEROED,
    FaultKind.MALFORMED: generic_rules.MALFORMED,
}
_BREACH_RULES = {
    Breach.INVALID: generic_rules.INVALID,
    Breach.UNKNOWN_VALUE: generic_rules.UNKNOWN_VALUE,
    Breach.UNKNOWN_KEY: generic_rules.UNKNOWN_KEY,
}
_URGENT_HINTS = {
    Fix.SAFE: "quit the app, then run " + DOCTOR_FIX + " before opening it again",
    Fix.UNSAFE: "before opening the app, preview the repair with " + UNSAFE_PREVIEW,
}
_UTF8_RECORD = re.compile(rb'\{"[a-z_]{1,40}":')
_LONGEST_MATCH = 44


def offer(file: DataFile, fix: Fix = Fix.SAFE) -> Fix | None:
    """Return the fix, or None if this file may not be rewritten at all."""
    rewritable = file.piped is None and not file.spec.append_only and file.spec.format in ("json", "jsonl", "toml")
    return fix if rewritable else None


def may_be_edited(path: Path, encoding: Encoding) -> bool:
    """Whether an edit would keep the rest of a file. Any edit turns UTF-16 or UTF-32 into UTF-8."""
    return not encoding.is_wide or (converts_without_loss(path) and not _holds_utf8_record(path))


def _holds_utf8_record(path: Path) -> bool:
    """Whether an app has appended UTF-8 to a UTF-16 file, which would convert into nonsense without an error."""
    with open_regular(path) as stream:
        block = b""
        while chunk := stream.read(CHUNK):
            block = block[-_LONGEST_MATCH:] + chunk
            if _UTF8_RECORD.search(block):
                return True
    return False


def damage(rule: Rule, file: DataFile, cause: str, **details: Unpack[Details]) -> Finding:
    """Make a finding about bytes that the app cannot parse, with what the manifest says it does about those."""
    details.setdefault("severity", file.spec.corrupt.severity)
    if file.spec.stops_at_bad_line and (fix := details.get("fix")):
        details.setdefault("hint", _URGENT_HINTS[fix])
    return rule.at(file.path, f"{cause}; {file.spec.corrupt.effect}", **details)


def fault_finding(file: DataFile, fault: Fault, **details: Unpack[Details]) -> Finding:
    if fault.kind is FaultKind.PAST_LIMIT:
        what = f"line {fault.line}" if fault.line else "the file"
        message = f"{what} is {fault.reason}, so it was not checked"
        return generic_rules.PAST_LIMIT.at(file.path, message, line=fault.line)
    if fault.kind is FaultKind.MISSING:
        cause = DANGLING if file.path.is_symlink() else fault.reason
        return generic_rules.MISSING.at(file.path, f"{cause}; {file.spec.missing}", **details)
    if fault.kind is FaultKind.UNREADABLE:
        return generic_rules.UNREADABLE.at(file.path, f"{fault.reason}, so its content is unknown")
    details["line"], details["column"] = fault.line, fault.column
    return damage(_FAULT_RULES[fault.kind], file, fault.reason, **details)


def encoding_finding(file: DataFile, encoding: Encoding) -> Finding | None:
    if encoding is Encoding.UTF8 or (file.spec.any_encoding and encoding.family != "UTF-32"):
        return None
    if encoding is Encoding.UTF8_BOM:
        return damage(generic_rules.BOM, file, "the file starts with a byte order mark (BOM)", line=1, fix=offer(file))
    cause = f"the file is encoded as {encoding.family}, not UTF-8"
    if offer(file) and not may_be_edited(file.path, encoding):
        hint = f"part of it is not valid {encoding.family}, so converting would lose text; mend a copy in an editor"
        return damage(generic_rules.UTF16, file, cause, line=1, hint=hint)
    return damage(generic_rules.UTF16, file, cause, line=1, fix=offer(file))


def character_findings(file: DataFile, data: bytes, first_line: int = 1) -> Iterator[Finding]:
    """Yield findings about text that parses, but not into what was meant."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        if file.spec.any_encoding and file.spec.format == "toml":
            message = "the text is not UTF-8; newer releases of the app also read GBK, and older ones do not"
            yield generic_rules.INVALID_UTF8.at(file.path, message, line=line, severity=Severity.NOTE)
        else:
            yield generic_rules.INVALID_UTF8.at(file.path, generic_rules.NOT_UTF8, line=line)
    if file.spec.format not in ("toml", "tsv") and (spans := lone_surrogates(data)):
        start, end = spans[0]
        message = f"the escape {data[start:end].decode()} is half of a character; a provider may reject it"
        line = first_line + data.count(b"\n", 0, start)
        yield generic_rules.LONE_SURROGATE.at(file.path, message, line=line, fix=offer(file, Fix.UNSAFE))


def violation_finding(file: DataFile, violation: Violation, **details: Unpack[Details]) -> Finding:
    cause = violation.message
    if violation.meant:
        cause += f", which differs from {violation.meant} in letter case or spaces"
    elif violation.breach is Breach.UNKNOWN_VALUE:
        cause += ", which is unknown and probably from a newer app"
    details["pointer"] = violation.pointer
    rule = _BREACH_RULES[violation.breach]
    is_fatal = violation.severity is Severity.ERROR and not violation.effect and not isinstance(file.spec, ExternalFile)
    if is_fatal or file.spec.inert or (file.spec.stops_at_bad_line and not violation.reads_on):
        return damage(rule, file, cause, **details)
    details["severity"] = violation.severity or Severity.WARNING
    return rule.at(file.path, f"{cause}; {violation.effect}" if violation.effect else cause, **details)
