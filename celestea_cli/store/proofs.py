"""Proof that taking entries back gives the very bytes whose digests were recorded."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from celestea_cli.model.errors import InputError
from celestea_cli.store.journal import Entry, Operation
from celestea_cli.store.scratch import sound_spare
from celestea_cli.store.states import ABSENT, chunks_of, digest_of, state_of


def prove(operation: Operation, entries: Sequence[Entry]) -> None:
    """Raise InputError unless each of these entries, given in the order of reverting, will come back exactly."""
    reverted: list[dict[Path, Entry]] = []
    for _, group in groupby(entries, key=lambda entry: entry.round):
        this_round = {entry.path: entry for entry in group}
        for entry in this_round.values():
            if not _comes_back(operation, entry, reverted):
                raise damaged(entry)
        reverted.append(this_round)


def damaged(entry: Entry) -> InputError:
    what = "copy" if entry.original else "record"
    return InputError(f"the journal's {what} of {entry.path} is missing or damaged, so nothing was restored")


def has_sound_original(operation: Operation, entry: Entry) -> bool:
    original = state_of(operation.folder / str(entry.original))
    return (original.kind, original.digest) == (entry.before.kind, entry.before.digest)


def _comes_back(operation: Operation, entry: Entry, reverted: list[dict[Path, Entry]]) -> bool:
    if entry.original:
        return sound_spare(operation, entry) is not None or has_sound_original(operation, entry)
    if entry.before == ABSENT or entry.moved_to:  # The entry of the place that it went to holds its digest.
        return True
    if entry.after.size <= entry.before.size:
        return entry.before.digest == entry.after.digest
    return digest_of(_start_of(_source(operation, entry.path, reverted), entry.before.size)) == entry.before.digest


def _source(operation: Operation, path: Path, reverted: list[dict[Path, Entry]]) -> Path:
    """Return where the bytes now are that will be at this path once those rounds are reverted."""
    for entries in reversed(reverted):
        if entry := next((entries[outer] for outer in (path, *path.parents) if outer in entries), None):
            inside = path.relative_to(entry.path)
            if entry.original:
                return (sound_spare(operation, entry) or operation.folder / entry.original) / inside
            if entry.moved_to:
                path = entry.moved_to / inside
    return path


def _start_of(path: Path, size: int) -> Iterator[bytes]:
    for chunk in chunks_of(path):
        yield chunk[: max(size, 0)]
        size -= len(chunk)
