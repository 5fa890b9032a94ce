"""The generic repairs of a log, to the byte."""

import codecs
import os

import pytest

from tests.support.harness import FIX, UNSAFE_FIX, prove_repair
from tests.support.homes import jsonl, snapshot

A, B, C = (jsonl({"type": "user_message", "text": text}) for text in ("one", "二\u2028😀", "three"))
TORN = b'{"type":"assistant_message","text":"cut'
AWAITS_VALUE = b'{"type":"tool_result","id":"c","value":'
REFUSED = b'{"type":"user_message","text":7}\n'
HALF, MENDED = (b'{"type":"user_message","text":"\\\\ud83d \\ud83d\\ude00 \\u%s"}\n' % it for it in (b"d83d", b"fffd"))
BOM = codecs.BOM_UTF8
NULS = b"\0" * 512
GLUED, BAD, TAIL = "syntax/glued-records", "syntax/bad-line", "syntax/torn-tail"


def crlf(data):
    return data.replace(b"\n", b"\r\n")


def utf16(data, order="le"):
    return ("\ufeff" + data.decode()).encode(f"utf-16-{order}")


def prove(home, path, rule, damaged, wanted, command=FIX, **options):
    home.write(path, damaged)
    os.utime(path, ns=(10**18, 10**18))

    def check():
        assert (path.read_bytes(), path.stat().st_mtime_ns) == (wanted, 10**18)

    return prove_repair(home, rule, command, check=check, **options)


def assert_left_alone(home, *options):
    before = snapshot(home.path)
    result = home.doctor("--fix", "--unsafe", *options)
    assert (result.json["changes"], result.json["failures"], snapshot(home.path)) == ([], [], before)
    assert [it for it in result.json["findings"] if it["fix"]] == []
    return result


SAFE = {
    "torn tail": (TAIL, A + TORN, A),
    "torn in a character": (TAIL, A + B[:33], A),
    "tail of NULs": (TAIL, A + NULS, A),
    "bad line": (BAD, A + TORN + b"\n" + B[:-1], A + B[:-1]),
    "only spaces": (BAD, A + b"  \n\n" + B, A + b"\n" + B),
    "bare value": (BAD, A + b"7\n" + B, A + B),
    "zeroed": ("syntax/zeroed", NULS, b""),
    "glued to a fragment": (GLUED, A + TORN + B + C, A + B + C),
    "glued to NULs": (GLUED, NULS + A + B[:-1] + NULS, A + B),
    "glued to a record": (GLUED, A[:-1] + B + C, A + B + C),
    "glued with CRLF": (GLUED, crlf(A + TORN + B + C), crlf(A + B + C)),
    "glued after a BOM": (GLUED, BOM + TORN + A + B, A + B),
    "glued in UTF-16": (GLUED, utf16(B + TORN + B + C), B + B + C),
    "doubtful object": (BAD, A + AWAITS_VALUE + B + C, A + C),
    "nested object": (TAIL, A + AWAITS_VALUE + B[:-1] + b',"err', A),
    "object after a comma in an array": (BAD, A + AWAITS_VALUE + b"[1," + B + C, A + C),
    "BOM": ("syntax/bom", BOM + A, A),
    "UTF-16": ("syntax/utf-16", utf16(crlf(A + B), "be"), crlf(A + B)),
    "several faults": (BAD, BOM + b"x\n" + A[:-1] + B + b" \n" + NULS + C + TORN, A + B + C),
    "more than are listed": (BAD, (b"x\n" + A + TORN + B) * 150, (A + B) * 150),
}
UNSAFE = {
    "refused row": ("schema/invalid", A + REFUSED + B, A + B),
    "lone surrogate": ("syntax/lone-surrogate", A + HALF, A + MENDED),
}


@pytest.mark.parametrize(("rule", "damaged", "wanted"), SAFE.values(), ids=SAFE)
def test_safe_fix(celestea, rule, damaged, wanted):
    prove(celestea, celestea.log, rule, damaged, wanted)


@pytest.mark.parametrize(("rule", "damaged", "wanted"), UNSAFE.values(), ids=UNSAFE)
def test_unsafe_fix(celestea, rule, damaged, wanted):
    prove(celestea, celestea.log, rule, damaged, wanted, UNSAFE_FIX)


def test_unsafe_keeps_a_doubtful_object_and_mends_what_salvage_uncovers(celestea):
    damaged = AWAITS_VALUE + A + TORN + HALF + NULS + REFUSED + B
    prove(celestea, celestea.log, None, damaged, A + MENDED + B, (*FIX, "--unsafe", "--jobs", "1"))


@pytest.mark.parametrize(
    "row",
    [
        {"type": "hologram", "text": 7},
        {"type": "user_message", "text": "x", "origin": "dream"},
        {"type": "user_message", "text": 7, "origin": "dream"},
        {"type": "turn_end", "id": "t", "outcome": "paused"},
        {"type": "tool_result", "id": "c", "value": 1, "error": None, "surface": {"kind": "folded"}},
    ],
)
def test_a_row_from_a_newer_app_is_never_cut(celestea, row):
    celestea.write(celestea.log, A + jsonl(row) + NULS + jsonl(row) + REFUSED + B)
    assert "schema/unknown-value" in celestea.doctor("--fix", "--unsafe").rules
    assert celestea.log.read_bytes() == A + jsonl(row, row) + B


