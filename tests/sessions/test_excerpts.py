"""`sessions export --turns` and `--no-tools` share less, in every format."""

import re

import pytest

from tests.support.celestea import CelesteaHome, turn
from tests.support.reasonix import ReasonixHome

FORMATS = ("markdown", "html", "json")


def celestea(path):
    rows = []
    for n in (1, 2, 3):
        start, asked, *rest = turn(n, f"ask{n}", f"say{n}")
        call = {"type": "tool_call", "id": f"c{n}", "name": "read", "args": {"path": f"arg{n}"}}
        memory = {"type": "user_message", "text": f"pre{n}", "origin": "memory"}
        rows += [start, memory, asked, call, {"type": "tool_result", "id": f"c{n}", "value": f"out{n}"}, *rest]
    home = CelesteaHome(path)
    home.add_session("talk", rows)
    return home


def reasonix(path):
    messages = []
    for n in (1, 2, 3):
        call = {"id": f"c{n}", "name": "read", "arguments": f'{{"path":"arg{n}"}}'}
        messages += [
            {"role": "user", "origin": "host", "content": f"pre{n}"},
            {"role": "user", "content": f"ask{n}"},
            {"role": "assistant", "content": f"say{n}", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{n}", "name": "read", "content": f"out{n}"},
        ]
    home = ReasonixHome(path)
    home.add_transcript("talk", messages, meta={"custom_title": "A talk"})
    return home


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("make", [celestea, reasonix])
def test_only_what_was_asked_for_is_exported(tmp_path, make, form):
    home = make(tmp_path / "home")

    def words(*options):
        text = home.run("sessions", "export", "talk", "--format", form, *options).stdout
        return set(re.findall(r"\b(?:pre|ask|say|arg|out)[123]\b", text))

    assert words("--turns", "2") == {"pre2", "ask2", "say2", "arg2", "out2"}
    assert words("--turns", "2-", "--no-tools") == {"pre2", "ask2", "say2", "pre3", "ask3", "say3"}
    assert words("--turns", "1-9") == words()


@pytest.mark.parametrize("turns", ["", "0-2", "3-2", "two", "-", "1-2-3", "4-5"])
def test_a_range_that_holds_no_turn_is_refused(tmp_path, turns):
    assert celestea(tmp_path / "home").run("sessions", "export", "talk", f"--turns={turns}").exit_code == 2


@pytest.mark.parametrize("form", FORMATS)
def test_an_excerpt_replaces_a_fuller_file_only_if_that_can_be_made_again(tmp_path, form):
    home, file = celestea(tmp_path / "home"), tmp_path / "out"
    export = ("sessions", "export", "talk", "--format", form, "-o", file)
    for options in ((), ("--turns", "1", "--no-tools")):
        assert home.run(*export, *options).exit_code == 0
    assert "say3" not in file.read_text("utf-8")
    home.run(*export)
    log = next(home.path.rglob("talk/cli-main.jsonl"))
    log.write_text("".join(log.read_text("utf-8").splitlines(keepends=True)[:14]))
    assert home.run(*export, "--turns", "1").exit_code == 3
    assert "say3" in file.read_text("utf-8")
