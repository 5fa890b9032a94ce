"""Find the remembered providers, workspaces and ledger rows that have vanished."""

import hashlib
import os
import zlib
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.base import adapter_of
from celestea_cli.apps.session_source import Roster
from celestea_cli.common.folders import real_path
from celestea_cli.common.words import counted, quoted
from celestea_cli.costs.reader import Span
from celestea_cli.doctor.baseline.file import KnownName, KnownRows, Mask
from celestea_cli.doctor.baseline.our_changes import Change, OurChanges
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.encoding import open_regular
from celestea_cli.formats.limits import MAX_BYTES
from celestea_cli.formats.loose import objects_by_key, objects_in, text_in
from celestea_cli.manifest.home import Home, lies_in
from celestea_cli.model import generic_rules
from celestea_cli.model.errors import InputError, NoDataError
from celestea_cli.model.findings import Finding
from celestea_cli.store.states import state_of


def compare_names(
    home: Home, roster: Roster, known: list[KnownName], ours: OurChanges, mask: Mask
) -> tuple[list[KnownName], dict[KnownName, Finding]]:
    """Return the entries that a settings file has, and those that it has lost."""
    path, spec = home.locate(roster.file_id), home.app.file(roster.file_id)
    known = [it for it in known if it.noun == roster.noun]

    def names_in(file: Path) -> set[str] | None:
        document = read_document(file, spec.format, may_be_gbk=spec.any_encoding)
        if document.fault and not document.is_missing:
            return None
        rows = dict(objects_in(document.fields, roster.key)) or objects_by_key(document.fields.get(roster.key))
        return {mask(text_in(row, roster.name_key)) for row in rows.values()} - {""}

    if path is None or (names := names_in(path)) is None:  # Doctor reports a file that cannot be read.
        return known, {}

    def removed(name: str, change: Change) -> bool:
        """Tell whether an operation that found the entry names it, or left the file as it is now."""
        # An undo keeps no original, but it refuses a file that the app has changed.
        had_it = name in (names_in(change.original) or ()) if change.original else change.before.kind == "file"
        return had_it and (name in change.command or change.after.digest == state_of(real_path(path)).digest)

    # Renaming a workspace renames its folder, and leaves a new entry with the same parent.
    parents = Counter(os.path.dirname(name) for name in names - {it.name for it in known} if os.path.isdir(name))
    lost = {}
    for then in (it for it in known if it.name not in names):
        parent = os.path.dirname(then.name)
        if parent and parents[parent] and not (then.lost or os.path.lexists(then.name)):
            parents[parent] -= 1
        elif then.lost or not any(removed(then.name, it) for it in ours.fate_of(str(path))[1]):
            message = f"the {roster.noun} {quoted(then.name)} is no longer listed"
            lost[replace(then, lost=True)] = generic_rules.ENTRY_VANISHED.at(path, message, subject=then.name)
    return [KnownName(mask(str(path)), roster.noun, name) for name in names], lost


def compare_ledger(
    home: Home, known: list[KnownRows], ours: OurChanges
) -> tuple[list[KnownRows], dict[KnownRows, Finding]]:
    """Return the rows that the ledger and our archive of it hold together, and the runs of rows that they have lost."""
    source = adapter_of(home.app).cost_source()
    try:
        spans = source.home_ledgers(home).spans if source else []
    except NoDataError:
        spans = []
    except (InputError, OSError):  # Doctor reports a ledger or an archive that cannot be read.
        return known, {}
    logs: dict[str, list[Span]] = defaultdict(list)  # Each grows by itself, as Reasonix's files of each day do.
    for span in spans:
        logs[source.family(span.path) if source else ""].append(span)
    try:
        runs = {name: _run_of(_rows(log), _place_of(home, name, log)) for name, log in logs.items()}
        names = {then: source.family(Path(then.path)) if source else "" for then in known}
        broken = [it for it, name in names.items() if [it] != runs.get(name) and not _holds(logs[name], it)]
    except OSError:
        return known, {}
    lost = {}
    for then in broken:
        changes = [change for span in logs[names[then]] for change in ours.fate_of(str(span.path))[1]]
        bytes_before = sum(it.bytes for it in runs.get(names[then], ())) + sum(it.cut for it in changes)
        if then.lost or not changes or bytes_before < then.bytes:
            message = f"the usage ledger had {counted(then.rows, 'row')}, of which some or all are gone"
            lost[replace(then, lost=True)] = generic_rules.ROWS_VANISHED.at(Path(then.path), message)
    return list(chain.from_iterable(runs.values())), lost


def _place_of(home: Home, name: str, log: list[Span]) -> str:
    return str(next((it.path for it in reversed(log) if name or lies_in(it.path, *home.folders)), home.path))


def _holds(spans: list[Span], then: KnownRows) -> bool:
    rows = dropwhile(lambda row: zlib.crc32(row) != then.first, _rows(spans))
    return _run_of(islice(rows, then.rows), then.path) == [replace(then, lost=False)]


def _run_of(rows: Iterator[bytes], path: str) -> list[KnownRows]:
    digest, count, size, first = hashlib.sha256(), 0, 0, 0
    for row in rows:
        digest.update(row)
        count, size, first = count + 1, size + len(row), first if count else zlib.crc32(row)
    return [KnownRows(path, count, size, first, digest.hexdigest()[:16])] if count else []


def _rows(spans: list[Span]) -> Iterator[bytes]:
    """Yield the lines that look whole. A row that is still being written is not remembered."""
    for span in spans:
        with open_regular(span.path) as stream:
            stream.seek(span.start)
            left = span.end - span.start
            while line := stream.readline(min(left, MAX_BYTES)):
                left -= len(line)
                if (row := line.removeprefix(BOM_UTF8).strip()).startswith(b"{") and row.endswith(b"}"):
                    yield row
