"""The generic checks of a JSON Lines file, made in the same pass that hands its records to the app's check."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from celestea_cli.common.words import counted
from celestea_cli.doctor.checks import faults
from celestea_cli.doctor.tally import Tally
from celestea_cli.formats.documents import Fault, FaultKind
from celestea_cli.formats.encoding import Text
from celestea_cli.formats.jsonl import (
    Damaged,
    Decode,
    DecodeBlock,
    Parsed,
    Unchecked,
    are_plainly_sound,
    is_plainly_sound,
    judge_line,
    plain_text,
)
from celestea_cli.formats.lines import CR_ENDINGS, line_blocks, split_lines
from celestea_cli.formats.schema import Breach, Violation
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.formats.sieve import Sieve
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.manifest.home import DataFile
from celestea_cli.manifest.spec import FileSpec
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Finding, Fix, Rule


class LogScan:
    def __init__(self, file: DataFile, tally: Tally, sieve: Sieve) -> None:
        self._sieve = sieve
        self._file = file
        self._tally = tally
        self._schema = schema_of(file.spec)
        self._good = 0
        self._is_mendable = True
        self._first_stop: tuple[int | None, int] | None = None
        """The finding at which the app stops reading, and the good records before it."""

    def records(self, text: Text, decode: Decode, decode_plain: DecodeBlock | None = None) -> Iterator[tuple[int, Any]]:
        if finding := faults.encoding_finding(self._file, text.encoding):
            # UTF-16 that stays as it is takes no other fix: even an appended newline would be half a character.
            self._is_mendable = not text.encoding.is_wide or finding.fix is not None
            self._stop_at(finding)
        block, first, is_read = b"", 1, True
        for offset, block in line_blocks(text):
            self._sieve.add(block)
            is_read &= bool(block)
            if records := self._plain_records(block, decode, decode_plain):
                self._good += len(records)
                yield from enumerate(records, first)
                first += len(records)
                continue
            for line in split_lines(block) or [b""]:
                yield from self._line_records(line or None, first, offset, decode)
                first, offset = first + 1, offset + len(line)
        if is_read:
            self._sieve.close()
        self._finish(block[block.rfind(b"\n") + 1 :], first - 1)

    def _plain_records(self, block: bytes, decode: Decode, decode_plain: DecodeBlock | None) -> list[Any]:
        """Return a block's records if nothing is wrong with any of its lines, and otherwise none."""
        with suppress(ValueError):
            if decode_plain:
                return decode_plain(block)
        with suppress(ValueError):
            if are_plainly_sound(lines := split_lines(block), self._schema):
                return list(map(decode, lines))
        return []

    def _line_records(self, line: bytes | None, number: int, offset: int, decode: Decode) -> Iterator[tuple[int, Any]]:
        if line and is_plainly_sound(line, self._schema):
            with suppress(ValueError):
                record = decode(line)
                self._good += 1
                yield number, record
                return
        for value in self._look_closely(line, number, offset):
            with suppress(msgspec.ValidationError):  # Valid, but with a number that the check cannot hold.
                yield number, decode(plain_text(value))

    def _look_closely(self, line: bytes | None, number: int, offset: int) -> Iterator[Any]:
        match judge_line(line, self._schema, spaces_are_damage=self._file.spec.stops_at_bad_line):
            case Parsed(value) if line:
                for finding in faults.character_findings(self._file, line, number):
                    self._add(finding)
                if self._is_accepted(value, number, offset):
                    yield value
            case Unchecked(limit):
                self._tally.add(faults.fault_finding(self._file, Fault(FaultKind.PAST_LIMIT, limit, number)))
            case Damaged() as damaged if line and (line.endswith(b"\n") or not self._is_growing()):
                self._report(damaged, line, number, offset)
                for piece in damaged.pieces:
                    if not piece.doubtful:
                        yield from self._look_closely(line[piece.start : piece.end], number, offset + piece.start)

    def _is_accepted(self, value: Any, number: int, offset: int) -> bool:
        violations = self._schema.violations(value)
        removable = may_be_set_aside(self._file.spec, violations)
        fix = faults.offer(self._file, Fix.UNSAFE) if removable else None
        for violation in violations:
            report = self._add if violation.reads_on else self._stop_at
            report(faults.violation_finding(self._file, violation, line=number, offset=offset, fix=fix))
        accepted = not any(violation.refuses_row for violation in violations)
        self._good += accepted
        return accepted

    def _report(self, damaged: Damaged, line: bytes, number: int, offset: int) -> None:
        rule = damage_rule(damaged, line, number)
        cause = _cause(rule, damaged, line)
        fix = faults.offer(self._file, Fix.SAFE if damaged.is_searched else Fix.UNSAFE)
        if rule is generic_rules.TORN_TAIL and self._file.spec.append_only and self._file.piped is None:
            fix = Fix.SAFE  # A newline keeps the next record from being lost with it.
        finding = faults.damage(rule, self._file, cause, line=number, column=damaged.column, offset=offset, fix=fix)
        self._stop_at(finding)

    def _add(self, finding: Finding) -> int | None:
        if finding.fix and not self._is_mendable:
            finding = replace(finding, fix=None, hint="mend the file's encoding first")
        return self._tally.add(finding)

    def _stop_at(self, finding: Finding) -> None:
        index = self._add(finding)
        self._first_stop = self._first_stop or (index, self._good)

    def _finish(self, last_line: bytes, number: int) -> None:
        """Report what only the end shows. `last_line` is what follows the last newline."""
        file = self._file
        if file.spec.stops_at_bad_line and self._first_stop:
            index, good_before = self._first_stop
            if index is not None and (lost := self._good - good_before):
                self._tally.extend_message(index, f", destroying {counted(lost, 'good record')}")
        if not file.spec.unterminated or not last_line or file.piped is not None:
            return
        verdict = judge_line(last_line, self._schema)
        holds_record = isinstance(verdict, Parsed) or (isinstance(verdict, Damaged) and verdict.pieces)
        if (holds_record or self._schema.is_comment(last_line)) and not self._is_growing():
            message = f"the last record has no newline after it; {file.spec.unterminated.effect}"
            severity = file.spec.unterminated.severity
            self._add(
                generic_rules.NO_FINAL_NEWLINE.at(file.path, message, severity=severity, line=number, fix=Fix.SAFE)
            )

    def _is_growing(self) -> bool:
        return self._file.piped is None and stamp_if_reachable(self._file.path) != self._file.stamp


