"""Damage sessions that the real Reasonix wrote, and hold doctor's verdict and repair to that app.

`CELESTEA_TEST_DAMAGES=200` tries more than one instance of each kind.
"""

import os
import random
import shutil

import pytest

from celestea_cli.apps.reasonix.formats.stores.frames import read_commits
from tests.support.reasonix import ask_oracle, copy_sample, run_oracle

pytestmark = pytest.mark.shared


def cut_after_commit(log, cache, rng):
    os.truncate(log, rng.choice([commit.end for commit in read_commits(log)][:-1]))


def cut_anywhere(log, cache, rng):
    os.truncate(log, rng.randrange(log.stat().st_size))


def cut_with_only_checkpoints(log, cache, rng):
    rng.choice([cut_after_commit, cut_anywhere])(log, cache, rng)
    (cache / "recent-v1.json").unlink()
    log.with_name("events.offset-index.json").unlink()


def leave_a_write_unfinished(log, cache, rng):
    data = log.read_bytes()
    log.write_bytes(data + data[: rng.randrange(1, 200)])


def empty_log(log, cache, rng):
    log.write_bytes(b"")


def lose_log(log, cache, rng):
    log.unlink()


def zero_the_end(log, cache, rng):
    data = log.read_bytes()
    log.write_bytes(data[: rng.randrange(len(data) - 20)].ljust(len(data), b"\0"))


def lose_manifest(log, cache, rng):
    path = log.with_name("manifest.json")
    rng.choice([path.unlink, lambda: path.write_bytes(b"")])()


def flip_bit(log, cache, rng):
    data = bytearray(log.read_bytes())
    data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    log.write_bytes(data)


def drop_or_repeat_commit(log, cache, rng):
    data, commit = log.read_bytes(), rng.choice(list(read_commits(log)))
    log.write_bytes(data[: commit.offset] + data[commit.offset : commit.end] * rng.choice([0, 2]) + data[commit.end :])


def harm_without_caches(log, cache, rng):
    rng.choice([cut_anywhere, empty_log, flip_bit, zero_the_end])(log, cache, rng)
    shutil.rmtree(cache)


def harm_side_file(log, cache, rng):
    path = rng.choice([*sorted(cache.iterdir()), *sorted(log.parent.glob("*.json"))])
    data = path.read_bytes()
    path.write_bytes(rng.choice([b"", data[: len(data) // 2], bytes(len(data))]))


def lose_content(log, cache, rng):
    shutil.rmtree(log.parent.parent / ".content-v1", ignore_errors=True)
    shutil.rmtree(cache)


CURED = [
    cut_after_commit,
    cut_anywhere,
    cut_with_only_checkpoints,
    empty_log,
    lose_log,
    zero_the_end,
    lose_manifest,
    leave_a_write_unfinished,
]
HARMS = [*CURED, flip_bit, drop_or_repeat_commit, harm_without_caches, harm_side_file, lose_content]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CELESTEA_TEST_DAMAGES", len(HARMS)))))
def test_doctor_has_an_error_whenever_the_app_refuses_or_alters(shared, tmp_path, seed):
    home, _ = copy_sample(shared, "with-caches", tmp_path / "home")
    rng, harm = random.Random(seed), HARMS[seed % len(HARMS)]
    log = rng.choice(sorted(home.path.glob("projects/*/sessions-v4/*/events.frames")))
    folder = log.parent
    whole = home.run("sessions", "show", folder, "--json").json["messages"]
    harm(log, folder.parent / ".recovery-cache" / folder.name, rng)

    errors = [it for it in home.doctor().json["findings"] if it["severity"] == "error" and folder.name in it["path"]]
    if not errors:
        ask_oracle(shared, folder)
    is_well = home.run("doctor", "--fix").exit_code == 0
    assert is_well or harm not in CURED
    if errors and is_well:
        assert [it["id"] for it in ask_oracle(shared, folder)["history"]] == [it["id"] for it in whole]
        assert home.run("sessions", "show", folder, "--json").json["messages"] == whole
    elif errors and home.run("sessions", "rescue", folder).exit_code == 0:
        assert run_oracle(shared, next(folder.parent.glob("rescued-*"))).returncode == 0
