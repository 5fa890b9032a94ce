import multiprocessing
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from celestea_cli.common import parallel
from celestea_cli.common.parallel import spread
from celestea_cli.model.errors import CommandError, InputError

HEAVY = 8 << 20


def squared(number):
    return number * number, os.getpid()


def refuse(number):
    raise InputError(f"cannot read {number}")


def die(_number):
    os._exit(9)


@pytest.fixture(autouse=True)
def _no_worker_is_left():
    yield
    assert not multiprocessing.active_children()


def test_each_item_is_done_once_by_the_workers():
    weights = [3 * HEAVY, *range(0, 99_000, 1000), 0]
    results = sorted(spread(squared, range(101), weights, jobs=3))
    assert [(index, square) for index, (square, _) in results] == [(number, number**2) for number in range(101)]
    assert len({pid for _, (_, pid) in results} - {os.getpid()}) == 3


def test_little_work_stays_in_this_process():
    assert list(spread(squared, [2, 3], [1, 1], jobs=2)) == [(0, (4, os.getpid())), (1, (9, os.getpid()))]


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(InputError, match="cannot read 7"):
        list(spread(refuse, [7, 7], [HEAVY] * 2, jobs=2))


def test_a_killed_worker_is_an_error():
    with pytest.raises(CommandError, match="a worker process was killed"):
        list(spread(die, [1, 2], [HEAVY] * 2, jobs=2))


def test_it_works_where_forking_is_unsafe(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert dict(spread(abs, [-1, -2], [HEAVY] * 2, jobs=2)) == {0: 1, 1: 2}


@pytest.mark.parametrize(
    "line",
    [
        "doctor",
        "doctor --baseline baseline.json --update-baseline",
        "sessions ls --verify",
        "sessions search the",
        "ledger sum --by day",
        "du",
        "migrate v4-to-v5 --dry-run",
    ],
)
def test_a_command_says_the_same_with_spawned_workers(cli, demo_home, monkeypatch, line):
    def answer():
        Path("baseline.json").unlink(missing_ok=True)
        return cli(*line.split()).stdout

    alone = answer()
    monkeypatch.setattr(parallel, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(parallel, "_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(parallel, "_cores", lambda: 2)
    assert answer() == alone != ""
