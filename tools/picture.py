"""Draw docs/demo.svg from a real run on the demo's data: damage is found and repaired, and a lost session restored."""

import io
import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "demo.svg"

_SHOWN = "/home/you"
_STORY = ("doctor --baseline watch.json", "sessions restore refunds", "doctor --fix")
_COLUMNS = 100
_THEME = TerminalTheme(
    background=(24, 27, 34),
    foreground=(220, 224, 230),
    normal=[
        (24, 27, 34),
        (255, 123, 114),
        (126, 211, 135),
        (227, 179, 65),
        (121, 170, 255),
        (210, 168, 255),
        (100, 210, 220),
        (220, 224, 230),
    ],
)
# Rich's own template loads a font from the web.
_TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" role="img" xmlns="http://www.w3.org/2000/svg">
<title>celestea finds and repairs a damaged log, and restores a lost conversation</title>
<style>
.{unique_id}-matrix {{
    font-family: Menlo, Consolas, "DejaVu Sans Mono", monospace;
    font-size: {char_height}px;
}}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">
{matrix}
</g>
</svg>
"""


def draw() -> str:
    console = Console(file=io.StringIO(), record=True, width=_COLUMNS)
    with _stand_in_folder() as folder:
        _set_the_scene(folder)
        scenes = [_scene(folder, command) for command in _STORY]
    console.print(Text("\n\n").join(scenes))
    return console.export_svg(title="", theme=_THEME, code_format=_TEMPLATE, unique_id="demo")


def _set_the_scene(folder: str) -> None:
    """Make a backed-up and watched Celestea home, in which one log is then damaged and one session lost."""
    home = Path(folder, ".celestea")
    _celestea(folder, "demo .celestea")
    (lost,) = home.glob("workspaces/shop/sessions/refunds-*")
    for other_fault in (home / "worker-registry.tsv", *lost.glob("*conflict*")):
        other_fault.unlink()
    (log,) = home.glob("workspaces/shop/sessions/checkout_bug-*/cli-main.jsonl")
    damaged = log.read_bytes()
    for command in ("doctor --fix", "backup create --to backups", "doctor --baseline watch.json --update-baseline"):
        _celestea(folder, command)
    log.write_bytes(damaged)
    shutil.rmtree(lost)


def _scene(folder: str, command: str) -> Text:
    output = _celestea(folder, command).replace(folder, _SHOWN).rstrip("\n")
    return Text.assemble(("$ ", "green"), (f"celestea {command}\n", "bold"), Text.from_ansi(output))


def _celestea(folder: str, command: str) -> str:
    """Run a command as a user whose home is this folder, and return what a terminal would show."""
    environment = {"HOME": folder, "TMPDIR": folder, "FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(_COLUMNS)}
    arguments = [sys.executable, "-m", "celestea_cli", *command.split()]
    done = subprocess.run(
        arguments, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    if done.returncode != 1:  # That only tells of findings.
        done.check_returncode()
    return done.stdout


@contextmanager
def _stand_in_folder() -> Iterator[str]:
    """Make a folder whose path is as long as the one shown, so that sizes and line breaks are the same."""
    while True:
        folder = f"/tmp/{secrets.token_hex(2)}"
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
            break
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    PICTURE.write_bytes(draw().encode())
    print("wrote docs/demo.svg")
