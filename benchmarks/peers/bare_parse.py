"""Decode each line of the files named on two cores, check nothing, and print how many there were."""

import os
import sys
from multiprocessing import Pool

import msgspec


def parse(path: str) -> int:
    decode, records = msgspec.json.Decoder().decode, 0
    with open(path, "rb", buffering=1 << 20) as lines:
        for line in lines:
            decode(line)
            records += 1
    return records


if __name__ == "__main__":
    with Pool(2) as pool:  # The largest first, so that neither process works on alone.
        print(sum(pool.imap_unordered(parse, sorted(sys.argv[1:], key=os.path.getsize, reverse=True), 4)))
