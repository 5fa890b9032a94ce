"""Decode each line of the files named, check nothing, and print how many there were."""

import sys

import msgspec

if __name__ == "__main__":
    decode, records = msgspec.json.Decoder().decode, 0
    for path in sys.argv[1:]:
        with open(path, "rb", buffering=1 << 20) as lines:
            for line in lines:
                decode(line)
                records += 1
    print(records)
