"""A session's images: each that a row mentions is there, and each still has the hash that names it."""

import re
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

from celestea_cli.apps.celestea.checks.calls import Spot
from celestea_cli.apps.celestea.sessions.images import examine, images_of, whole_copy
from celestea_cli.manifest.home import DataFile, Home
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

_ELSEWHERE = "no whole copy was found; if DIR is a copy of the home, run " + Command("doctor", fix=True, from_="DIR")
MISSING_ATTACHMENT = Rule(
    id="link/missing-attachment",
    severity=Severity.ERROR,
    summary="An image that a session mentions is missing",
    what="A message or a tool result names an image that is not in the session's `attachments` folder. Branching a "
    "session causes this, as it copies only the log. If the model sees no row that names it, this is a note.",
    effect="Celestea fails every request that includes the row, so the session cannot go on.",
    remedy="`celestea doctor --fix` copies the image from any session that has it, archived and deleted ones too, "
    "or from celestea's backups. With `--from DIR` it looks in another copy of the home.",
    hint=_ELSEWHERE,
)
ATTACHMENT_HASH = Rule(
    id="syntax/attachment-hash",
    severity=Severity.ERROR,
    summary="An image does not match its hash",
    what="An image is named by the SHA-256 of its bytes, and these bytes have another: it was cut, damaged or edited. "
    "It is an error if the history uses it and it does not even begin as an image does, and otherwise a warning.",
    effect="Celestea shows and sends a broken or different image. If it is no image at all, every request fails.",
    remedy="`celestea doctor --fix` replaces it from any session that has it whole. One that may have been edited on "
    "purpose needs `--unsafe`. It also looks in celestea's backups, or in `--from DIR`.",
    hint=_ELSEWHERE,
)

_ID = re.compile("[0-9a-f]{64}")


def check_hash(file: DataFile, sent: Container[str], home: Home) -> Iterator[Finding]:
    named = file.path.name.partition(".")[0]
    if not _ID.fullmatch(named):
        return
    digest, is_image = examine(file.path)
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
        present = images_of(session)
    except OSError:
        return  # Unreadable is not missing, and the generic checks report it.
    for image, spot in {**unsent, **sent}.items():
        if image not in present and _ID.fullmatch(image):
            effect = "Celestea fails every later request" if image in sent else "no row that the model sees uses it"
            message = f"the image {image} is not in attachments/; {effect}"
            severity = Severity.ERROR if image in sent else Severity.NOTE
            fix = Fix.SAFE if whole_copy(image, home) else None
            yield MISSING_ATTACHMENT.at(spot.path, message, severity=severity, line=spot.line, subject=image, fix=fix)
