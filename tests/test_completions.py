"""Completions in the real shells. Bash and zsh get a Tab through a terminal; fish and PowerShell are asked."""

import json
import os
import re
import select
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.command import CELESTEA
from tests.support.interface import sample_interface
from tests.support.programs import program
from tests.support.reasonix import ReasonixHome, chat, dag_chain, dag_entry
from tools.completions import bash, fish, powershell, zsh
from tools.interface import describe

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


# Asks the real program for the sessions.
RELAY = f"""#!/bin/sh
[ "$1" = --complete-sessions ] && exec {shlex.join(CELESTEA)} "$@"
for last; do :; done
printf '<<%s>>\\n' "$last"
"""
REAL = {
    "celestea sessions show shop/发": "shop/发布说明-1790003600.0",
    "celestea sessions rescue 70": "708091f0c2d34e56a7b8c9d0e1f2a3b4",
    "celestea sessions export notes 5c": "5c1a9e42-7b3d-4f60-9a18-2d6e0c4b7f35",
    "celestea sessions show plan#": "plan#main",
    "celestea sessions show twice@": "twice@sessions-v4",
    "celestea prompts show --session shop/c": "shop/checkout_bug-1790000000.0",
    "celestea explain syntax/false-t": "syntax/false-tail",
    "celestea doctor --as codelark.bin": "codelark.bindings",
}


@pytest.fixture(params=["stand-in", "real"])
def expected(request, tmp_path, monkeypatch):
    """Installs the scripts and the program that they ask, and gives the word that each line must end with."""
    if request.param == "stand-in":
        install(tmp_path, monkeypatch, sample_interface(), STAND_IN)
    else:
        install(tmp_path, monkeypatch, describe(), RELAY)
        add_awkward_ids(request.getfixturevalue("demo_home"))
    yield EXPECTED if request.param == "stand-in" else REAL
    assert not Path("expanded").exists()


def add_awkward_ids(folder):
    home = ReasonixHome(folder)
    home.add_v5("twice", chat("a", "b"))
    home.add_store("twice", chat("c", "d"))
    fork = dag_entry("fork", 2, head="main", new_head="retry", **{"from": "m0"})
    home.add_transcript("plan", chat("a", "b"), log=[dag_entry("log"), *dag_chain(chat("a", "b")), fork])


def install(tmp_path, monkeypatch, interface, source):
    shells = {"celestea.bash": bash, "_celestea": zsh, "celestea.fish": fish, "completion.ps1": powershell}
    for name, shell in shells.items():
        (tmp_path / name).write_text(shell.script(interface), encoding="utf-8")
    for name in ("celestea", "celestea-cli"):
        (tmp_path / name).write_text(source)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TERM", "dumb")
    monkeypatch.setenv("LC_ALL", "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8")
    Path("folder").mkdir()
    Path("file.json").touch()


@contextmanager
def terminal(command, setup):
    """Yields a function that types a line, Tab and Enter, and returns the last word of what ran."""
    ours, theirs = os.openpty()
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


@pytest.mark.posix("Unix programs")
def test_bash(expected, tmp_path):
    with terminal([program("bash"), "--norc", "-i"], f"source '{tmp_path}/celestea.bash'") as complete:
        assert {line: complete(line) for line in expected} == expected


@pytest.mark.posix("Unix programs")
def test_zsh(expected, tmp_path):
    setup = f"fpath=('{tmp_path}' $fpath); autoload compinit; compinit -u -D"
    with terminal([program("zsh"), "-f", "-i"], setup) as complete:
        completed = {line: complete(line) for line in expected}
    # Zsh ends an option that takes a value with an equals sign.
    assert {line: word.removesuffix("=") for line, word in completed.items()} == expected


@pytest.mark.posix("Unix programs")
def test_fish(expected, tmp_path):
    code = "source $argv[1]; for line in $argv[2..]; complete -C $line; echo ===; end"
    command = [program("fish"), "--no-config", "-c", code, tmp_path / "celestea.fish", *expected]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert done.stderr == ""
    for line, answer in zip(expected, done.stdout.split("===\n")[:-1], strict=True):
        offered = [row.partition("\t")[0].removesuffix("/") for row in answer.splitlines()]
        # Fish also lists loose matches, which Tab passes over when a word starts with what was typed.
        start = line.split()[-1][:2] if line in LEFT_ALONE else expected[line][: len(line.split()[-1])]
        assert [word for word in offered if word.startswith(start)] == ([] if line in LEFT_ALONE else [expected[line]])


# Takes each offer as Tab would, and runs the line that results.
ASK_POWERSHELL = """
. completion.ps1
foreach ($line in Get-Content -Raw lines.json | ConvertFrom-Json) {
    $found = TabExpansion2 $line $line.Length
    $start = $line.Substring(0, [Math]::Max($found.ReplacementIndex, 0))
    $shown = foreach ($offer in $found.CompletionMatches) { Invoke-Expression ($start + $offer.CompletionText) }
    "$shown"
}
"""


@pytest.mark.posix("Unix programs")
@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs pwsh")
def test_powershell(expected, monkeypatch):
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    # PowerShell has no backslash escapes.
    lines = [line for line in expected if "\\" not in line]
    Path("lines.json").write_text(json.dumps(lines), encoding="utf-8")
    Path("ask.ps1").write_text(ASK_POWERSHELL, encoding="utf-8")
    command = ["pwsh", "-NoProfile", "-NonInteractive", "-File", "ask.ps1"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert done.stderr == ""
    shown = dict(zip(lines, done.stdout.replace("./", "").splitlines(), strict=True))
    assert shown == {line: f"<<{expected[line]}>>" for line in lines}
