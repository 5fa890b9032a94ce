"""How findings and migrations point to `sessions rescue`."""

import shlex
from pathlib import Path

RESCUE = "`celestea sessions rescue PATH` writes all that is readable as a new session"


def rescue_command(path: Path) -> str:
    return f"`celestea sessions rescue {shlex.quote(str(path))}`"
