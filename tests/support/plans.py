"""Hand the store plans directly, for what no single command does."""

import errno
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from celestea_cli.model.plan import NewFile, Plan, Publish, Write
from celestea_cli.model.stamp import Stamp
from celestea_cli.store.writer import Request, writing


def apply(home, *rounds, guards=(), **options):
    """One operation. Each round is a list of steps, or a function that makes one when its turn comes."""
    with writing(Request(command="celestea trial", homes=[home], **options)) as writer:
        for steps in rounds:
            writer.apply(Plan(tuple(steps() if callable(steps) else steps), tuple(guards)))
    return writer.outcome


def on(kind, path, *args, **options):
    return kind(path, Stamp.of(path), *args, why="try it", **options)


def write(path, content=b"new"):
    return on(Write, path, content)


def publish(path, *names, verify=None):
    return Publish(path, lambda: [NewFile(name, name.encode()) for name in names], verify, why="try it")


def separate_file_systems(monkeypatch, far):
    rename = os.rename

    def rename_within_one(source, target):
        if Path(source).is_relative_to(far) != Path(target).is_relative_to(far):
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        rename(source, target)

    monkeypatch.setattr(os, "rename", rename_within_one)


@contextmanager
def other_process(before, after="pass"):
    """A real process that runs `before`, waits for the block to end, and runs `after`."""
    code = f"{before}\nprint(flush=True)\nimport sys; sys.stdin.read()\n{after}"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process
