"""Find the lines that several files share. A line counts as often as the one file that holds it most often."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import structs

from celestea_cli.costs.reader import Span, lines_of

_BUCKETS = 64  # Only one bucket's digests are Python objects at a time, so a line takes 13 bytes.
_BLANK = hash(b"")


def without_repeats(files: Sequence[list[Span]]) -> Iterator[list[Span]]:
    """Yield each file's pieces, with the lines marked that an earlier file holds."""
    if len(files) < 2:
        yield from files
        return
    prints = [_Prints(pieces) for pieces in files]
    for bucket in range(_BUCKETS):
        held: dict[int, int] = {}
        for file in prints:
            file.mark(bucket, held)
    for file, pieces in zip(prints, files, strict=True):
        marks = (bytes(file.repeats[start:end]) for start, end in file.bounds)
        yield [structs.replace(it, repeats=own if 1 in own else b"") for it, own in zip(pieces, marks, strict=True)]


class _Prints:
    """The 64-bit digest of each line of one file, beside that line's number."""

    def __init__(self, pieces: list[Span]) -> None:
        self.digests = defaultdict[int, "array[int]"](lambda: array("q"))
        self.numbers = defaultdict[int, "array[int]"](lambda: array("I"))
        self.bounds: list[tuple[int, int]] = []
        count = 0
        for piece in pieces:
            lines = lines_of(piece)
            for number, digest in enumerate(map(hash, lines), count):
                if digest != _BLANK:
                    self.digests[digest % _BUCKETS].append(digest)
                    self.numbers[digest % _BUCKETS].append(number)
            self.bounds.append((count, count + len(lines)))
            count += len(lines)
        self.repeats = bytearray(count)

    def mark(self, bucket: int, held: dict[int, int]) -> None:
        """Mark the bucket's lines that `held` counts, and then add this file's to it."""
        own = Counter(self.digests[bucket])
        if spare := {digest: held[digest] for digest in own if digest in held}:
            for digest, number in zip(self.digests[bucket], self.numbers[bucket], strict=True):
                if spare.get(digest):
                    spare[digest] -= 1
                    self.repeats[number] = 1
            for digest, unused in spare.items():
                own[digest] += unused
        held.update(own)
