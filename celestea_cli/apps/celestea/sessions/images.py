"""Find the images of sessions, and a whole copy of one that is lost."""

import hashlib
import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from celestea_cli.apps.celestea.layout import ATTACHMENTS, STORES, read_layout
from celestea_cli.formats.encoding import open_regular
from celestea_cli.manifest.home import Home
from celestea_cli.store.backups import copies_of

_SIGNATURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP", re.DOTALL)


def whole_copy(image: str, home: Home) -> Path | None:
    """Return a file of any session, in the home, in `--from` or else in our backups, whose bytes have this hash."""
    return next((path for path in home.once(_all_images).get(image, ()) if examine(path)[0] == image), None)


def whole_image_in(session: Path, image: str) -> Path | None:
    return next((path for path in (session / ATTACHMENTS).glob(f"{image}.*") if examine(path)[0] == image), None)


def _all_images(home: Home) -> dict[str, list[Path]]:
    found = defaultdict(list)
    saved = (session for copy in copies_of(home) for session in copy.glob(f"{STORES}/*/*/*"))
    for session in (*home.once(read_layout).sessions, *saved):
        with suppress(OSError):
            for image, name in images_of(session).items():
                found[image].append(session / ATTACHMENTS / name)
    return found


def images_of(session: Path) -> dict[str, str]:
    """Return the names of a session's images by their ids."""
    try:
        names = os.listdir(session / ATTACHMENTS)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    return {name.partition(".")[0]: name for name in sorted(names, reverse=True) if "." in name and ".tmp" not in name}


def examine(path: Path) -> tuple[str | None, bool]:
    """Return a file's SHA-256, or None if it cannot be read, and whether it begins as an image does."""
    try:
        with open_regular(path) as stream:
            digest = hashlib.sha256(head := stream.read(12))
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
    except OSError:
        return None, False
    return digest.hexdigest(), _SIGNATURE.match(head) is not None
