"""The names of Reasonix's files and folders, and where each lies. Nothing here reads the disk."""

from collections.abc import Iterator
from pathlib import Path

from celestea_cli.manifest.home import Home

V5_ROOT = "desktop-sessions-v5/by-id"
STORE_ROOTS = ("sessions-v4", "sessions-v3")
TRANSCRIPTS = "sessions"

MANIFEST = "manifest.json"
HEADER = "header.json"
FRAME_LOG = "events.frames"
LINE_LOG = "events.jsonl"
OWN_FILES = (MANIFEST, HEADER, FRAME_LOG, LINE_LOG)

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


def global_root(home: Home) -> Path:
    """The workspace of every conversation that has no project."""
    return home.root("home") / "global-workspace"


def registry_path(home: Home) -> Path:
    return home.root("state") / "desktop" / "workspace-state-v1.json"


def ledger_path(home: Home) -> Path:
    return home.root("home") / "desktop" / "session-migration-v5.json"


def locks_of(folder: Path) -> tuple[Path, Path]:
    """A session's locks, in the order in which the app takes them."""
    return folder.with_name(f".{folder.name}.ownership.lock"), folder / "writer.lock"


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


def pairs_of(transcript: Path) -> Iterator[Path]:
    return (transcript.parent.parent / root / stem_of(transcript) for root in STORE_ROOTS)
