"""Read a whole JSON or TOML file, telling apart the ways in which that can fail."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Any

from msgspec import Struct

from celestea_cli.formats import jsontext
from celestea_cli.formats.encoding import Encoding, Source, open_text
from celestea_cli.formats.limits import MAX_BYTES, TOO_DEEP, TOO_LARGE, LimitError
from celestea_cli.formats.lines import CR_ENDINGS, has_cr_endings
from celestea_cli.model.advice import DOCTOR
from celestea_cli.model.errors import InputError

_TOML_POSITION = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)$")


class FaultKind(StrEnum):
    MISSING = "missing"
    UNREADABLE = "unreadable"
    EMPTY = "empty"
    ZEROED = "zeroed"
    MALFORMED = "malformed"
    PAST_LIMIT = "past-limit"


class Fault(Struct, frozen=True):
    kind: FaultKind
    reason: str
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return self.reason + (f" at line {self.line}, column {self.column}" if self.line else "")


class Document(Struct, frozen=True):
    """A JSON or TOML file as read. `value` is read past a BOM or UTF-16, and means nothing when there is a `fault`."""

    value: Any = None
    fault: Fault | None = None
    data: bytes = b""
    encoding: Encoding = Encoding.UTF8
    start: int = 0
    """The offset of `data` in the file."""

    @property
    def is_missing(self) -> bool:
        return self.fault is not None and self.fault.kind is FaultKind.MISSING

    @property
    def is_broken(self) -> bool:
        """Whether the file is there, but what it says is unknown."""
        return self.fault is not None and not self.is_missing

    @property
    def fields(self) -> dict[str, Any]:
        """The top-level object, or an empty one, as a lenient app reads it."""
        return self.value if isinstance(self.value, dict) else {}


def read_document(source: Source, syntax: str = "json", *, may_be_gbk: bool = False) -> Document:
    """Read a JSON or TOML 1.1 file. This never raises: what went wrong is in `fault`."""
    try:
        with open_text(source) as text:
            too_large = isinstance(source, Path) and source.stat().st_size > MAX_BYTES
            data = b"" if too_large else text.stream.read()
    except OSError as error:
        return Document(fault=fault_of(error))
    if too_large or len(data) > MAX_BYTES:
        return Document(fault=Fault(FaultKind.PAST_LIMIT, TOO_LARGE))
    # The second byte of a GBK character may be a backslash, so the choice decides whether TOML parses.
    is_gbk = may_be_gbk and syntax == "toml" and data.decode(errors="replace").encode() != data
    value, fault = _parse(data.decode("gb18030", "replace").encode() if is_gbk else data, syntax)
    return Document(value, fault, data, text.encoding, text.start)


def require_document(path: Path, syntax: str = "json") -> Document:
    """Read a JSON or TOML file, and raise InputError if it is broken. It may be missing."""
    document = read_document(path, syntax)
    if document.is_broken:
        raise InputError(f"cannot use {path}: {document.fault}; run " + DOCTOR)
    return document


def fault_of(error: OSError) -> Fault:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return Fault(FaultKind.MISSING, "the file does not exist")
    return Fault(FaultKind.UNREADABLE, f"cannot be read ({error.strerror or error})")


def _parse(data: bytes, syntax: str) -> tuple[Any, Fault | None]:
    if data.startswith(b"\0") and not data.strip(b"\0\r\n "):
        return None, Fault(FaultKind.ZEROED, f"all {len(data):,} bytes are NUL")
    if syntax == "json" and (not data or data.isspace()):
        return None, Fault(FaultKind.EMPTY, "the file is empty")
    try:
        if syntax == "json":
            return jsontext.parse(data), None
        import tomli  # Most runs read no TOML.

        return tomli.loads(data.decode(errors="replace")), None
    except (LimitError, RecursionError):
        return None, Fault(FaultKind.PAST_LIMIT, TOO_DEEP)
    except jsontext.JsonError as error:
        return None, Fault(FaultKind.MALFORMED, f"not valid JSON: {error}", error.line, error.column)
    except ValueError as error:
        return None, _toml_fault(str(error), data)


def _toml_fault(message: str, data: bytes) -> Fault:
    position = _TOML_POSITION.search(message)
    last = (data.count(b"\n") + 1, len(data.rpartition(b"\n")[2]) + 1)
    line, column = (int(position[1]), int(position[2])) if position and position[1] else last
    reason = _TOML_POSITION.sub("", message)
    faulty = b"".join(data.split(b"\n")[line - 1 : line])
    if has_cr_endings(faulty):
        reason = CR_ENDINGS
    elif jsontext.UNUSUAL_SPACE.match(faulty.decode(errors="replace"), column - 1):
        reason = jsontext.UNUSUAL_SPACE_CAUSE
    elif faulty.decode(errors="replace").encode() != faulty:
        reason += ", in a line that is not UTF-8"
    return Fault(FaultKind.MALFORMED, f"not valid TOML: {reason[0].lower()}{reason[1:]}", line, column)
