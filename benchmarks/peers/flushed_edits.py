"""Rename a model in every session.json with a plain loop: read, write a temporary file, fsync, rename."""

import json
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    for path in Path(sys.argv[1]).glob("workspaces/*/sessions/*/session.json"):
        meta = json.loads(path.read_bytes())
        meta["model"] = sys.argv[2]
        with open(f"{path}.tmp", "w", encoding="utf-8") as file:
            json.dump(meta, file, indent=2)
            file.flush()
            os.fsync(file.fileno())
        os.replace(f"{path}.tmp", path)
