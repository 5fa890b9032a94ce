"""Show a long text in the user's pager."""

import os
import subprocess
import sys
from collections.abc import Iterable

from celestea_cli.common.programs import command_words, is_closed_pipe
from celestea_cli.render.terminal import say

# Quit if it all fits, pass colours on, and leave the text on the screen.
_DEFAULTS = {"LESS": "FRX", "LV": "-c"}


def page(chunks: Iterable[str]) -> None:
    """Show text in the pager. Each chunk is made only as the reader gets near it, and quitting ends the work."""
    pager = _start() if sys.stdout.isatty() else None
    if pager is None or pager.stdin is None:
        sys.stdout.writelines(chunks)
        return
    try:
        with pager.stdin as pipe:
            pipe.writelines(chunks)
    except OSError as error:
        if not is_closed_pipe(error):
            raise
    finally:
        pager.wait()


def _start() -> subprocess.Popen[str] | None:
    command = os.environ.get("PAGER", "less")
    if not command.strip() or os.environ.get("TERM") == "dumb":
        return None
    try:
        words = command_words(command)
        return subprocess.Popen(words, stdin=subprocess.PIPE, encoding="utf-8", env=_DEFAULTS | dict(os.environ))
    except (OSError, ValueError):
        if "PAGER" in os.environ:
            say(f"celestea: cannot start the pager '{command}'")
        return None
