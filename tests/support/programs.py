"""Other programs that tests run."""

import os
import shutil

import pytest


def program(name):
    """Its path. Without it the test is skipped, except in CI, where a skip would pass unseen."""
    if path := shutil.which(name):
        return path
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
