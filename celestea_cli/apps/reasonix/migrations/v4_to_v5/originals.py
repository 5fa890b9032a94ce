"""The files of a source that its target takes along."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from celestea_cli.apps.reasonix.formats.message import Message, Ref
from celestea_cli.apps.reasonix.layout import CONTENT, HEADER, MANIFEST, STORE_CACHES, STORE_ROOTS, WRITER_LOCK

_LEFT_OUT = (WRITER_LOCK, *STORE_CACHES, HEADER, MANIFEST, CONTENT)


def copied_files(folder: Path) -> dict[str, os.stat_result]:
    """Return the files to copy from a v4 store, by name. Raises OSError, also for a symlink, which the app refuses."""
    pending = [name for name in os.listdir(folder) if name not in _LEFT_OUT and not name.startswith(".append-")]
    files = {}
    while pending:
        name = pending.pop()
        status = os.lstat(path := os.path.join(folder, name))
        if stat.S_ISDIR(status.st_mode):
            pending += (f"{name}/{child}" for child in os.listdir(path))
        elif stat.S_ISREG(status.st_mode):
            files[name] = status
        else:
            raise OSError(errno.EINVAL, f"{name} is a symlink or not a regular file", path)
    return files


def images_of(messages: Iterable[Message]) -> Iterator[Ref]:
    return (image.attachment.content for message in messages for image in message.image_inputs if image.attachment)


def image_store(transcript: Path) -> Path:
    return transcript.parent.parent / STORE_ROOTS[0] / CONTENT
