"""The typed pass over a session's log takes no row that the careful one faults, and changes no finding."""

import json
import random

import msgspec
import pytest

from celestea_cli.apps.celestea.checks import history
from celestea_cli.apps.celestea.formats.plain_rows import decode_plain_rows
from celestea_cli.doctor.checks.faults import character_findings
from celestea_cli.formats.jsonl import Parsed, is_utf8, judge_line
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.manifest.home import DataFile
from tests.apps.celestea.test_plain_rows import edits_of
from tests.formats.test_line_verdicts import IMAGE, SPEC, SPLINTERS
from tests.support.command import run_cli

TEXT = '中文 "quoted" {[ \\ \n 😀'
OMITTED = {
    "omitted_bytes": 1,
    "total_bytes": 2,
    "locator": "a",
    "retrieval_hint": "b",
    "head_bytes": 3,
    "tail_bytes": 4,
}
ROWS = [
    {"type": "turn_start", "id": "turn-0"},
    {"type": "user_message", "text": TEXT, "origin": "skill", "attachments": []},
    {"type": "thinking_delta", "text": TEXT},
    {"type": "tool_call", "id": "c", "name": "run", "args": {"a": [1, -2.5e-7, None, {"b": TEXT}]}},
    {"type": "tool_call", "id": "d", "name": "run", "args": None, "parent_id": "c"},
    {"type": "tool_result", "id": "d", "value": [[], TEXT, 10], "error": None, "parent_id": "c"},
    {"type": "tool_result", "id": "c", "value": {"a": TEXT, "b": {}}, "surface": {"kind": "truncation", "note": "n"}},
    {"type": "tool_call", "id": "e", "name": "run", "args": {}},
    {"type": "tool_result", "id": "e", "value": TEXT, "surface": {"kind": "omitted", **OMITTED}},
    {"type": "assistant_message", "text": ""},
    {"type": "turn_end", "id": "turn-0", "outcome": "completed"},
]
LINES = [msgspec.json.encode(row) + b"\n" for row in ROWS]
EXTRAS = [
    *(b"\n", b"\r\n", b"}\n{", b',"id":"x"', b',"parent_id":"x"', rb"\udc00", b"\xf4\x90\x80\x80"),
    *(b',"%b":%b' % (key, msgspec.json.encode([IMAGE])) for key in (b"attachments", rb"att\u0061chments")),
    *(b',"%b":%b' % (key, b"[" * n + b"]" * n) for key in (b"args", b"value", b"a") for n in (198, 199, 200, 5000)),
]


def damaged(line, rng):
    at = rng.choice([rng.randrange(len(line)), rng.randrange(len(line)), line.index(b"}"), len(line) - 2])
    return line[:at] + rng.choice([*SPLINTERS, *EXTRAS, b""]) + line[at + rng.choice([0, 0, 1, 3]) :]


def refuse(block):
    raise ValueError


def test_rows_as_the_app_writes_them_take_the_typed_pass():
    assert [row.type for row in decode_plain_rows(b"".join(LINES))] == [row["type"] for row in ROWS]


def test_the_typed_pass_accepts_only_what_the_careful_one_has_nothing_against(tmp_path):
    schema, file, rng = schema_of(SPEC), DataFile(SPEC, tmp_path, tmp_path, None), random.Random(4)
    edited = {json.dumps(edit).encode() + b"\n" for row in ROWS for edit in edits_of(row)}
    accepted = 0
    for line in edited | {damaged(rng.choice(LINES), rng) for _ in range(30_000)}:
        try:
            [row] = decode_plain_rows(line)
        except ValueError:
            continue
        accepted += 1
        verdict = judge_line(line, schema)
        assert isinstance(verdict, Parsed), line
        assert not schema.violations(verdict.value), line
        assert not list(character_findings(file, line)), line
        for key in ("type", "id", "parent_id"):
            assert getattr(row, key, None) == verdict.value.get(key), line
        value = verdict.value.get("value")
        assert not verdict.value.get("attachments"), line
        assert not (isinstance(value, dict) and "attachments" in value), line
    assert accepted > 1000


@pytest.mark.parametrize(
    "block",
    [
        b'{"type":"tool_call","id":"c","name":"n","args":\n{}}\n' + LINES[0][:-1] + LINES[0],
        b'{"type":"tool_call","id":"c","name":"n","args":{}\n}\n' + LINES[0][:-1] + LINES[0],
        LINES[0][:-1] + LINES[0] + b"\n",
        LINES[0] + b" \n" + LINES[0],
        b"\n" + LINES[0],
    ],
)
def test_a_block_is_refused_unless_each_line_is_one_record(block):
    with pytest.raises(ValueError, match=r"one record|malformed"):
        decode_plain_rows(block)


def test_the_quick_check_of_the_encoding_agrees_with_pythons():
    rng = random.Random(5)
    pieces = [*(bytes([byte]) for byte in range(256)), *["é中😀".encode()] * 300, b"\xed\xa0\x80", b"\xe0\x80\x80"]
    for _ in range(5000):
        data = "中a".encode() * rng.randrange(40) + b"".join(rng.choices(pieces, k=3)) + b"x" * rng.choice([0, 70])
        assert is_utf8(data) == (data.decode(errors="ignore").encode() == data), data


def test_a_damaged_home_has_the_same_findings_without_the_typed_pass(tmp_path, monkeypatch):
    rng = random.Random(6)
    for number in range(150):
        lines = [line.replace(b"turn-0", b"turn-%d" % turn) for turn in range(3) for line in LINES]
        at = rng.randrange(len(lines))
        lines[at] = rng.choice([damaged(lines[at], rng), b"", lines[at] * 2, rng.choice(LINES)])
        log = tmp_path / "home/workspaces/w/sessions" / f"s{number}" / "cli-main.jsonl"
        log.parent.mkdir(parents=True)
        log.write_bytes(b"".join(lines))
    monkeypatch.setattr("celestea_cli.formats.lines.BATCH", 500)

    def findings():
        return run_cli("doctor", "--home", tmp_path / "home", "--jobs", "1", "--json").json["findings"]

    typed = findings()
    monkeypatch.setattr(history, "decode_plain_rows", refuse)
    assert typed == findings()
    assert {"link/orphan-result", "link/unanswered-call", "syntax/bad-line"} <= {found["rule"] for found in typed}
