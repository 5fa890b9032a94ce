"""What can stand in the way of reading a path, and a way to meet it as root."""

import ctypes
import os
import shutil
import signal
import sys
from contextlib import contextmanager

import pytest

_CAPABILITY_VERSION = 0x20080522
_OVERRIDES_MODES = 0b110
_LOCKED_OUT_OF_ROOT = 1 << 2  # SECBIT_NO_SETUID_FIXUP, without which access() gives root its rights back.
_PR_SET_SECUREBITS = 28


def _replaced(make):
    def place(path):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        make(path)

    return place


OBSTACLES = {
    "closed": lambda path: path.chmod(0),
    "half-closed": lambda path: path.chmod(0o400 if path.is_dir() else 0o200),
    "dangling": _replaced(lambda path: path.symlink_to("not-mounted")),
    "loop": _replaced(lambda path: path.symlink_to(path.name)),
    "fifo": _replaced(lambda path: os.mkfifo(path)),
}


@contextmanager
def unprivileged():
    """Inside, file modes bind even root, and a wait on a pipe fails the test."""
    before = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it waits for ever"))
    signal.alarm(20)
    try:
        with _modes_binding():
            yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


@contextmanager
def _modes_binding():
    if os.geteuid():
        yield
        return
    libc = ctypes.CDLL(None)
    if sys.platform != "linux" or libc.prctl(_PR_SET_SECUREBITS, _LOCKED_OUT_OF_ROOT, 0, 0, 0):
        pytest.skip("root reads everything here")
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~_OVERRIDES_MODES
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        libc.capset(header, sets)
        libc.prctl(_PR_SET_SECUREBITS, 0, 0, 0, 0)
