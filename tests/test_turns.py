"""Two copies of a history line up by content and position."""

import pytest

from celestea_cli.model.turns import History, Turn, line_up, lost_from, merged


def turns(text):
    """Make a turn of each word, with a step for each letter. A leading bar marks the place of a compaction."""
    return [Turn(tuple(map(ord, word.lstrip("|"))), follows_compaction=word[0] == "|") for word in text.split()]


def words(found):
    return " ".join("".join(map(chr, turn.steps)) for turn in found)


@pytest.mark.parametrize(
    ("held", "other", "whole"),
    [
        ("A X", "A B C", "A B C X"),
        ("A D E", "A B C D", "A B C D E"),
        ("C D", "A B C", "A B C D"),
        ("", "A B", "A B"),
        ("A B X", "A Bbb C", "A Bbb C X"),
        ("A Bd C", "A Bcd C", "A Bcd C"),
        ("A c X", "A c c c", "A c c c X"),
        ("A X c", "A B c D", "A B c D X c"),
        ("A c c c X", "A B c c c", "A B c c c X"),
        ("A S B X", "A Bb C", "A S Bb C X"),
        ("A ca", "A cb", "A cb ca"),
    ],
)
def test_lost_turns_go_back_before_newer_ones_and_only_once(held, other, whole):
    result = merged(line_up(turns(held), turns(other)))
    assert words(result) == whole
    assert lost_from(History(result), turns(other)) == lost_from(History(result), turns(held)) == []


def test_a_compaction_accounts_only_for_the_turns_in_its_gap():
    assert words(lost_from(History(turns("S A B |E F X")), turns("A B C D E F G"))) == "G"


def test_a_turn_that_is_remembered_by_its_digest_may_have_grown():
    remembered = [Turn((turn.digest,)) for turn in turns("Aa Bb")]
    assert lost_from(History(turns("Aa Bbb C")), remembered) == []
    assert lost_from(History(turns("Aa B")), remembered) == remembered[1:]


def test_a_turn_that_was_taken_back_is_no_loss():
    assert lost_from(History(turns("A X"), withdrawn=frozenset(b"B")), turns("A Bb")) == []
