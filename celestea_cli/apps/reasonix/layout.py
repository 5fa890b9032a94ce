"""The names of Reasonix's files and folders, and where each lies."""

import os
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.common.conflict_copies import original_of
from celestea_cli.common.folders import size_of
from celestea_cli.manifest.home import Home
from celestea_cli.manifest.spec import bundled_path

V5_FOLDER = "by-id"
V5_ROOT = f"desktop-sessions-v5/{V5_FOLDER}"
STORE_ROOTS = ("sessions-v4", "sessions-v3")
TRANSCRIPTS = "sessions"
PROJECTS = "projects"
GLOBAL_WORKSPACE = "global-workspace"
TRASH = ".trash"
TRASH_META = ".trash-meta.json"
CACHE = "cache"
ARCHIVE = "archive"
SUBAGENTS = "subagents"
RESCUED = "rescued-"
"""How the ids of the sessions that we write begin."""
TITLES = ".titles.json"

MANIFEST = bundled_path("reasonix.session-manifest")
HEADER = bundled_path("reasonix.session-header")
FRAME_LOG = bundled_path("reasonix.frame-log")
LINE_LOG = bundled_path("reasonix.v3-log")
OWN_FILES = (MANIFEST, HEADER, FRAME_LOG, LINE_LOG)
WRITER_LOCK = "writer.lock"
OFFSET_INDEX = "events.offset-index.json"
IDENTITY = "storage.identity.json"
STORE_CACHES = (OFFSET_INDEX, IDENTITY)
RECOVERY_CACHE = ".recovery-cache"
QUERY_CACHE = ".query-cache"
MIGRATION_MAP = "migration-map.json"
RECENT = "recent-v1.json"
CHECKPOINTS = "recovery-v1.bolt"
CONTENT = ".content-v1"
LEGACY = "legacy"
"""The folder in which a converted session keeps its original files."""
PROTOTYPE = f"{LEGACY}/prototype"

EVENT_LOG = ".events.jsonl"
META = ".jsonl.meta"
PLAIN_META = ".meta.json"
"""The meta file of 0.x and of sub-agents."""
BACKUP = ".jsonl.bak"
SUPERSEDED = f".superseded{BACKUP}"
GOAL = ".goal-state.json"
CONTEXT = ".context.json"
DAMAGED_LOG = f"{EVENT_LOG}.damaged"
USAGE_FOLDER = "stats"
USAGE_LOCK = ".append.lock"
LEASE = ".jsonl.lease.lock"
SAVE_LOCK = ".jsonl.lock"
STAMPED = (
    *(".jsonl", META, GOAL, EVENT_LOG, DAMAGED_LOG, f"{EVENT_LOG}.rotating"),
    *(".turns.jsonl", ".turns.jsonl.damaged", ".conflicts.jsonl", ".recovery.json", CONTEXT),
    ".pinned-context.json",
)
"""The endings of the files whose change makes the app look at a transcript again."""
INDEXES = (".event-index.json", ".display-index.json", ".transcript-projection.json")
FROZEN = (*STAMPED, *INDEXES)
"""The endings of the files that a conversion keeps."""
FAMILY = (
    *FROZEN,
    *(SAVE_LOCK, LEASE, ".jsonl.lease.json"),
    *(".guardian.jsonl", ".cleanup-pending.json", ".ckpt", ".jobs", ".inbox"),
    *(".jsonl.telemetry.json", PLAIN_META, BACKUP),
    # The rest are those of 2.x.
    *(".wire.jsonl", ".wire.meta.json", ".adjudication.jsonl", ".execution.jsonl", SUPERSEDED, ".isolation-v1.json"),
    *(".task-budget-binding-v1.json", ".window-index-v1", ".outputs", ".blobs", ".fleet-recovery-v1"),
    ".task-budgets-v1",
)
"""The endings of all that belongs to a transcript."""
_NOT_TRANSCRIPTS = tuple(ending for ending in FAMILY if ending.endswith(".jsonl") and ending != ".jsonl")


