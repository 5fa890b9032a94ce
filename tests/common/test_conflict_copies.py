import pytest

from celestea_cli.common.conflict_copies import original_of


@pytest.mark.parametrize("marks", [" (1)", " (1) 2", " (conflicted copy) (2)", " 2-PC"])
def test_a_copy_may_carry_several_marks(marks):
    assert original_of(f"cli-main{marks}.jsonl", "cli-main.jsonl") == "cli-main.jsonl"


@pytest.mark.parametrize("marks", [" (1) (", " (1) (x)", " 2 ", " 2.sync-conflict-2026", " (1)_conflict-1"])
def test_a_name_that_ends_in_half_a_mark_is_no_copy(marks):
    assert original_of(f"cli-main{marks}.jsonl", "cli-main.jsonl") is None
