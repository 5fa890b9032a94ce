"""The least that importing folders safely costs: copy them, flushing each file to disk."""

import os
import shutil
import sys


def copy_flushed(source: str, target: str) -> None:
    with open(source, "rb") as original, open(target, "wb") as copy:
        shutil.copyfileobj(original, copy, 1 << 20)
        copy.flush()
        os.fsync(copy.fileno())


if __name__ == "__main__":
    shutil.copytree(sys.argv[1], sys.argv[2], copy_function=copy_flushed)