def global_root(home: Home) -> Path:
    """Return the workspace of every conversation that has no project."""
    return home.root("home") / GLOBAL_WORKSPACE


def fixed_path(home: Home, file_id: str) -> Path:
    """Return where the manifest puts a file that has one place. The home must be a whole one."""
    path = home.locate(file_id)
    assert path is not None
    return path


def registry_path(home: Home) -> Path:
    return fixed_path(home, "reasonix.registry")


def ledger_path(home: Home) -> Path:
    return fixed_path(home, "reasonix.migration-ledger")


def locks_of(folder: Path) -> tuple[Path, Path]:
    """Return a store's locks, in the order in which the app takes them."""
    return folder.with_name(f".{folder.name}.ownership.lock"), folder / WRITER_LOCK


def cache_of(folder: Path) -> Path:
    """Return the folder of a store's recovery cache."""
    return folder.parent / RECOVERY_CACHE / folder.name


def store_of(cache: Path) -> Path:
    return cache.parent.parent / cache.name


def is_framed(path: Path) -> bool:
    """Tell whether a file is a frame log, a copy of one, or a piece that the app cut off or staged."""
    return ".frames" in path.name or path.match("events.torn-*.tail") or path.match(".append-*.staged")


def is_transcript_name(name: str) -> bool:
    if not name.endswith(".jsonl") or name.startswith(".") or name.endswith(_NOT_TRANSCRIPTS):
        return False
    return not any(original_of(name, ending) for ending in _NOT_TRANSCRIPTS if ending.removesuffix(".jsonl") in name)


def log_of(path: Path) -> Path:
    """Return a transcript's event log. A log that stands alone, or a conflict copy of one, is its own."""
    return path if path.name.endswith(EVENT_LOG) or original_of(path.name, EVENT_LOG) else sidecar(path, EVENT_LOG)


def name_of(path: Path) -> str:
    """Return the name of the conversation in a transcript, a backup or an event log."""
    return stem_of(transcript_of(path.with_name(path.name.removesuffix(".bak"))))


def stem_of(transcript: Path) -> str:
    return transcript.name.removesuffix(".jsonl")


def sidecar(transcript: Path, ending: str) -> Path:
    return transcript.with_name(stem_of(transcript) + ending)


def transcript_of(path: Path) -> Path:
    """Return the transcript that an event log or a meta file belongs to. Any other path is returned as it is."""
    ending = next((ending for ending in (EVENT_LOG, META) if path.name.endswith(ending)), None)
    return path.with_name(path.name.removesuffix(ending) + ".jsonl") if ending else path


def family_of(transcript: Path) -> list[Path]:
    """Return the transcript and all that lies beside it, but for the empty files that the app locks."""
    start = os.path.join(transcript.parent, stem_of(transcript))
    return [Path(start + it) for it in FAMILY if not it.endswith(".lock") and os.path.lexists(start + it)]


def files_of(session: Path) -> list[Path]:
    """Return the files and folders that make up a session's size."""
    if os.path.isdir(session):
        root, name = os.path.split(session)
        caches = (os.path.join(root, kind, name) for kind in (RECOVERY_CACHE, QUERY_CACHE))
        return [session, *map(Path, filter(os.path.lexists, caches))]
    transcript = session.with_name(f"{name_of(session)}.jsonl")
    is_anothers = transcript != session and os.path.lexists(transcript)
    return list(dict.fromkeys([session, *([] if is_anothers else family_of(transcript))]))


def size_of_session(session: Path) -> int:
    return sum(size_of(path, {}) for path in files_of(session))


def pairs_of(transcript: Path) -> Iterator[Path]:
    return (transcript.parent.parent / root / stem_of(transcript) for root in STORE_ROOTS)


def transcript_beside(store: Path) -> Path:
    return store.parent.parent / TRANSCRIPTS / f"{store.name}.jsonl"
