"""The ledgers to sum: a home's, or those named on the command line."""

import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.celestea.ledger.archive import doubt_warnings, ledger_sources, proved_index
from celestea_cli.costs.reader import LEDGER, Span
from celestea_cli.manifest.home import Home
from celestea_cli.model.errors import InputError, NoDataError
from celestea_cli.store.ledger_archive import Archive

_STDIN = Path("-")


class Ledgers(Struct):
    spans: list[Span] = []
    warnings: list[str] = []
    begins_rotated: bool = False
    """The oldest rows are those of the rotated file, which may have replaced an earlier one."""


def home_ledgers(home: Home) -> Ledgers:
    sources, path = ledger_sources(home), home.locate(LEDGER)
    if not sources.parts:
        raise NoDataError(f"there is no usage ledger{f' at {path}' if path else ''}, so nothing is known about costs")
    spans = [Span(part.path, part.start, part.end) for part in sources.parts]
    return Ledgers(spans, list(sources.warnings), spans[0].path == Path(f"{path}.1"))


def named_ledgers(paths: Iterable[Path]) -> Ledgers:
    """A file counts once, under however many names it is given."""
    spans: dict[object, Span] = {}
    warnings = []
    for path in paths:
        identity = _identity(path)
        if identity in spans:
            continue
        archive = Archive(path, path.absolute().parent)
        if path.absolute() == archive.rows_path and archive.index_path.exists():
            index = proved_index(archive, archive.read_index(), b"", b"")
            spans[identity] = Span(archive.rows_path, 0, index.size)
            warnings += doubt_warnings(archive, index)
        else:
            spans[identity] = _whole(path)
    rotated = (Path(f"{span.path}.1") for span in spans.values())
    left_out = [path for path in rotated if os.path.isfile(path) and _identity(path) not in spans]
    warnings += (f"{path} holds older rows; name it too to sum them" for path in left_out)
    return Ledgers(list(spans.values()), warnings)


def _identity(path: Path) -> object:
    if path == _STDIN:
        return path
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _whole(path: Path) -> Span:
    if path == _STDIN:
        path, data = Path("/dev/stdin"), sys.stdin.buffer.read()
    elif stat.S_ISFIFO((status := path.stat()).st_mode):
        data = path.read_bytes()
    elif stat.S_ISDIR(status.st_mode):
        raise InputError(f"{path} is a folder; name a ledger file, or give a home with --home")
    else:
        return Span(path.absolute(), 0, status.st_size)
    return Span(path, 0, len(data), data)
