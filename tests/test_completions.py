"""Completions in the real shells. Bash and zsh get a Tab through a terminal; fish is asked with `complete -C`."""

import os
import pty
import re
import select
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.interface import sample_interface
from tests.support.programs import program
from tools.completions import bash, fish, zsh

# Lists sessions as the real program does, and otherwise shows the last word that the shell gave it.
STAND_IN = r"""#!/bin/sh
if [ "$1" != --complete-sessions ]; then
    for last; do :; done
    printf '<<%s>>\n' "$last"
elif [ "$2 $3" = '--home my home' ]; then
    echo elsewhere/one
else
    printf '%s\n' shop/first 'notes/two words' old@legacy dag#head7 'risky$(touch expanded)'
fi
"""

COMPLETED = {
    "celestea doc": "doctor",
    "celestea-cli doc": "doctor",
    "celestea --vers": "--version",
    "celestea trial co": "copy",
    "celestea doctor --fail": "--fail-on",
    "celestea doctor --fail-on w": "warning",
    "celestea doctor --fail-on=w": "--fail-on=warning",
    "celestea doctor --select syntax --select syntax/unread": "syntax/unreadable",
    "celestea doctor --as celestea.pric": "celestea.pricing",
    "celestea paths --app cel": "celestea",
    "celestea explain --json syntax/unread": "syntax/unreadable",
    "celestea doctor a b fi": "file.json",
    "celestea doctor --home f": "folder",
    "celestea doctor --home=f": "--home=folder",
    "celestea trial copy --view m": "model",
    "celestea trial copy -t x f": "folder",
    "celestea trial copy out sh": "shop/first",
    "celestea trial copy out shop/first no": "notes/two words",
    "celestea trial copy out notes/two\\ w": "notes/two words",
    "celestea trial copy out 'notes/two w": "notes/two words",
    "celestea trial copy out old@l": "old@legacy",
    "celestea trial copy out dag#": "dag#head7",
    "celestea trial copy out ri": "risky$(touch expanded)",
    "celestea trial copy --home 'my home' out el": "elsewhere/one",
    "celestea trial copy --home=my\\ home out el": "elsewhere/one",
}
LEFT_ALONE = (
    "celestea fi",
    "celestea paths fi",
    "celestea doctor --jobs fi",
    "celestea explain syntax syntax/unread",
    "celestea trial copy sh",
    "celestea trial copy --sec",
)
EXPECTED = COMPLETED | {line: line.split()[-1] for line in LEFT_ALONE}


@pytest.fixture
def scripts(tmp_path, monkeypatch):
    interface = sample_interface()
    for name, shell in {"celestea.bash": bash, "_celestea": zsh, "celestea.fish": fish}.items():
        (tmp_path / name).write_text(shell.script(interface), encoding="utf-8")
    for name in ("celestea", "celestea-cli"):
        (tmp_path / name).write_text(STAND_IN)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TERM", "dumb")
    Path("folder").mkdir()
    Path("file.json").touch()
    yield tmp_path
    assert not Path("expanded").exists()


@contextmanager
def terminal(command, setup):
    """Yields a function that types a line, Tab and Enter, and returns the last word of what ran."""
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)

    def enter(keys):
        os.write(ours, f"{keys}\n".encode())
        screen = b""
        while not (shown := re.search(rb"<<(.*)>>.*READY", screen, re.DOTALL)):
            assert select.select([ours], [], [], 30)[0], screen
            screen += os.read(ours, 65536)
        return shown[1].decode().removesuffix("/")

    try:
        enter(f"PS1=READY; {setup}; celestea started")
        yield lambda line: enter(f"{line}\t")
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


def test_bash(scripts):
    with terminal([program("bash"), "--norc", "-i"], f"source '{scripts}/celestea.bash'") as complete:
        assert {line: complete(line) for line in EXPECTED} == EXPECTED


def test_zsh(scripts):
    setup = f"fpath=('{scripts}' $fpath); autoload compinit; compinit -u -D"
    with terminal([program("zsh"), "-f", "-i"], setup) as complete:
        completed = {line: complete(line) for line in EXPECTED}
    # Zsh ends an option that takes a value with an equals sign.
    assert {line: word.removesuffix("=") for line, word in completed.items()} == EXPECTED


def test_fish(scripts):
    code = "source $argv[1]; for line in $argv[2..]; complete -C $line; echo ===; end"
    command = [program("fish"), "--no-config", "-c", code, scripts / "celestea.fish", *EXPECTED]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert done.stderr == ""
    for line, answer in zip(EXPECTED, done.stdout.split("===\n")[:-1], strict=True):
        offered = [row.partition("\t")[0].removesuffix("/") for row in answer.splitlines()]
        # Fish also lists loose matches, which Tab passes over when a word starts with what was typed.
        start = line.split()[-1][:2] if line in LEFT_ALONE else COMPLETED[line][: len(line.split()[-1])]
        assert [word for word in offered if word.startswith(start)] == ([COMPLETED[line]] if line in COMPLETED else [])
