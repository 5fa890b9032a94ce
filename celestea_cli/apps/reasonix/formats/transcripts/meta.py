"""What a transcript's meta files say, and whether the transcript is a recovery copy."""

import re
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.layout import META, PLAIN_META, TITLES, TRASH, name_of, sidecar, stem_of
from celestea_cli.formats.documents import Fault, read_document
from celestea_cli.formats.key_case import lowered
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.discovery import stamp_if_reachable
from celestea_cli.model.stamp import Stamp

_RECOVERY_NAME = re.compile(r".+-recovery-[0-9a-fA-F]{16}", re.DOTALL)


class Meta(Struct, frozen=True):
    fields: dict[str, object]
    fault: Fault | None
    """The reason why the file, though it is there, cannot be used."""
    plain: dict[str, object] = {}
    """The fields of the meta file that 0.x and sub-agents have."""
    listed_title: str = ""
    """The title in its folder's map of titles."""

    def text(self, key: str) -> str:
        return text_in(self.fields, key).strip()

    @property
    def title(self) -> str:
        """Return the transcript's title. One that the user set comes first."""
        own = self.text("custom_title") or self.listed_title or self.text("topic_title") or self.text("name")
        return own or text_in(self.plain, "summary").strip()


def read_meta(transcript: Path) -> Meta:
    document = read_document(sidecar(transcript, META))
    name, folder = name_of(transcript), transcript.parent
    plain = read_document(folder / f"{name}{PLAIN_META}").fields
    titles = (folder.parent.parent if folder.parent.name == TRASH else folder) / TITLES
    title = text_in(_titles(titles, stamp_if_reachable(titles)), f"{name}.jsonl").strip()
    return Meta(lowered(document.fields), document.fault if document.is_broken else None, plain, title)


@lru_cache(maxsize=16)
def _titles(path: Path, stamp: Stamp | None) -> dict[str, object]:
    """Read a folder's map of titles once for all its transcripts, and again when its stamp changes."""
    return read_document(path).fields if stamp else {}


def is_recovery_copy(transcript: Path) -> bool:
    """Tell by its name or its meta file whether a transcript is a recovery copy. It need not exist."""
    if _RECOVERY_NAME.fullmatch(stem_of(transcript)):
        return True
    meta = Meta(lowered(read_document(sidecar(transcript, META)).fields), None)
    is_recovered = meta.fields.get("recovered") is True
    return is_recovered or meta.text("version_kind") == "recovery" or bool(meta.text("recovery_digest"))
