"""The generic repairs: of a file's encoding, mode and temporary files, and of a log's damaged lines."""

import codecs
import stat
from collections.abc import Iterator

from celestea_cli.apps.base import Repair, RepairContext
from celestea_cli.backups.settings import valid_copy
from celestea_cli.common.words import counted
from celestea_cli.doctor.checks.copies import REPLACEABLE
from celestea_cli.doctor.checks.logs import damage_rule, may_be_set_aside
from celestea_cli.doctor.checks.secrets import OTHERS
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import open_text
from celestea_cli.formats.json_edits import closing_after_cut
from celestea_cli.formats.jsonl import Damaged, Parsed, is_plainly_sound, judge_line
from celestea_cli.formats.jsontext import lone_surrogates
from celestea_cli.formats.lines import numbered_lines, without_ending
from celestea_cli.formats.salvage import Piece
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.manifest.home import DataFile
from celestea_cli.model import generic_rules
from celestea_cli.model.plan import Append, Chmod, Edit, Plan, Remove, Splice, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.store.steps import changed_meanwhile


def edit_of(context: RepairContext, why: str, splices: tuple[Splice, ...] = (), new_lines: bytes | None = None) -> Plan:
    """Plan an edit of the repair's file. A log keeps its mtime, which may be the only record of when it was written."""
    is_log = context.file.spec.format not in ("json", "toml")
    return Plan((Edit(context.path, context.stamp(context.path), splices, new_lines, keep_mtime=is_log, why=why),))


def plan_bom(context: RepairContext) -> Plan:
    return edit_of(context, "remove the byte order mark", (Splice(0, len(codecs.BOM_UTF8)),))


def plan_conversion(context: RepairContext) -> Plan:
    with open_text(context.path) as text:
        return edit_of(context, f"convert {text.encoding.family} to UTF-8")


def plan_surrogates(context: RepairContext) -> Plan:
    splices = tuple(Splice(start, end, b"\\ufffd") for start, end in _half_characters(context))
    return edit_of(context, f"replace {counted(len(splices), 'half character')}", splices) if splices else Plan()


def _half_characters(context: RepairContext) -> Iterator[tuple[int, int]]:
    """Yield the spans of lone surrogates. A log's damaged lines are left: a torn escape may run on into a record."""
    spec = context.file.spec
    with open_text(context.path) as text:
        for _, offset, line in numbered_lines(text):
            spans = lone_surrogates(line or b"")
            if spans and (spec.format != "jsonl" or isinstance(judge_line(line, schema_of(spec)), Parsed)):
                yield from ((offset + start, offset + end) for start, end in spans)


def plan_mode(context: RepairContext) -> Plan:
    stamp = context.stamp(context.path)
    return Plan((Chmod(context.path, stamp, stat.S_IMODE(stamp.mode) & ~OTHERS, why="close it to other users"),))


def plan_temp_file(context: RepairContext) -> Plan:
    return Plan((Remove(context.path, context.stamp(context.path), why="move the old temporary file to the journal"),))


def plan_document(context: RepairContext) -> Plan:
    """Plan to replace a broken document with a valid copy or, if there is none, to close it after its last record."""
    if spare := context.findings[0].subject:
        return _plan_replacement(context, context.files[context.path.with_name(spare)])
    if copy := valid_copy(context.home, context.path):
        return _plan_replacement(context, copy)
    if not (closing := closing_after_cut(read_document(context.path))):
        raise changed_meanwhile(context.path)
    return edit_of(context, f"keep {counted(closing[0], 'whole record')} and set the rest aside", (closing[1],))


def _plan_replacement(context: RepairContext, copy: DataFile) -> Plan:
    expects = context.file.stamp if context.path in context.files else None
    content = copy.path.read_bytes()
    if copy.stamp is None or Stamp.of(copy.path) != copy.stamp:
        raise changed_meanwhile(copy.path)
    is_beside = copy.temp_of is not None
    usual = stat.S_IMODE((expects or copy.stamp).mode) | (0 if expects else stat.S_IWUSR)
    is_private = copy.spec.secrets or (not is_beside and (copy.spec.mode or not copy.stamp.mode & OTHERS))
    wanted = usual & ~OTHERS if is_private else usual
    mode = None if expects and wanted == usual else wanted
    why = f"restore it from {copy.path.name if is_beside else copy.path}"
    shown = is_beside or not copy.spec.is_settings  # The masker has not learnt the keys in a backup.
    return Plan((Write(context.path, expects, content, mode, shown=shown, acl_from=copy.path, why=why),))


BOM = Repair(plan_bom, (generic_rules.BOM,))
CONVERSION = Repair(plan_conversion, (generic_rules.UTF16,))
SURROGATES = Repair(plan_surrogates, (generic_rules.LONE_SURROGATE,))
MODE = Repair(plan_mode, (generic_rules.OPEN_MODE,))
TEMP_FILE = Repair(plan_temp_file, (generic_rules.TEMP_FILE,))
DOCUMENT = Repair(plan_document, REPLACEABLE)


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
                case Damaged(is_searched=False) if not context.unsafe:
                    pass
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
