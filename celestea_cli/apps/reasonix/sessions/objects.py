"""Gather the content objects that a rescued or restored session needs, from wherever they are sound."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.message import Message, Ref
from celestea_cli.apps.reasonix.formats.stores import content
from celestea_cli.apps.reasonix.layout import CONTENT
from celestea_cli.common.words import counted
from celestea_cli.formats.documents import read_document
from celestea_cli.model.plan import NewFile, Write
from celestea_cli.model.stamp import Stamp


class Objects:
    """The objects that were asked for. Their indexes are made anew, since those may be the damage."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self.indexes: dict[str, bytes] = {}
        self._lost = 0
        self._roots = roots
        self._found: dict[str, tuple[Path, Ref]] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        return (f"left out {counted(self._lost, 'image')} whose content is missing or altered",) if self._lost else ()

    def with_sound_images(self, message: Message) -> Message:
        kept = tuple(it for it in message.image_inputs if not it.attachment or self.keep(it.attachment.content))
        self._lost += len(message.image_inputs) - len(kept)
        message = replace(message, image_inputs=kept)
        if b'"digest"' in (text := gojson.encode(message)):
            for ref in content.refs_within(text):
                self.keep(ref)
        return message

    def keep(self, ref: Ref) -> bool:
        plain = replace(ref, index_digest="")
        root = next((root for root in self._roots if not content.load(root, plain, keep=False)[1]), None)
        if root is None:
            return False
        self._found[ref.digest] = root / content.object_name(ref.digest), plain
        index = self.indexes[ref.digest] = content.index_of(content.blocks_of(self._found[ref.digest][0]))
        return ref.index_digest in ("", hashlib.sha256(index).hexdigest())

    def files(self) -> Iterator[NewFile]:
        """Yield them as the files of a session that holds its own content."""
        for digest, index in self.indexes.items():
            yield NewFile(f"{CONTENT}/{content.object_name(digest)}", self._found[digest][0])
            yield NewFile(f"{CONTENT}/{content.index_name(digest)}", index)

    def steps_into(self, root: Path) -> Iterator[Write]:
        """Yield the steps that give a content store those that it lacks."""
        for digest, (source, ref) in self._found.items():
            path, index = root / content.object_name(digest), root / content.index_name(digest)
            if content.load(root, ref, keep=False)[1]:
                yield Write(path, Stamp.of(path), source, 0o600, shown=False, why="bring back its content")
            if read_document(index).data != self.indexes[digest]:
                yield Write(index, Stamp.of(index), self.indexes[digest], 0o600, why="index that content")
