"""Judge recovery copies by what they hold. Ids are left out, since they may be derived from a file's name."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.desktop.projects import read_tabs
from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.apps.reasonix.formats.digests import comparable_history, short_hash
from celestea_cli.apps.reasonix.formats.folders import read_layout
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.provenance import is_of_recovery
from celestea_cli.apps.reasonix.formats.stores.replay import read_store
from celestea_cli.apps.reasonix.formats.transcripts.load_fixes import NO_RESULT
from celestea_cli.apps.reasonix.formats.transcripts.meta import is_recovery_copy
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript
from celestea_cli.apps.reasonix.layout import DAMAGED_LOG, EVENT_LOG, pairs_of, sidecar, stem_of
from celestea_cli.manifest.home import Home


class Cover(Struct, frozen=True):
    """A sound session that starts with the whole of a copy's history."""

    path: Path
    is_identical: bool


class Copy(Struct, frozen=True):
    path: Path
    turns: int
    unique_turns: int
    covers: list[Cover] | None
    """A cover for each of the copy's heads that has messages, or None if some head has no cover."""
    kept_because: str | None
    """The reason why the copy must stay even if it is covered."""

    @property
    def is_redundant(self) -> bool:
        return self.covers is not None and not self.kept_because


class _Outline(Struct):
    """A session as hashes."""

    path: Path
    is_sound: bool
    has_unreached: bool = False
    length: int = 0
    starts: set[bytes] = set()
    """A hash of each head up to each of its messages."""
    ends: set[bytes] = set()
    """A hash of each whole head."""
    turn_starts: set[bytes] = set()
    turns: set[bytes] = set()

    def add(self, messages: list[Message]) -> None:
        # The app writes the system message anew, and invents the result of a call that was cut off.
        said = [it for it in messages if not it.local_only and it.role != "system" and it.content != NO_RESULT]
        so_far, turn = b"", b""
        asked: Counter[bytes] = Counter()
        for message, mark in zip(said, comparable_history(said, with_ids=False), strict=True):
            so_far = short_hash(so_far + mark)
            self.starts.add(so_far)
            if message.is_from_user:
                self.turns.add(turn)
                asked[mark] += 1  # A second "go on" is another turn than the first.
                turn = short_hash(b"%d" % asked[mark] + mark)
            elif turn and message.role != "user":
                turn = short_hash(turn + mark)
            self.turn_starts.add(turn)
        self.ends.add(so_far)
        self.turns.add(turn)
        self.ends.discard(b"")
        self.turns.discard(b"")
        self.length += len(said)


def unique_turns(home: Home, paths: Sequence[Path]) -> dict[Path, int]:
    """Count the turns that no ordinary session holds, for each recovery transcript or store descended from one.

    A turn is what the user typed and all that answered it. It is held by a turn that starts the same way.
    """
    outlines = [_outline(path) for path in paths]
    missing, _ = _search(home, outlines, wants_covers=False)
    return {outline.path: len(outline.turns & missing) for outline in outlines}


def judge_copies(home: Home) -> list[Copy]:
    """Judge every recovery transcript of a home. A copy that covers another is never redundant itself."""
    paths = [transcript.path for transcript in home.once(read_layout).transcripts if is_recovery_copy(transcript.path)]
    outlines = sorted(map(_outline, paths), key=lambda outline: (-outline.length, len(outline.path.name)))
    missing, covers = _search(home, outlines, wants_covers=True)
    in_tabs = {tab.transcript.name for tab in read_tabs(home) if tab.transcript}
    uncovered = {end for outline in outlines for end in outline.ends} - covers.keys()
    copies = []
    for outline in outlines:
        found = None if outline.ends & uncovered else [covers[end] for end in sorted(outline.ends)]
        unique = len(outline.turns & missing)
        copies.append(Copy(outline.path, len(outline.turns), unique, found, _kept_because(outline, in_tabs)))
        if found is None and not outline.path.is_symlink():
            _cover_with(outline, uncovered, covers)
    return copies


def _search(home: Home, copies: list[_Outline], *, wants_covers: bool) -> tuple[set[bytes], dict[bytes, Cover]]:
    """Return the turns that no ordinary session holds, and the heads that one covers, reading no more than needed."""
    missing = {turn for copy in copies for turn in copy.turns}
    uncovered = {end for copy in copies for end in copy.ends if wants_covers}
    covers: dict[bytes, Cover] = {}
    sessions = _ordinary_sessions(home, [copy.path for copy in copies])
    while (missing or uncovered) and (path := next(sessions, None)):
        outline = _outline(path)
        missing -= outline.turn_starts
        _cover_with(outline, uncovered, covers)
    return missing, covers


def _cover_with(outline: _Outline, uncovered: set[bytes], covers: dict[bytes, Cover]) -> None:
    if not outline.is_sound:
        return
    for end in uncovered & outline.starts:
        covers[end] = Cover(outline.path, end in outline.ends)
        uncovered.remove(end)


def _ordinary_sessions(home: Home, copies: list[Path]) -> Iterator[Path]:
    """Yield the sessions to compare the copies with. Those that the copies are named after come first."""
    layout, registry = home.once(read_layout), home.once(read_registry)
    names = {path.name.partition("-recovery-")[0] for path in copies}
    files = {os.path.realpath(file) for path in copies for file in (path, sidecar(path, EVENT_LOG))}
    paths = [source.path for source in (*layout.transcripts, *layout.stores)]
    paths += [path for path in layout.v5 if not registry.is_deleted(path.name)]
    for path in sorted(paths, key=lambda path: stem_of(path) not in names):
        is_link = not files.isdisjoint(map(os.path.realpath, (path, sidecar(path, EVENT_LOG))))
        if not is_link and (not is_of_recovery(path) or path in layout.v5):
            yield path


def _outline(path: Path) -> _Outline:
    if os.path.isdir(path):
        conversation = read_store(path)
        outline = _Outline(path, not conversation.flaws)
        outline.add(conversation.messages)
        return outline
    transcript = read_transcript(path)
    log = sidecar(path, EVENT_LOG)
    is_ignored = transcript.format == "jsonl" and os.path.isfile(log) and os.path.getsize(log) > 0
    outline = _Outline(path, not transcript.flaws, bool(transcript.unreached) or is_ignored)
    for head in transcript.heads:
        outline.add(head.messages)
    return outline


def _kept_because(outline: _Outline, in_tabs: set[str]) -> str | None:
    path = outline.path
    if not outline.is_sound or os.path.lexists(sidecar(path, DAMAGED_LOG)):
        return "it is damaged, so some of it could not be compared"
    if outline.has_unreached:
        return "its event log holds more than its history"
    if any(map(os.path.lexists, pairs_of(path))):
        return "a session's folder of the same name continues it"
    return "a saved tab has it open" if path.name in in_tabs else None
