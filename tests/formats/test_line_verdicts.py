"""The fast yes never outruns the careful reading, and that reading agrees with JavaScript's."""

import json
import random
import shutil
import subprocess

import pytest

from celestea_cli.doctor.checks.faults import character_findings
from celestea_cli.formats.jsonl import Parsed, judge_line, values_in
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.manifest.home import DataFile
from celestea_cli.manifest.spec import load_manifest
from tests.support.celestea import turn
from tests.support.homes import jsonl

SPEC = next(app for app in load_manifest().apps if app.id == "celestea").file("celestea.session-log")
IMAGE = {"attachment_id": "a" * 64, "media_type": "image/png", "width": 1, "height": 20}
ROWS = [
    *turn(0, '中文 "quoted" \\ \n 😀'),
    {"type": "user_message", "text": "", "origin": "skill", "attachments": [IMAGE]},
    {"type": "tool_call", "id": "c", "name": "run", "args": {"a": [1, -2.5e-7, None, True, {"b": "x"}]}},
    {"type": "tool_result", "id": "c", "value": [[], {}, 10], "error": None},
    {"type": "turn_end", "id": "t", "outcome": {"error": {"kind": "stream", "message": "cut"}}},
]
SPLINTERS = [
    *(bytes([byte]) for byte in b'{}[]",:\\ \t\r\0\x0b\x0c\x1f\x7f\xff\xc3019-+.eE/'),
    *rb"NaN Infinity null 1e999 \ud83d \ude00 \ud83d\ude00 \u00 \u0000 \x \n .0".split(),
    *b'"text":1, ,"text":1 ,"type":"new"'.split(),
    *rb',"t\u0065xt":null ,"width":0 ,"type":"turn_end" ,"outcome":"error" ,"error":7'.split(),
    *(b"\xef\xbb\xbf", b"\xed\xa0\xbd", b"\xc0\x80", b"\xc2\xa0", b"\xe2\x80\xa8", b"9" * 400),
    b',"deep":' + b"[" * 200 + b"]" * 200,
]
NODE = """
const lines = require("fs").readFileSync(0, "utf8").split("\\n").slice(0, -1);
const isRecord = (line) => { try { return JSON.parse(line) instanceof Object } catch { return false } };
console.log(JSON.stringify(lines.map(isRecord)));
"""


@pytest.fixture(scope="module")
def mutants():
    rng = random.Random(2)
    lines = set()
    for _ in range(20_000):
        line = jsonl(rng.choice(ROWS))[:-1]
        for _ in range(rng.choice([1, 1, 2])):
            at = rng.choice([rng.randrange(len(line) + 1)] * 4 + [len(line) - 1])
            line = line[:at] + rng.choice([*SPLINTERS, b"", b""]) + line[at + rng.choice([0, 0, 1, 3]) :]
        lines.add(line + b"\n")
    return sorted(lines)


def fast_yes(line):
    try:
        return line.startswith(b"{") and schema_of(SPEC).accepts_text(line)
    except ValueError:
        return False


def test_the_fast_path_accepts_only_what_the_careful_one_has_nothing_against(mutants, tmp_path):
    schema, file = schema_of(SPEC), DataFile(SPEC, tmp_path, tmp_path, None)
    accepted = list(filter(fast_yes, mutants))
    assert 1000 < len(accepted) < len(mutants) - 1000
    for line in accepted:
        verdict = judge_line(line, schema)
        assert isinstance(verdict, Parsed), line
        assert not schema.violations(verdict.value), line
        assert not list(character_findings(file, line)), line


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_line_parses_exactly_when_javascript_parses_it(mutants):
    lines = [line for line in mutants if b"[" * 100 not in line]
    done = subprocess.run(["node", "-e", NODE], input=b"".join(lines), capture_output=True, check=True)
    for line, parses in zip(lines, json.loads(done.stdout), strict=True):
        assert isinstance(judge_line(line, schema_of(SPEC)), Parsed) is parses, line


def test_a_torn_record_yields_nothing_of_itself_and_spares_the_next():
    inner = {"type": "user_message", "text": "nested"}
    torn = jsonl({"type": "tool_result", "id": "c", "value": [inner, {"row": inner}], "error": None})[:-1]
    whole = ROWS[1]
    recovered = 0
    for cut in range(1, len(torn)):
        assert values_in(torn[:cut], schema_of(SPEC))[0] == []
        values, reason = values_in(torn[:cut] + jsonl(whole), schema_of(SPEC))
        assert reason
        assert values in ([], [whole])
        recovered += len(values)
    assert recovered > len(torn) * 0.8
