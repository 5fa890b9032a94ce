"""Use the celestea that this Python has installed, on the demo's data, and fail if anything goes wrong."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

# These load the libraries and the packaged files that the demo's own suggestions do not need.
OTHER_COMMANDS = (
    "doctor --format prometheus",
    "sessions export shop/checkout --format html",
    "secrets scrub --dry-run",
    "backup create",
    "registry gc",
)


def celestea(*args: str | Path) -> str:
    """Run a command, which must succeed, and return its output."""
    done = subprocess.run([sys.executable, "-m", "celestea_cli", *args], capture_output=True, encoding="utf-8")
    if done.returncode or not done.stdout:
        sys.exit(f"celestea {shlex.join(map(str, args))} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def contents(home: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def change_and_undo(home: Path, *commands: str) -> None:
    """Run commands that must each change something, then undo them one by one."""
    taken = []
    for command in commands:
        before = contents(home)
        operation = json.loads(celestea(*command.split(), "--home", home, "--json"))["operation"]
        assert contents(home) != before, f"{command} changed nothing"
        taken.append((command, operation, before))
    for command, operation, before in reversed(taken):
        celestea("undo", operation)
        different = {path for path, _ in contents(home).items() ^ before.items()}
        assert not different, f"the undo of {command} did not bring back {different}"


def try_demo(folder: Path) -> None:
    os.environ["CELESTEA_CLI_STATE_DIR"] = str(folder / "state")
    home = folder / "my 演示"
    suggested = json.loads(celestea("demo", home, "--json"))["commands"]
    change_and_undo(home, "doctor --fix", "sessions restore --all")
    for line in suggested:
        celestea(*shlex.split(line.replace("\\", "/"))[1:])  # shlex would take Windows's separator for an escape.
    for command in OTHER_COMMANDS:
        celestea(*command.split(), "--home", home)
    for command in ("--help", "doctor --help", "explain syntax/bad-line"):
        celestea(*command.split())
    print(f"The demo's {len(suggested)} commands, a fix, a restore and their undo work on {sys.platform}.")


if __name__ == "__main__":
    # In the checkout, `python -m` would find the source instead of the installed package.
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        try_demo(Path(scratch))
