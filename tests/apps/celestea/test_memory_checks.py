import pytest

from tests.support.homes import jsonl

ENTRY = {"kind": "entry", "id": "m1", "text": "likes tabs"}


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        ([ENTRY, ENTRY | {"id": "m2", "supersedes": "m1"}, {"kind": "forget", "id": "m2"}], []),
        ([ENTRY, ENTRY | {"text": "likes spaces"}], [3]),
        ([{"kind": "forget", "id": "m1"}, ENTRY], [3]),
    ],
)
def test_an_entry_whose_id_is_taken_is_reported(celestea, rows, lines):
    celestea.write("workspaces/app/memory/entries.jsonl", jsonl(b"# by hand\n", *rows))
    found = [(it["rule"], it["line"]) for it in celestea.doctor().json["findings"]]
    assert found == [("link/duplicate-memory-id", line) for line in lines]
