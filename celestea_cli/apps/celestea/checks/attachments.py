"""A session's images: each that a row mentions is there, and each still has the hash that names it."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from celestea_cli.apps.celestea.checks.calls import Spot
from celestea_cli.apps.celestea.layout import ATTACHMENTS, STORES, read_layout
from celestea_cli.formats.encoding import open_regular
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.model.findings import Finding, Fix, Rule, Severity
from celestea_cli.store.backups import backups_of

MISSING_ATTACHMENT = Rule(
    id="link/missing-attachment",
    severity=Severity.ERROR,
    summary="An image that a session mentions is missing",
    what="A message or a tool result names an image that is not in the session's `attachments` folder. Branching a "
    "session causes this, as it copies only the log. If the model sees no row that names it, this is a note.",
    effect="Celestea fails every request that includes the row, so the session cannot go on.",
    remedy="`celestea doctor --fix` copies the image from any session that has it, archived and deleted ones too, "
    "or from celestea's backups. If none does, copy the file of that name from another copy of the home.",
    hint="no session or backup has it; if another copy of the home does, put it into the attachments folder",
)
ATTACHMENT_HASH = Rule(
    id="syntax/attachment-hash",
    severity=Severity.ERROR,
    summary="An image does not match its hash",
    what="An image is named by the SHA-256 of its bytes, and these bytes have another: it was cut, damaged or edited. "
    "It is an error if the history uses it and it does not even begin as an image does, and otherwise a warning.",
    effect="Celestea shows and sends a broken or different image. If it is no image at all, every request fails.",
    remedy="`celestea doctor --fix` replaces it from any session that has it whole. One that may have been edited on "
    "purpose needs `--unsafe`. If no session or backup has it, take it from another copy of the home.",
    hint="no session or backup has it whole; take it from another copy of the home",
)

_ID = re.compile("[0-9a-f]{64}")
_SIGNATURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP", re.DOTALL)


def check_hash(file: DataFile, sent: Container[str], home: Home) -> Iterator[Finding]:
    named = file.path.name.partition(".")[0]
    if not _ID.fullmatch(named):
        return
    digest, is_image = _examine(file.path)
    if digest in (named, None):  # The generic checks report a file that cannot be opened.
        return
    cause = "its bytes do not have the SHA-256 that names it" if file.size else "the image is empty"
    stops = named in sent and not is_image
    effect = "Celestea fails every later request of the session" if stops else "it is not what was attached"
    fix = (Fix.UNSAFE if is_image else Fix.SAFE) if whole_copy(named, home) else None
    severity = Severity.ERROR if stops else Severity.WARNING
    yield ATTACHMENT_HASH.at(file.path, f"{cause}, so {effect}", severity=severity, subject=named, fix=fix)


def check_mentions(
    sent: Mapping[str, Spot], unsent: Mapping[str, Spot], session: Path, home: Home
) -> Iterator[Finding]:
    if not sent and not unsent:
        return
    try:
        present = _images_of(session)
    except OSError:
        return  # Unreadable is not missing, and the generic checks report it.
    for image, spot in {**unsent, **sent}.items():
        if image not in present and _ID.fullmatch(image):
            effect = "Celestea fails every later request" if image in sent else "no row that the model sees uses it"
            message = f"the image {image} is not in attachments/; {effect}"
            severity = Severity.ERROR if image in sent else Severity.NOTE
            fix = Fix.SAFE if whole_copy(image, home) else None
            yield MISSING_ATTACHMENT.at(spot.path, message, severity=severity, line=spot.line, subject=image, fix=fix)


def whole_copy(image: str, home: Home) -> Path | None:
    """Return a file of any session, in the home or in our backups, whose bytes have this hash."""
    return next((path for path in home.once(_all_images).get(image, ()) if _examine(path)[0] == image), None)


def whole_image_in(session: Path, image: str) -> Path | None:
    return next((path for path in (session / ATTACHMENTS).glob(f"{image}.*") if _examine(path)[0] == image), None)


def _all_images(home: Home) -> dict[str, list[Path]]:
    found = defaultdict(list)
    saved = (session for backup in backups_of(home) for session in backup.path.glob(f"{STORES}/*/*/*"))
    for session in (*home.once(read_layout).sessions, *saved):
        with suppress(OSError):
            for image, name in _images_of(session).items():
                found[image].append(session / ATTACHMENTS / name)
    return found


def _images_of(session: Path) -> dict[str, str]:
    """Return the names of a session's images by their ids."""
    try:
        names = os.listdir(session / ATTACHMENTS)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    return {name.partition(".")[0]: name for name in sorted(names, reverse=True) if "." in name and ".tmp" not in name}


def _examine(path: Path) -> tuple[str | None, bool]:
    """Return a file's SHA-256, or None if it cannot be read, and whether it begins as an image does."""
    try:
        with open_regular(path) as stream:
            digest = hashlib.sha256(head := stream.read(12))
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
    except OSError:
        return None, False
    return digest.hexdigest(), _SIGNATURE.match(head) is not None
