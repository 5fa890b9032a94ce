"""Doctor's options, and what it prints."""

from unittest import mock

import pytest
from rich.cells import cell_len

from celestea_cli.common import parallel
from tests.support.celestea import API_KEY, turn
from tests.support.homes import jsonl, snapshot


@pytest.fixture
def damaged(celestea):
    """One error, one warning and one note."""
    celestea.write(celestea.log, jsonl(*turn(0), b"junk\n"))
    celestea.write(celestea.session / "session.json", "")
    celestea.write("workspaces.json.tmp", "{")
    return celestea


@pytest.mark.parametrize(
    ("args", "rules", "status"),
    [
        ("", ["syntax/bad-line", "syntax/empty", "state/temp-file"], 1),
        ("--select state", ["state/temp-file"], 0),
        ("--select state --fail-on NOTE", ["state/temp-file"], 1),
        ("--select syntax --ignore syntax/bad-line", ["syntax/empty"], 0),
        ("--ignore syntax/bad-line,state --fail-on warning", ["syntax/empty"], 1),
        ("--ignore syntax --ignore state --fail-on note", [], 0),
    ],
)
def test_selection_and_threshold_decide_the_status(damaged, args, rules, status):
    result = damaged.doctor(*args.split())
    assert [finding["rule"] for finding in result.json["findings"]] == rules
    assert (result.exit_code, result.json["ok"]) == (status, not status)
    assert damaged.run("doctor", *args.split()).exit_code == status


def test_quiet_speaks_only_of_failure(damaged):
    result = damaged.run("doctor", "--quiet", "--ignore", "syntax/bad-line")
    assert result.stdout + result.stderr == ""
    assert "syntax/bad-line" in damaged.run("doctor", "--quiet").stdout


@pytest.mark.parametrize("args", ["--select nope", "--fail-on x", "--jobs 0", "--nope", "--data-dir="])
def test_wrong_usage_is_json_too(celestea, args):
    result = celestea.doctor(*args.split())
    assert (result.exit_code, list(result.json)) == (2, ["error"])


def test_past_a_hundred_findings_are_only_counted(celestea):
    celestea.write(celestea.log, "junk\n" * 250)
    result = celestea.doctor()
    assert len(result.findings("syntax/bad-line")) == 100
    assert result.json["omitted"] == [{"rule": "syntax/bad-line", "path": str(celestea.log), "count": 150}]
    text = celestea.run("doctor").stdout
    assert "249 more" in text
    assert "250 errors" in text


def test_the_report_fits_80_columns_with_chinese(celestea):
    celestea.add_session("会话-1790000001.0", [{"type": "很长的类型" * 20}])
    lines = celestea.run("doctor").stdout.splitlines()
    assert any("会话-1790000001.0" in line for line in lines)
    assert not [line for line in lines if cell_len(line) > 80 and str(celestea.path) not in line]


@pytest.mark.posix("control characters in a name")
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_escapes_markup_and_secrets_never_reach_the_output(celestea, form):
    kinds = ["\x1b[2J\x9b\u202e", "[bold]x[/nope]", API_KEY]
    celestea.add_session("\x1b]0;x\x07", [*({"type": kind} for kind in kinds), b'{"type":"\\ud83d"}\n'])
    celestea.write("providers.json", f'{{"providers": [{{"api_key": "{API_KEY}" oops')
    result = celestea.run("doctor", "--verbose", *form)
    output = result.stdout + result.stderr
    assert "[bold]x[/nope]" in output
    assert not [text for text in ("\x1b", "\x07", "\x9b", "\u202e", API_KEY) if text in output]


def test_reading_never_writes(damaged, machine):
    def state():
        times = [path.lstat().st_mtime_ns for path in (damaged.path, *sorted(damaged.path.rglob("*")))]
        return snapshot(damaged.path), snapshot(machine), times

    before = state()
    assert [damaged.run(*args).exit_code for args in (["doctor"], ["doctor", "--json"], ["paths"])] == [1, 1, 0]
    assert state() == before


def test_several_processes_find_the_same(damaged, monkeypatch):
    for number in range(6):
        damaged.add_session(f"s{number}", [*turn(0, API_KEY), b"junk\n" * 30 * number, *turn(1)])
    alone = damaged.doctor("--jobs", "1").json
    pool = mock.Mock(wraps=parallel._share_out)
    monkeypatch.setattr(parallel, "_share_out", pool)
    monkeypatch.setattr(parallel, "_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(parallel, "_BATCH_WEIGHT", 1)
    assert damaged.doctor("--jobs", "2").json == alone
    assert pool.called
    assert alone["omitted"]
