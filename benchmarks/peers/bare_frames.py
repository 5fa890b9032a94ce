"""Decompress and hash every frame of a Reasonix home, checking nothing. Prints the decoded size."""

import hashlib
import struct
import sys
from pathlib import Path

import zstandard


def main() -> None:
    decompress, lengths = zstandard.ZstdDecompressor().decompress, struct.Struct(">4xII").unpack_from
    decoded = 0
    for log in Path(sys.argv[1]).glob("projects/*/sessions-v4/*/events.frames"):
        data, offset, digest = log.read_bytes(), 0, hashlib.sha256()
        while offset < len(data):
            packed, plain = lengths(data, offset)
            offset += 12 + packed
            digest.update(decompress(data[offset - packed : offset], plain))
            decoded += plain
        digest.hexdigest()
    print(decoded)


if __name__ == "__main__":
    main()
