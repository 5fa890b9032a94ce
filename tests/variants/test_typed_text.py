"""Keys, values and layouts as people type them."""

import json
import unicodedata

import pytest

from tests.support.celestea import turn
from tests.support.codelark import CONFIG, CodeLarkHome
from tests.support.homes import jsonl
from tests.support.reasonix import ReasonixHome, chat
from tests.variants.homes import SESSION, WORDS, answers, reasonix_home


@pytest.fixture
def reasonix(tmp_path):
    return ReasonixHome(tmp_path / "reasonix")


@pytest.mark.parametrize(
    ("name", "content", "pointer"),
    [
        (f"{SESSION}/session.json", {"Title": "mine"}, "/Title"),
        ("prompts.json", {"Sections": []}, "/Sections"),
        ("pricing.json", {"models": {"a": {"in": 1, "out": 2, "Cache_Read": 1}}}, "/models/a/Cache_Read"),
        (f"{SESSION}/session.json", {"title": "mine", "Title": "another", "Colour": "red"}, None),
        ("pricing.json", {"models": {"Models": {"in": 1, "out": 2}}}, None),
    ],
)
def test_a_key_in_another_case_is_named(celestea, name, content, pointer):
    celestea.write(name, content)
    found = [(it["rule"], it["severity"], it["pointer"]) for it in celestea.doctor().json["findings"]]
    assert found == ([("schema/key-case", "warning", pointer)] if pointer else [])


def test_reasonix_takes_keys_in_any_case(tmp_path):
    home = reasonix_home(tmp_path / "home")
    commands = ("doctor", "workspaces ls", "sessions search 简历")
    clean = answers(home, commands)
    home.write(
        "desktop-projects.json", {"GlobalTitle": WORDS, "Projects": [{"ROOT": str(home.path / "app"), "Title": WORDS}]}
    )
    meta = home.write("sessions/talk.jsonl.meta", {"Topic_Title": f"on {WORDS}", "Model": "acme/small"})
    assert answers(home, commands) == clean
    home.write(meta, {"Turns": "2"})
    assert home.doctor().finding("schema/invalid")["path"] == str(meta)


def test_a_value_in_another_case_is_not_put_down_to_a_newer_app(celestea):
    celestea.write(f"{SESSION}/session.json", {"mode": "Execution "})
    assert "differs from execution in letter case" in celestea.doctor().finding("schema/unknown-value")["message"]


@pytest.mark.parametrize("typed", ["2026-05-28", "09:30:00", "2026-05-28T09:30:00Z"])
def test_a_toml_date_needs_quotes_to_be_text(tmp_path, typed):
    home = CodeLarkHome(tmp_path)
    home.write("config.toml", CONFIG.replace('"cli_example"', f'"{typed}"'))
    assert home.doctor().rules == set()
    home.write("config.toml", CONFIG.replace('"cli_example"', typed))
    finding = home.doctor().finding("schema/invalid")
    assert (finding["line"], "date or time without quotes" in finding["message"]) == (9, True)


def test_gbk_in_the_reasonix_config_is_only_a_note(reasonix):
    reasonix.write("config.toml", 'name = "简历"\n'.encode("gbk"))
    assert reasonix.doctor().finding("syntax/invalid-utf-8")["severity"] == "note"
    reasonix.write("config.toml", b'name = "\x81\\"\n')  # A GBK character whose second byte is a backslash.
    assert reasonix.doctor().finding("syntax/invalid-utf-8")["severity"] == "note"
    assert "syntax/malformed" not in reasonix.doctor().rules


def test_a_key_under_a_name_in_lower_case_is_masked(reasonix):
    reasonix.write(".env", "export acme_api_key = 'test-key-93b7c1d05e2f'\r\n", 0o600)
    reasonix.add_transcript("talk", chat("mine is test-key-93b7c1d05e2f"))
    shown = reasonix.run("sessions", "show", "talk").stdout
    assert "mine is" in shown
    assert "93b7c1d05e2f" not in shown


@pytest.mark.parametrize("indent", [0, 2, "\t"])
def test_a_pretty_printed_transcript(reasonix, indent):
    call = {"role": "assistant", "tool_calls": [{"id": "c", "name": "ls", "arguments": "{}"}]}
    messages = [{"role": "user", "content": "list"}, call, {"role": "tool", "tool_call_id": "c", "content": "a.txt"}]
    path = reasonix.add_transcript("talk", messages)
    clean = reasonix.run("sessions", "show", "talk", "--json").json["messages"]
    reasonix.write(path, "".join(json.dumps(it, indent=indent) + "\n" for it in messages))
    assert reasonix.doctor("--fail-on", "warning").exit_code == 0
    assert reasonix.run("sessions", "show", "talk", "--json").json["messages"] == clean


@pytest.mark.parametrize("torn", [b'{"role":\n', b'{"role":"assistant","tool_calls":[\n', b'{"role":"user",\n'])
def test_a_torn_record_does_not_take_the_next_as_its_value(reasonix, torn):
    messages = chat("one", "two", "three")
    path = reasonix.add_transcript("talk", [messages[0], torn, *messages[1:]])
    assert reasonix.doctor("--fix", "--unsafe").exit_code == 0
    assert [json.loads(line) for line in path.read_bytes().splitlines() if line] == messages


@pytest.mark.parametrize("stored", ["NFC", "NFD"])
@pytest.mark.parametrize("typed", ["NFC", "NFD"])
@pytest.mark.parametrize("word", ["Résumé", "한글", "ガイド"])
def test_search_takes_composed_and_decomposed_letters_alike(celestea, word, stored, typed):
    celestea.write(celestea.log, jsonl(*turn(0, unicodedata.normalize(stored, f"my {word}.txt"))))
    assert celestea.run("sessions", "search", unicodedata.normalize(typed, f"{word.lower()}.txt")).exit_code == 0


@pytest.mark.parametrize("row", [{"type": "voice_note"}, {"type": "user_message", "origin": "email"}])
def test_search_looks_into_rows_that_the_app_refuses(celestea, row):
    celestea.write(celestea.log, jsonl(*turn(0), row | {"text": "the needle"}))
    (match,) = celestea.run("sessions", "search", "needle", "--json").json["matches"]
    assert match["message_index"] is None
    assert "refuses line 5" in match["unseen"]


def test_worker_rows_joined_by_cr_are_named_and_never_collected(celestea):
    rows = "old\t2001-01-01_00:00:00Z\tDONE\t\rbusy\t2001-01-01_00:00:00Z\tRUNNING\t\r"
    table = celestea.write("worker-registry.tsv", rows)
    assert "lone CR" in celestea.run("registry", "ls").stderr
    celestea.run("registry", "gc")
    assert table.read_bytes() == rows.encode()


@pytest.mark.parametrize("space", ["\xa0", "\u3000"])
@pytest.mark.parametrize(("name", "text"), [("config.toml", "name = 1"), ("desktop-projects.json", '{"a": 1}')])
def test_a_space_that_only_looks_ordinary_is_named(reasonix, name, text, space):
    reasonix.write(name, text.replace(" ", space))
    assert "no-break, full-width" in reasonix.doctor().finding("syntax/malformed")["message"]
