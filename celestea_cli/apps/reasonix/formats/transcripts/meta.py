"""What a transcript's meta file says, and whether the transcript is a recovery copy."""

import re
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.layout import META, sidecar, stem_of
from celestea_cli.formats.documents import Fault, read_document
from celestea_cli.formats.key_case import lowered
from celestea_cli.formats.loose import text_in

_RECOVERY_NAME = re.compile(r".+-recovery-[0-9a-fA-F]{16}", re.DOTALL)


class Meta(Struct, frozen=True):
    fields: dict[str, object]
    fault: Fault | None
    """The reason why the file, though it is there, cannot be used."""

    def text(self, key: str) -> str:
        return text_in(self.fields, key).strip()

    @property
    def title(self) -> str:
        """Return the transcript's title. One that the user set comes first."""
        return self.text("custom_title") or self.text("topic_title") or self.text("name")


def read_meta(transcript: Path) -> Meta:
    document = read_document(sidecar(transcript, META))
    return Meta(lowered(document.fields), document.fault if document.is_broken else None)


def is_recovery_copy(transcript: Path) -> bool:
    """Tell by its name or its meta file whether a transcript is a recovery copy. It need not exist."""
    if _RECOVERY_NAME.fullmatch(stem_of(transcript)):
        return True
    meta = read_meta(transcript)
    is_recovered = meta.fields.get("recovered") is True
    return is_recovered or meta.text("version_kind") == "recovery" or bool(meta.text("recovery_digest"))
