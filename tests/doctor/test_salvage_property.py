"""Random damage never costs or changes a record that it left whole."""

import random

import pytest

from tests.support.homes import jsonl

TEXTS = ["plain", "文字😀\u2028\x85", 'say "a":', "back\\", "{", "[1,", '{"type":"turn_start","id":"quoted"}', "\n\0"]
LOGS_PER_SEED = 40


def record(rng, number):
    text = f"{number} {rng.choice(TEXTS)}"
    nested = {"type": "user_message", "text": "nested"}
    value = rng.choice([text, nested, [nested, nested], {"rows": [nested], "last": nested}, {"type": "object"}])
    kinds = [
        {"type": "user_message", "text": text},
        {"type": "tool_result", "id": f"c{number}", "value": value, "error": None},
        {"type": "from_a_newer_app", "text": text},
    ]
    return jsonl(rng.choices(kinds, [4, 4, 1])[0])[:-1]


def damaged_log(rng):
    """The bytes, the records that must survive in order, and those that may be taken for nested data."""
    data, whole, doubtful = b"", [], []
    for number in range(rng.randint(1, 25)):
        row = record(rng, number)
        match rng.choice(["whole"] * 4 + ["torn", "zeroed", "noise"]):
            case "whole":
                (doubtful if data.endswith((b":", b"[", b",")) else whole).append(row)
                data += row
            case "torn":
                data += row[: rng.randrange(1, len(row))]
            case "zeroed":
                data += row[: rng.randrange(len(row))] + b"\0" * rng.randint(1, 40)
            case _:
                data += b"#" + rng.randbytes(rng.randint(1, 20))
        data += rng.choice([b"\n", b"\n", b"\r\n", b"", b""])
    return data, whole, doubtful


@pytest.mark.parametrize("unsafe", [(), ("--unsafe",)], ids=["safe", "unsafe"])
@pytest.mark.parametrize("seed", range(4))
def test_no_intact_record_is_lost_or_altered(celestea, seed, unsafe):
    rng = random.Random(seed)
    cases = [damaged_log(rng) for _ in range(LOGS_PER_SEED)]
    logs = [celestea.add_session(f"s{index}", [case[0]]) / "cli-main.jsonl" for index, case in enumerate(cases)]
    result = celestea.doctor("--fix", "--select", "syntax", *unsafe)
    assert result.json["findings"] == []
    for log, (data, whole, doubtful) in zip(logs, cases, strict=True):
        lines = [line for raw in log.read_bytes().split(b"\n") if (line := raw.removesuffix(b"\r"))]
        assert [line for line in lines if line in whole] == whole, data
        assert all(line in data for line in lines), data
        if unsafe:
            assert all(row in lines for row in doubtful if b"newer" not in row), data
        else:
            assert set(lines) <= {*whole, *doubtful}, data
    assert celestea.doctor("--fix", "--select", "syntax", *unsafe).json["changes"] == []
    assert celestea.run("undo").exit_code == 0
    assert [log.read_bytes() for log in logs] == [case[0] for case in cases]
