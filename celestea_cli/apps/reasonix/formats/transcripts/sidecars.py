"""Which files are transcripts, what lies beside one, and what its meta file says."""

import re
from pathlib import Path

from msgspec import Struct

from celestea_cli.formats.documents import Fault, read_document
from celestea_cli.formats.key_case import lowered

EVENT_LOG = ".events.jsonl"
META = ".jsonl.meta"
LEASE = ".jsonl.lease.lock"
SAVE_LOCK = ".jsonl.lock"

STAMPED = (
    *(".jsonl", META, ".goal-state.json", EVENT_LOG, f"{EVENT_LOG}.damaged", f"{EVENT_LOG}.rotating"),
    *(".turns.jsonl", ".turns.jsonl.damaged", ".conflicts.jsonl", ".recovery.json", ".context.json"),
    ".pinned-context.json",
)
"""The endings of the files whose change makes the app look at a transcript again."""
FROZEN = (*STAMPED, ".event-index.json", ".display-index.json", ".transcript-projection.json")
"""The endings of the files that a conversion keeps."""
FAMILY = (
    *FROZEN,
    *(
        SAVE_LOCK,
        LEASE,
        ".jsonl.lease.json",
        ".guardian.jsonl",
        ".cleanup-pending.json",
        ".ckpt",
        ".jobs",
        ".inbox",
    ),
)
"""The endings of all that belongs to a transcript."""

_NOT_TRANSCRIPTS = (EVENT_LOG, ".turns.jsonl", ".conflicts.jsonl", ".guardian.jsonl")
_RECOVERY_NAME = re.compile(r"(.+)-recovery-[0-9a-fA-F]{16}", re.DOTALL)


class Meta(Struct, frozen=True):
    fields: dict[str, object]
    fault: Fault | None
    """Set if the file is there but cannot be used."""

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value.strip() if isinstance(value, str) else ""

    @property
    def title(self) -> str:
        """One that the user set comes first."""
        return self.text("custom_title") or self.text("topic_title") or self.text("name")

    @property
    def marks_recovery(self) -> bool:
        is_recovered = self.fields.get("recovered") is True
        return is_recovered or self.text("version_kind") == "recovery" or bool(self.text("recovery_digest"))


def is_transcript_name(name: str) -> bool:
    return name.endswith(".jsonl") and not name.startswith(".") and not name.endswith(_NOT_TRANSCRIPTS)


def stem_of(transcript: Path) -> str:
    return transcript.name.removesuffix(".jsonl")


def sidecar(transcript: Path, ending: str) -> Path:
    return transcript.with_name(stem_of(transcript) + ending)


def transcript_of(path: Path) -> Path:
    """The transcript that an event log or a meta file belongs to. Any other path is its own."""
    ending = next((ending for ending in (EVENT_LOG, META) if path.name.endswith(ending)), None)
    return path.with_name(path.name.removesuffix(ending) + ".jsonl") if ending else path


def read_meta(transcript: Path) -> Meta:
    document = read_document(sidecar(transcript, META))
    return Meta(lowered(document.fields), document.fault if document.is_broken else None)


def recovered_from(name: str) -> str | None:
    """The stem or id of which this one, by its name, is a recovery copy."""
    match = _RECOVERY_NAME.fullmatch(name)
    return match[1] if match else None


def is_recovery_copy(transcript: Path) -> bool:
    """The transcript need not exist: its name or its meta file is enough."""
    return recovered_from(stem_of(transcript)) is not None or read_meta(transcript).marks_recovery
