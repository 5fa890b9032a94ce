"""Draw docs/demo.svg from a real run of `celestea demo`."""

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

_SHOWN = "/tmp/demo"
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
<title>celestea demo finds damage in the data of three apps</title>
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
    console.print(Text.assemble(("$ ", "green"), (f"celestea demo {_SHOWN}", "bold")))
    console.print(Text.from_ansi(_demo_output().rstrip("\n")))
    return console.export_svg(title="", theme=_THEME, code_format=_TEMPLATE, unique_id="demo")


def _demo_output() -> str:
    with _stand_in_folder() as folder:
        terminal = {"FORCE_COLOR": "1", "NO_COLOR": "", "TERM": "xterm", "COLUMNS": str(_COLUMNS)}
        environment = {**os.environ, **terminal, "CELESTEA_CLI_STATE_DIR": f"{folder}/state"}
        command = [sys.executable, "-m", "celestea_cli", "demo", folder]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    return done.stdout.replace(folder, _SHOWN)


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
