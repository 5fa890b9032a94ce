"""The generic checks of files whose records are not lines of JSON: tables and event streams."""

from collections.abc import Iterator
from typing import Any

from celestea_cli.doctor.checks import faults
from celestea_cli.doctor.tally import Tally
from celestea_cli.formats import jsontext
from celestea_cli.formats.documents import Fault, FaultKind
from celestea_cli.formats.encoding import Encoding, Text
from celestea_cli.formats.event_stream import Frame, StrayLine, read_frames
from celestea_cli.formats.limits import TOO_LARGE, LimitError
from celestea_cli.formats.lines import CR_ENDINGS, numbered_lines
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.formats.tsv import hides_rows, split_row
from celestea_cli.manifest.home import DataFile
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Finding, Severity

_RECAPTURE = "capture the stream again with `curl -N`, without its headers"


def framed_records(file: DataFile, text: Text, tally: Tally) -> Iterator[tuple[int, Any]]:
    """Yield (line, record) for each row or event that its schema accepts, and tally what is wrong with the rest."""
    read = _table_rows if file.spec.format == "tsv" else _events
    for item in read(file, text):
        if isinstance(item, Finding):
            tally.add(item)
            continue
        number, record = item
        violations = schema_of(file.spec).violations(record)
        for violation in violations:
            tally.add(faults.violation_finding(file, violation, line=number))
        if all(violation.severity is Severity.NOTE for violation in violations):
            yield number, record


def _table_rows(file: DataFile, text: Text) -> Iterator[tuple[int, Any] | Finding]:
    # Cells are trimmed as in JavaScript, where a BOM is white space.
    if text.encoding is not Encoding.UTF8_BOM and (finding := faults.encoding_finding(file, text.encoding)):
        yield finding
    columns = file.spec.columns
    for number, _, line in numbered_lines(text):
        if line is None:
            yield faults.fault_finding(file, Fault(FaultKind.PAST_LIMIT, TOO_LARGE, number))
        elif hides_rows(line):
            message = f"{CR_ENDINGS}, so the app reads these rows as one"
            hint = "save it with LF"
            yield generic_rules.BAD_LINE.at(file.path, message, line=number, severity=Severity.WARNING, hint=hint)
        elif len(cells := split_row(line, len(columns))) == len(columns):
            yield from faults.character_findings(file, line, number)
            yield number, dict(zip(columns, cells, strict=True))
        elif cells:
            cause = f"the row has {len(cells)} of its {len(columns)} tab-separated columns"
            yield faults.damage(generic_rules.BAD_LINE, file, cause, line=number, hint="correct or remove the row")


def _events(file: DataFile, text: Text) -> Iterator[tuple[int, Any] | Finding]:
    frame = None
    for frame in read_frames(text):
        if isinstance(frame, StrayLine):
            message = "the line is neither a field of an event nor a comment; a client ignores it"
            yield generic_rules.BAD_LINE.at(file.path, message, line=frame.line, hint=_RECAPTURE)
        else:
            yield _event(file, frame)
    if frame is None:
        yield generic_rules.EMPTY.at(file.path, "the capture holds no event", severity=Severity.NOTE, hint=_RECAPTURE)


def _event(file: DataFile, frame: Frame) -> tuple[int, Any] | Finding:
    line = frame.line
    if frame.limit:
        return faults.fault_finding(file, Fault(FaultKind.PAST_LIMIT, frame.limit, line))
    if not frame.finished:
        message = "no blank line ends the last event, so a client drops it"
        return generic_rules.TORN_TAIL.at(file.path, message, severity=Severity.WARNING, line=line, hint=_RECAPTURE)
    if frame.event is None or frame.data is None:
        cause = f"the event has no `{'data' if frame.data is None else 'event'}:` line"
        return faults.damage(generic_rules.BAD_LINE, file, cause, line=line, hint=_RECAPTURE)
    try:
        return line, {"event": frame.event, "data": jsontext.parse(bytes(frame.data))}
    except LimitError as limit:
        return faults.fault_finding(file, Fault(FaultKind.PAST_LIMIT, str(limit), line))
    except jsontext.JsonError as error:
        cause = f"the event's data is not valid JSON: {error}"
        return faults.damage(generic_rules.MALFORMED, file, cause, line=line, hint=_RECAPTURE)
