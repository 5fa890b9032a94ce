"""Other programs that tests run."""

import os
import shutil
import sys

import pytest


def program(name):
    """Its path. Without it the test is skipped, except in CI, where a skip would pass unseen."""
    path = shutil.which(name)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{name} is not installed")
    return path


def python(code):
    return [sys.executable, "-S", "-c", f"import os, sys; {code}"]


def replacing(old, new):
    """A filter that does what sed would, on a system that has none."""
    return python(f"sys.stdout.buffer.write(sys.stdin.buffer.read().replace({old.encode()!r}, {new.encode()!r}))")
