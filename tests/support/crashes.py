"""Stop a piece of work at each call that changes the disk, by a kill, a full disk or a signal."""

import errno
import itertools
import os
import shutil
import signal
import sys
import traceback
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from celestea_cli.model.errors import CommandError
from celestea_cli.store.atomic import TEMP_PREFIX
from tests.support.homes import snapshot

KILL, FULL_DISK, SIGNAL = "kill", "full disk", "signal"
KILLED, INTERRUPTED = 137, 130

_CALLS = "open write fsync rename replace mkdir rmdir unlink chmod chown utime symlink link ftruncate"
_NOT_REACHED, _TRACEBACK = 100, 101


@contextmanager
def watching(before):
    """Calls `before(name, args)` ahead of each os call that changes the disk."""

    def wrap(name, call):
        def watched(*args, **options):
            if name != "open" or args[1] & os.O_CREAT:
                before(name, args)
            return call(*args, **options)

        return watched

    with ExitStack() as stack:
        for name in _CALLS.split():
            if hasattr(os, name):
                stack.enter_context(mock.patch.object(os, name, wrap(name, getattr(os, name))))
        yield


@contextmanager
def without_flushing():
    """A kill keeps the page cache, so a real flush would only cost time. It still counts as a step."""
    with mock.patch.object(os, "fsync", return_value=None):
        yield


def stop_at(step, work, fault=KILL):
    """Runs `work` in a forked child and gives its exit status, or None if it ended before that step.

    `step` is a number from 0, or a function of a call's name and arguments. `work` may return a `Result`.
    """
    numbers, reached = itertools.count(), []

    def before(name, args):
        if not reached and (step(name, args) if callable(step) else next(numbers) == step):
            reached.append(name)
            if fault == KILL:
                os._exit(KILLED)
            if fault == FULL_DISK:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            signal.raise_signal(signal.SIGINT)

    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status != _TRACEBACK, f"a traceback after a {fault} at step {step}"
        return None if status == _NOT_REACHED else status
    status = _TRACEBACK
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with watching(before):
            status = _status_of(work)
        status = status if reached else _NOT_REACHED
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
    finally:
        os._exit(status)


@dataclass
class Crash:
    step: int
    status: int


def each_crash(work, folders, fault=KILL):
    """Yields once after each crash. Before the next, `folders` and our state folder are put back as they began."""
    folders = [*folders, Path(os.environ["CELESTEA_CLI_STATE_DIR"])]
    saved = remember(folders)
    with without_flushing():
        for step in itertools.count():
            status = stop_at(step, work, fault)
            if status is not None:
                yield Crash(step, status)
            put_back(saved)
            if status is None:
                assert step, "the work changed nothing"
                return


def assert_old_or_new(root, *trees):
    """Each path that an app can see is as in one of these snapshots."""
    now = {name: entry for name, entry in snapshot(root).items() if TEMP_PREFIX not in name}
    for name in set(now).union(*trees):
        assert now.get(name) in [tree.get(name) for tree in trees], name


def _status_of(work):
    try:
        return getattr(work(), "exit_code", 0)
    except CommandError as error:
        return error.status
    except KeyboardInterrupt:
        return INTERRUPTED


def remember(folders):
    return {folder: _remember(folder) for folder in folders}


def put_back(saved):
    for folder, memory in saved.items():
        _put_back(folder, memory)


def _remember(folder):
    if not folder.exists():
        return None
    return [(name, *entry, (folder / name).lstat().st_mtime_ns) for name, entry in snapshot(folder).items()]


def _put_back(folder, memory):
    shutil.rmtree(folder, ignore_errors=True)
    if memory is not None:
        folder.mkdir()
    for name, mode, content, mtime_ns in memory or ():
        path = folder / name
        if isinstance(content, str):
            path.symlink_to(content)
            continue
        if content is None:
            path.mkdir()
        else:
            path.write_bytes(content)
        path.chmod(mode)
        os.utime(path, ns=(mtime_ns, mtime_ns))
