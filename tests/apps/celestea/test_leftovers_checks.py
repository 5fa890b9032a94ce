"""Scripts of the run_code tool that were left behind."""

import os
import time

import pytest

GONE = 2**31 - 1


@pytest.mark.parametrize(
    ("name", "age", "expected"),
    [
        (f"run_code_{GONE}_1.mts", 7200, {"state/leftover-script"}),
        (f"run_code_{GONE}_1.py", 60, set()),
        ("run_code_notes.py", 7200, set()),
    ],
)
def test_only_an_old_script_of_the_app_is_a_leftover(celestea, name, age, expected):
    script = celestea.write(f"workspaces/app/run-code/{name}", "print(1)")
    os.utime(script, (time.time() - age,) * 2)
    assert celestea.doctor().rules == expected


def test_a_script_whose_process_still_runs_is_not(celestea, monkeypatch):
    celestea.write(f"workspaces/app/run-code/run_code_{os.getpid()}_1.py", "print(1)")
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    assert celestea.doctor().rules == set()
