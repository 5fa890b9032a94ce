"""Salvage a JSON Lines file: every good record stays byte for byte, and the rest goes to the journal."""

from collections.abc import Iterator

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.common.words import counted
from celestea_cli.doctor.checks.logs import damage_rule, may_be_set_aside
from celestea_cli.doctor.repairs.files import edit_of
from celestea_cli.formats.encoding import open_text
from celestea_cli.formats.jsonl import Damaged, Parsed, is_plainly_sound, judge_line
from celestea_cli.formats.lines import numbered_lines, without_ending
from celestea_cli.formats.salvage import Piece
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.model import generic_rules
from celestea_cli.model.plan import Append, Plan, Splice


def plan_salvage(context: RepairContext) -> Plan:
    """Plan to keep a log's good records. The file is read again, because doctor lists only its first findings."""
    if context.file.spec.append_only:
        return plan_newline(context)
    splices: list[Splice] = []
    size = 0
    for splice in _cuts(context):
        size += splice.end - splice.start
        if splices and splices[-1].end == splice.start:
            last = splices.pop()
            splice = Splice(last.start, splice.end, last.new + splice.new)
        splices.append(splice)
    why = f"keep every good record and set {counted(size, 'byte')} aside" if size else "give each record its own line"
    return edit_of(context, why, tuple(splices)) if splices else Plan()


def plan_newline(context: RepairContext) -> Plan:
    why = "end the last line"
    if context.file.spec.append_only:
        return Plan((Append(context.path, context.stamp(context.path), b"\n", why=why),))
    return edit_of(context, why, new_lines=b"")


def _cuts(context: RepairContext) -> Iterator[Splice]:
    spec, wanted = context.file.spec, {finding.rule for finding in context.findings}
    schema = schema_of(spec)
    cuts_refused_rows = not wanted.isdisjoint((generic_rules.INVALID.id, generic_rules.UNKNOWN_KEY.id))
    with open_text(context.path) as text:
        for number, offset, line in numbered_lines(text):
            if line is None or is_plainly_sound(line, schema):
                continue
            match judge_line(line, schema, spaces_are_damage=spec.stops_at_bad_line):
                case Damaged() as damaged if damage_rule(damaged, line, number).id in wanted:
                    kept = [piece for piece in damaged.pieces if context.unsafe or not piece.doubtful]
                    yield from _around(kept, line, offset)
                case Parsed(value) if cuts_refused_rows and may_be_set_aside(spec, schema.violations(value)):
                    yield Splice(offset, offset + len(line))


def _around(kept: list[Piece], line: bytes, offset: int) -> Iterator[Splice]:
    """Remove all but these pieces of a line, and leave each on a line of its own."""
    if not kept:
        yield Splice(offset, offset + len(line))
        return
    end = len(without_ending(line)) if line.endswith(b"\n") else len(line)
    starts = [0, *(piece.end for piece in kept)]
    stops = [*(piece.start for piece in kept), end]
    fillers = [b"", *[b"\n"] * (len(kept) - 1), b"" if line.endswith(b"\n") else b"\n"]
    for start, stop, filler in zip(starts, stops, fillers, strict=True):
        if stop > start or filler:
            yield Splice(offset + start, offset + stop, filler)


_DAMAGE = (
    generic_rules.TORN_TAIL,
    generic_rules.BAD_LINE,
    generic_rules.GLUED,
    generic_rules.ZEROED,
    generic_rules.INVALID,
    generic_rules.UNKNOWN_KEY,
)

SALVAGE = Repair(plan_salvage, _DAMAGE, format="jsonl")
NEWLINE = Repair(plan_newline, (generic_rules.NO_FINAL_NEWLINE,))
