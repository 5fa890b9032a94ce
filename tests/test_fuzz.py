"""The fuzz targets still fit the parsers, which is shown without atheris."""

import random

import pytest

from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds_for_its_seed_and_for_damaged_copies(name):
    check, seed = TARGETS[name]
    chance = random.Random(name)
    check(seed)
    for _ in range(50):
        start = chance.randrange(len(seed))
        check(seed[:start] + chance.randbytes(chance.randrange(3)) + seed[start + chance.randrange(9) :])
