"""Run one check over its files, and the generic checks over all of them."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from celestea_cli.apps.base import Check
from celestea_cli.apps.leaks import LeakSearch
from celestea_cli.doctor.catalog import Selection
from celestea_cli.doctor.checks import faults, leftovers, secrets
from celestea_cli.doctor.checks.documents import check_document
from celestea_cli.doctor.checks.logs import LogScan
from celestea_cli.doctor.checks.tables import framed_records
from celestea_cli.doctor.tally import Omitted, Tally
from celestea_cli.formats.documents import Document, Fault, FaultKind, fault_of, read_document
from celestea_cli.formats.encoding import open_regular, open_text
from celestea_cli.formats.jsonl import Decode, DecodeBlock, plain_text
from celestea_cli.formats.sieve import Sieve
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.model import generic_rules
from celestea_cli.model.findings import Details, Finding


class Unit(Struct, frozen=True):
    """The work that one process does in one go."""

    home: Home
    selection: Selection
    check: Check | None
    files: list[DataFile]
    search: LeakSearch | None = None


def inspect(unit: Unit) -> tuple[list[Finding], list[Omitted], list[str]]:
    """Return the findings, those that were only counted, and the paths of the files that proved to hold no key."""
    tally = Tally(unit.home, unit.selection)
    context = _CheckContext(unit, tally)
    try:
        if unit.check:
            tally.add_all(unit.check.run(context))
    except Exception as error:  # One bad file never hides another.
        tally.add(_check_failure(unit.files[0].path if unit.files else unit.home.path, error))
    context.finish()
    return tally.findings, list(tally.omitted.values()), [path for path, it in context.sieves.items() if it.is_clear]


def _check_failure(path: Path, error: Exception) -> Finding:
    if isinstance(error, OSError):
        path = Path(error.filename) if isinstance(error.filename, str | Path) else path
        return generic_rules.UNREADABLE.at(path, f"{fault_of(error).reason}, so it was not fully checked")
    message = f"a check stopped with {type(error).__name__}, which is a bug in celestea, so it was not fully checked"
    return generic_rules.PAST_LIMIT.at(path, message)


class _CheckContext:
    def __init__(self, unit: Unit, tally: Tally) -> None:
        self.home = unit.home
        self.sieves: dict[str, Sieve] = {}
        self._search = unit.search
        self._tally = tally
        self._files = [file for file in unit.files if file.temp_of is None]
        self._temps = [file for file in unit.files if file.temp_of is not None]
        self._documents: dict[Path, Document] = {}
        self._scans: dict[Path, Iterator[tuple[int, Any]]] = {}

    def files(self, *file_ids: str) -> list[DataFile]:
        return [file for file in self._files if not file_ids or file.spec.id in file_ids]

    def document(self, file: DataFile, remedy: Details | None = None) -> Document:
        if file.path not in self._documents:
            document = read_document(file.source(), file.spec.format, may_be_gbk=file.spec.any_encoding)
            self._documents[file.path] = document
            spare = self._spare_for(file.path) if document.fault else None
            self._tally.add_all(check_document(file, document, spare, remedy))
        return self._documents[file.path]

    def records(
        self, file: DataFile, decode: Decode | None = None, decode_plain: DecodeBlock | None = None
    ) -> Iterator[tuple[int, Any]]:
        self._scans[file.path] = self._scan(file, decode, decode_plain)
        return self._scans[file.path]

    def sieve(self, file: DataFile) -> Sieve:
        self.sieves[str(file.path)] = Sieve(self._search.may_hold if self._search else None)
        return self.sieves[str(file.path)]

    def is_sound(self, file: DataFile) -> bool:
        return file.path not in self._tally.unsound

    def finish(self) -> None:
        """Do all that the check left undone."""
        for file in self._files:
            try:
                if file.spec.format in ("json", "toml"):
                    self.document(file)
                else:
                    deque(self._scans.get(file.path) or self._scan(file, len), maxlen=0)
            except Exception as error:  # One bad file never hides another.
                self._tally.add(_check_failure(file.path, error))
            self._tally.add_all(secrets.check_mode(file))
        if self._temps:
            self._check_temps()

    def _scan(
        self, file: DataFile, decode: Decode | None, decode_plain: DecodeBlock | None = None
    ) -> Iterator[tuple[int, Any]]:
        try:
            if file.spec.format == "opaque":
                if file.piped is None and not os.path.isdir(file.path):
                    open_regular(file.path).close()
                return
            with open_text(file.source()) as text:
                if file.spec.format == "jsonl":
                    scan = LogScan(file, self._tally, self.sieve(file))
                    yield from scan.records(text, decode or msgspec.json.decode, decode_plain)
                else:
                    for number, record in framed_records(file, text, self._tally):
                        yield number, decode(plain_text(record)) if decode else record
        except OSError as error:
            self._tally.add(faults.fault_finding(file, fault_of(error)))

    def _check_temps(self) -> None:
        present = {file.path for file in self._files}
        for temp in self._temps:
            main = temp.temp_of or temp.path
            if main not in present and self._spare_for(main) is temp:
                absent = Document(fault=Fault(FaultKind.MISSING, "the file does not exist"))
                self._tally.add_all(check_document(DataFile(temp.spec, main, temp.base, None), absent, temp))
            is_sound = main in present and main not in self._tally.unsound
            self._tally.add(leftovers.temp_finding(temp, main.name, main_is_sound=is_sound))
            self._tally.add_all(secrets.check_mode(temp))

    def _spare_for(self, path: Path) -> DataFile | None:
        return leftovers.best_spare(temp for temp in self._temps if temp.temp_of == path)
