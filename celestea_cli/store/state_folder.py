"""Where our own state lives."""

import os
from pathlib import Path

from celestea_cli.manifest.roots import absolute

PRIVATE = 0o700


def state_folder() -> Path:
    if chosen := os.environ.get("CELESTEA_CLI_STATE_DIR", "").strip():
        return absolute(os.path.expanduser(chosen))
    import platformdirs

    return platformdirs.user_state_path("celestea-cli", appauthor=False)
