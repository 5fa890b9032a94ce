"""A session's images: each that a row mentions is there, and each still has the hash that names it."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from celestea_cli.apps.celestea.checks.history import Spot
from celestea_cli.apps.celestea.layout import ATTACHMENTS, PRECOMPACT_NAME
from celestea_cli.formats.encoding import open_regular
from celestea_cli.manifest.home import DataFile
from celestea_cli.model.findings import Finding, Rule, Severity

MISSING_ATTACHMENT = Rule(
    id="link/missing-attachment",
    severity=Severity.WARNING,
    summary="An image that a session mentions is missing",
    what="A message or a tool result names an image that is not in the session's `attachments` folder. Branching a "
    "session causes this, as it copies only the log. If only compacted turns name it, this is a note.",
    effect="Celestea can neither show the image nor send it to the model.",
    remedy="Copy the file of that name from the parent session's `attachments` folder, or from a backup.",
    hint="copy it from the session that this one was branched from, or from a backup",
)
ATTACHMENT_HASH = Rule(
    id="syntax/attachment-hash",
    severity=Severity.WARNING,
    summary="An image does not match its hash",
    what="An image is named by the SHA-256 of its bytes, and these bytes have another: it was cut, damaged or edited.",
    effect="Celestea finds an image by its name, so it may show or send a broken or different one.",
    remedy="Restore it from a backup, or from another session that has a file of the same name.",
    hint="restore it from a backup",
)

_ID = re.compile("[0-9a-f]{64}")


def check_hash(file: DataFile) -> Iterator[Finding]:
    named = file.path.name.partition(".")[0]
    if not _ID.fullmatch(named):
        return
    digest = hashlib.sha256()
    try:
        with open_regular(file.path) as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
    except OSError:
        return  # The generic checks report a file that cannot be opened.
    if digest.hexdigest() != named:
        cause = "its bytes do not have the SHA-256 that names it" if file.size else "the image is empty"
        yield ATTACHMENT_HASH.at(file.path, f"{cause}, so it is not what was attached", subject=named)


def check_mentions(mentions: Mapping[str, Spot], session: Path) -> Iterator[Finding]:
    if not mentions:
        return
    try:
        names = os.listdir(session / ATTACHMENTS)
    except (FileNotFoundError, NotADirectoryError):
        names = []
    except OSError:
        return  # Unreadable is not missing, and the generic checks report it.
    present = {name.partition(".")[0] for name in names if "." in name and ".tmp" not in name}
    for image, spot in mentions.items():
        if image not in present and _ID.fullmatch(image):
            in_use = spot.path.name != PRECOMPACT_NAME
            effect = "Celestea cannot show or send it" if in_use else "only turns that were compacted away use it"
            message = f"the image {image} is not in attachments/; {effect}"
            severity = Severity.WARNING if in_use else Severity.NOTE
            yield MISSING_ATTACHMENT.at(spot.path, message, severity=severity, line=spot.line, subject=image)
