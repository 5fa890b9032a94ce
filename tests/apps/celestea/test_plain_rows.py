"""The typed pass over the ledger takes no row that the schema refuses, and reads the others as the general one does."""

import json
import random

import msgspec
import pytest

from celestea_cli.apps.celestea.ledger.plain_rows import decode_plain_rows
from celestea_cli.apps.celestea.ledger.rows import decode_row
from celestea_cli.doctor.checks.faults import character_findings
from celestea_cli.formats.jsonl import Parsed, judge_line
from celestea_cli.formats.schema_files import schema_of
from celestea_cli.manifest.home import DataFile
from celestea_cli.manifest.spec import load_manifest
from tests.formats.test_line_verdicts import SPLINTERS

SPEC = next(app for app in load_manifest().apps if app.id == "celestea").file("celestea.usage-ledger")
USAGE = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11, "cache_read": 1, "reasoning_tokens": 0}
COST = {"in": 0.000008, "out": 0.000004, "cache": 0, "total": 0.000012}
PRICE = {"version": "1", "currency": "CNY", "unit": "per_mtok", "in": 1, "out": 2.0, "cache_read": 0.1}
COMMON = {"v": 1, "ts": 5, "session": "会话", "turn_id": "turn-0", "usage": USAGE, "cost": COST, "priced_by": "table"}
CALL = COMMON | {"provider": "p", "model": "m", "base_url_host": None, "price": PRICE}
STEP = CALL | {"turn": 0, "step": 1, "attempt": 0, "billed_unknown": False, "retryable": None, "fallback_from": None}
TOTAL = {"turn": 0, "steps": 1, "attempts": 1, "cost_complete": True, "billed_unknown_steps": 0}
ROWS = [
    STEP | {"kind": "ok", "error_kind": None, "http_status": None},
    STEP | {"kind": "error", "error_kind": "stream", "http_status": 500},
    CALL | {"kind": "extraction", "entries": 2, "status": "no-op"},
    COMMON | TOTAL | {"kind": "turn_total", "unpriced_models": ["m"], "outcome": "completed"},
]
VALUES = [None, True, -1, 0, 1, 2, 1.0, 1.5, 2**70, "", "ok", "error", "turn_total", "record", [], [1], {}, {"a": 1}]


def edits_of(value):
    for key, member in value.items():
        yield {name: it for name, it in value.items() if name != key}
        yield from (value | {key: other} for other in VALUES)
        if isinstance(member, dict):
            yield from (value | {key: edit} for edit in edits_of(member))


def mutants():
    yield from (json.dumps(edit).encode() for row in ROWS for edit in edits_of(row))
    rng = random.Random(3)
    extras = [b',"kind":"error"', b',"step":0', b',"v":2', b',"new":"\xff"', b',"usage":{}']
    for _ in range(20_000):
        line = msgspec.json.encode(rng.choice(ROWS))
        at = rng.choice([rng.randrange(len(line)), line.index(b"}"), len(line) - 1, rng.randrange(len(line))])
        yield line[:at] + rng.choice([*SPLINTERS, *extras]) + line[at + rng.choice([0, 0, 1, 3]) :]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["kind"])
def test_rows_as_the_app_writes_them_take_the_typed_pass(row):
    assert decode_plain_rows(json.dumps(row).encode() + b"\n")[0].session == row["session"]


def test_the_typed_pass_accepts_only_what_the_careful_one_has_nothing_against(tmp_path):
    schema, file = schema_of(SPEC), DataFile(SPEC, tmp_path, tmp_path, None)
    accepted = 0
    for line in set(mutants()):
        try:
            [row] = decode_plain_rows(line + b"\n")
        except ValueError:
            continue
        accepted += 1
        verdict = judge_line(line, schema)
        assert isinstance(verdict, Parsed), line
        assert not schema.violations(verdict.value), line
        assert not list(character_findings(file, line)), line
        assert decode_row(msgspec.json.encode(row)) == decode_row(line), line
    assert accepted > 500
