"""The least that any safe rewrite costs: copy a file and flush the copy to disk."""

import os
import shutil
import sys

if __name__ == "__main__":
    with open(sys.argv[1], "rb") as source, open(sys.argv[2], "wb") as target:
        shutil.copyfileobj(source, target, 1 << 20)
        target.flush()
        os.fsync(target.fileno())
