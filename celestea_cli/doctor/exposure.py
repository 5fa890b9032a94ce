"""The generic security checks: who may read a secret file, and where a secret has spread."""

import os
import stat
from collections.abc import Collection, Iterator

from celestea_cli.formats import rules
from celestea_cli.formats.encoding import CHUNK, open_text
from celestea_cli.formats.lines import numbered_lines
from celestea_cli.manifest.home import DataFile
from celestea_cli.model.findings import Finding, Fix

OTHERS = stat.S_IRWXG | stat.S_IRWXO


def check_mode(file: DataFile) -> Iterator[Finding]:
    # Windows has no such modes, and reports every file as open.
    if file.spec.secrets and file.stamp and stat.S_ISREG(file.stamp.mode) and os.name == "posix":
        mode = stat.S_IMODE(file.stamp.mode)
        if mode & OTHERS:
            message = f"it holds secrets, and its mode {mode:04o} opens it to other users"
            yield rules.OPEN_MODE.at(file.path, message, fix=Fix.SAFE)


def check_leaks(file: DataFile, secrets: Collection[str]) -> Iterator[Finding]:
    needles = [secret.encode(errors="replace") for secret in secrets]
    if not needles or not _holds_any(file, needles):
        return
    with open_text(file.source()) as text:
        for number, _, line in numbered_lines(text):
            if line and any(needle in line for needle in needles):
                message = "a configured key appears in this record; the model and anyone given the file can read it"
                yield rules.LEAKED_SECRET.at(file.path, message, line=number)


def _holds_any(file: DataFile, needles: list[bytes]) -> bool:
    """Searching whole blocks is three times as fast as searching lines, and the answer is nearly always no."""
    overlap = max(map(len, needles))
    with open_text(file.source()) as text:
        tail = b""
        while block := text.stream.read(CHUNK):
            seam = tail + block[:overlap]
            if any(needle in block or needle in seam for needle in needles):
                return True
            tail = block[-overlap:]
    return False
