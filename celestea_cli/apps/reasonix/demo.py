"""A small Reasonix home: a session with a damaged length field, and older ones that are not yet imported."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import json

from celestea_cli.apps.base import DemoFile
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.stores import frames
from celestea_cli.apps.reasonix.formats.stores.new_store import header_file, message_batches, session_files
from celestea_cli.apps.reasonix.formats.stores.store import StoreManifest
from celestea_cli.apps.reasonix.layout import FRAME_LOG, GLOBAL_WORKSPACE, V5_ROOT
from celestea_cli.manifest.spec import bundled_path

_SESSION = "708091f0c2d34e56a7b8c9d0e1f2a3b4"
_TIME = "2026-09-20T10:00:00Z"
_TURNS = (
    ("Why is the orders page slow?", "It runs one query for each order. Join the customers instead."),
    ("Do that.", "Done: 412 queries are now one."),
    ("Do refunds need a change?", "No, they are already kept in whole cents."),
)


def demo_files(home: Path) -> dict[str, DemoFile]:
    root = str(home / GLOBAL_WORKSPACE)
    folder = f"{V5_ROOT}/{_SESSION}"
    files = {
        bundled_path("reasonix.registry"): json.encode(_registry(root)),
        **{f"{folder}/{name}": content for name, content in _damaged_session(root)},
        "sessions/notes.jsonl": _transcript("Sum up today's meeting.", "Ship 2.0 on Friday, once checkout is mended."),
        "sessions/backups.jsonl": _transcript("How often is the database saved?", "Each night, and kept for 30 days."),
    }
    return {name: DemoFile(content, 0o600) for name, content in files.items()}


def _registry(root: str) -> dict[str, object]:
    workspace = {"id": "global", "root": root, "title": "Global", "sessionIds": [_SESSION], "visible": True}
    return {
        "version": 3,
        "generation": 1,
        "initialized": True,
        "workspaceIds": ["global"],
        "workspaces": {"global": {**workspace, "createdAt": _TIME, "updatedAt": _TIME}},
        "archivedSessionIds": [],
        "sessionStates": {_SESSION: {"lifecycle": "active", "generation": 1}},
    }


def _damaged_session(root: str) -> Iterator[tuple[str, bytes]]:
    batches = (
        batch
        for number, (question, answer) in enumerate(_TURNS)
        for batch in message_batches(
            f"turn-{number}:",
            [
                Message(id=f"q{number}", role="user", content=question),
                Message(id=f"a{number}", role="assistant", content=answer),
            ],
        )
    )
    manifest = StoreManifest(session_id=_SESSION, created_at=_TIME)
    for file in (header_file(_SESSION, _TIME, root, "new"), *session_files(manifest, batches)):
        if file.name == FRAME_LOG and isinstance(file.content, list):
            yield file.name, _with_flipped_bit(file.content, len(file.content) // len(_TURNS))
        elif isinstance(file.content, bytes):
            yield file.name, file.content


def _with_flipped_bit(log: list[bytes], at: int) -> bytes:
    """Join a log in which one frame claims to outrun the file, so the app takes the rest for an unfinished write."""
    magic, packed, plain = frames.HEADER.unpack_from(log[at])
    damaged = frames.HEADER.pack(magic, packed | 1 << 16, plain) + log[at][frames.HEADER.size :]
    return b"".join([*log[:at], damaged, *log[at + 1 :]])


def _transcript(question: str, answer: str) -> bytes:
    rows = [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    return json.Encoder().encode_lines(rows)