def may_be_set_aside(spec: FileSpec, violations: list[Violation]) -> bool:
    """Whether a fix may cut a row: the app must stop at it. A newer app may read an unknown value, so that stays."""
    refused = spec.stops_at_bad_line and any(violation.refuses_row for violation in violations)
    return refused and all(violation.breach is not Breach.UNKNOWN_VALUE for violation in violations)


def damage_rule(damaged: Damaged, line: bytes, number: int) -> Rule:
    if any(not piece.doubtful for piece in damaged.pieces):
        return generic_rules.GLUED
    if line.endswith(b"\n"):
        return generic_rules.BAD_LINE
    return generic_rules.ZEROED if number == 1 and not line.strip(b"\0") else generic_rules.TORN_TAIL


def _cause(rule: Rule, damaged: Damaged, line: bytes) -> str:
    whole = sum(not piece.doubtful for piece in damaged.pieces)
    doubt = " (it holds an object that may be a record or nested data; only --unsafe keeps that)"
    doubt = doubt if whole < len(damaged.pieces) else ""
    if not damaged.is_searched:
        doubt += " (it is too tangled to search for every whole record; only --unsafe sets it aside)"
    if rule is generic_rules.GLUED:
        fault = f"{CR_ENDINGS}, so the line" if damaged.reason == CR_ENDINGS else "the line"
        return f"{fault} does not parse, but holds {counted(whole, 'whole record')}{doubt}"
    if rule is generic_rules.BAD_LINE:
        return f"not a record: {damaged.reason}{doubt}"
    if rule is generic_rules.ZEROED:
        return f"all {len(line):,} bytes are NUL"
    return f"the last record breaks off after {counted(len(line), 'byte')}{doubt}"
