"""Other programs that tests run."""

import os
import shutil

import pytest


def program(name):
    """Its path. Without it the test is skipped, except in CI, where a skip would pass unseen."""
    path = shutil.which(name)
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{name} is not installed")
    return path