@pytest.mark.parametrize(
    "damaged",
    [utf16(A + b"x\n" + B)[:-1], utf16(A) + b"\x00\xd8" + utf16(B), utf16(A) + C + C],
    ids=["odd length", "half a character", "UTF-8 appended"],
)
def test_utf16_that_would_lose_text_is_offered_no_fix(celestea, damaged):
    celestea.write(celestea.log, damaged)
    assert "syntax/utf-16" in assert_left_alone(celestea).rules


def test_lines_past_a_limit_are_untouched(celestea, monkeypatch):
    monkeypatch.setattr("celestea_cli.formats.lines.MAX_BYTES", 5000)
    deep = AWAITS_VALUE + b"[" * 300 + b'"\\ud83d"' + b"]" * 300 + b"}\n"
    kept = b"x" * 6000 + b"\n" + deep
    damaged = b"x\n" + kept + TORN + A + HALF
    remains = ["state/not-checked"]
    prove(celestea, celestea.log, "syntax/lone-surrogate", damaged, kept + A + MENDED, UNSAFE_FIX, remains=remains)


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        (("--select", TAIL), b"x\n" + TORN + b"\\ud8" + A + HALF),
        (("--select", "syntax/lone-surrogate"), b"x\n" + TORN + b"\\ud8" + A + MENDED + TORN),
        (("--ignore", BAD), b"x\n" + A + MENDED),
    ],
)
def test_only_the_chosen_rules_are_fixed(celestea, options, wanted):
    celestea.write(celestea.log, b"x\n" + TORN + b"\\ud8" + A + HALF + TORN)
    assert celestea.doctor("--fix", "--unsafe", *options).exit_code == 0
    assert celestea.log.read_bytes() == wanted


def test_a_segment_gets_its_final_newline(celestea):
    prove(celestea, celestea.session / "cli-main.jsonl.1", "syntax/no-final-newline", A + B[:-1], A + B)


def test_only_named_files_are_fixed(celestea, cli):
    logs = [celestea.add_session(name, [TORN, A]) / "cli-main.jsonl" for name in "abc"]
    result = cli(*FIX, logs[0], logs[1], logs[0], "--json")
    assert [log.read_bytes() for log in logs] == [A, A, TORN + A]
    assert [it["rule"] for it in result.json["fixed"]] == [GLUED, GLUED]
    assert cli("undo").exit_code == 0
    assert {log.read_bytes() for log in logs} == {TORN + A}


@pytest.mark.posix("symlinks")
def test_a_log_with_two_names_is_changed_once(celestea):
    link = celestea.add_session("twin") / "cli-main.jsonl"
    link.unlink()
    link.symlink_to(celestea.log)
    prove(celestea, celestea.log, GLUED, A[:-1] + B, A + B)


def test_the_ledger_only_ever_gains_a_newline(celestea):
    damaged = BOM + b'junk\n{"v":1,"ts":17'
    ledger = celestea.write("usage-ledger.jsonl", damaged, 0o600)
    inode = ledger.stat().st_ino

    def check():
        assert (ledger.read_bytes(), ledger.stat().st_ino) == (damaged + b"\n", inode)
        assert_left_alone(celestea)

    prove_repair(celestea, TAIL, check=check, remains=[BAD, "syntax/bom"])


def test_no_newline_is_appended_to_a_utf16_ledger(celestea):
    celestea.write("usage-ledger.jsonl", utf16(b'{"v":1,"ts":17'), 0o600)
    assert TAIL in assert_left_alone(celestea).rules


def test_quiet_speaks_only_of_what_remains(celestea):
    celestea.write(celestea.log, A + TORN)
    result = celestea.run(*FIX, "--quiet")
    assert (result.exit_code, result.stdout, result.stderr, celestea.log.read_bytes()) == (0, "", "", A)
    celestea.write(celestea.log, REFUSED + TORN)
    result = celestea.run(*FIX, "--quiet")
    assert result.exit_code == 1
    assert "schema/invalid" in result.stdout
    assert "celestea undo" in result.stdout


def test_a_null_outcome_is_an_error_that_cuts_nothing_and_is_never_set_aside(celestea):
    data = b'{"type":"turn_start","id":"t"}\n{"type":"turn_end","id":"t","outcome":null}\n' + A
    celestea.log.write_bytes(data)
    [finding] = celestea.doctor("--fix", "--unsafe").json["findings"]
    assert (finding["severity"], finding["fix"], celestea.log.read_bytes()) == ("error", None, data)
    assert finding["message"].endswith("fails when it writes it out again")
    celestea.log.write_bytes(b"junk\n" + data)
    assert "destroying 3 good records" in celestea.doctor().finding(BAD)["message"]
