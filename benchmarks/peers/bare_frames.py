"""Decompress and hash every frame of a Reasonix home, on two cores, checking nothing. Prints the decoded size."""

import hashlib
import struct
import sys
from multiprocessing import Pool
from pathlib import Path

import zstandard

DECOMPRESS, LENGTHS = zstandard.ZstdDecompressor().decompress, struct.Struct(">4xII").unpack_from


def decode(log: Path) -> int:
    data, offset, decoded, digest = log.read_bytes(), 0, 0, hashlib.sha256()
    while offset < len(data):
        packed, plain = LENGTHS(data, offset)
        offset += 12 + packed
        digest.update(DECOMPRESS(data[offset - packed : offset], plain))
        decoded += plain
    digest.hexdigest()
    return decoded


if __name__ == "__main__":
    with Pool(2) as pool:
        print(sum(pool.imap_unordered(decode, Path(sys.argv[1]).glob("projects/*/sessions-v4/*/events.frames"), 20)))
