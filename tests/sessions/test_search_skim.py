"""The skim never rules out a file in which decoding finds the text."""

import json
import re
from contextlib import nullcontext
from random import Random

import pytest

from celestea_cli.sessions import skim
from celestea_cli.sessions.search import Query
from tests.support.celestea import turn
from tests.support.homes import jsonl
from tests.support.reasonix import ReasonixHome
from tests.support.upgrade import dag

LETTERS = 'abux07٣kKKsSſiIİıéÉßẞдДσςΣµμǅ数据😀𐐀𐐨<&.-"\\/\n\t :\x1b\x7f\u2028\ud83d'
ENCODINGS = ["utf-8", "utf-8", "utf-8-sig", "utf-16", "utf-16-be"]


def spelled(random, text):
    """As a JSON string, with each character in any of the forms that JSON allows."""
    rate = random.choice([0, 0, 0.1, 1])

    def one(character):
        if random.random() < rate or character == "\ud83d":
            units = character.encode("utf-16-be", "surrogatepass").hex()
            return "".join("\\u" + random.choice([unit, unit.upper()]) for unit in re.findall("....", units))
        return random.choice(["/", "\\/"]) if character == "/" else json.dumps(character, ensure_ascii=False)[1:-1]

    return '"' + "".join(map(one, text)) + '"'


def example(random):
    """A log's bytes, and a piece of its text in some other case."""
    text = "".join(random.choices(random.sample(LETTERS, random.randint(2, 9)), k=random.randint(1, 60)))
    start = random.randrange(len(text))
    piece = text[start : start + random.choice([1, 2, 3, 6, 40])]
    recased = (random.choice([it for it in LETTERS if re.fullmatch(re.escape(c), it, re.I)]) for c in piece)
    row = f'{{"type":"user_message","text":{spelled(random, text)}}}\n'
    return row.encode(random.choice(ENCODINGS)), "".join(recased)


@pytest.mark.parametrize("chunk", [1, 7, 64, 4096])
def test_the_skim_passes_all_that_decoding_finds(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(skim, "CHUNK", chunk)
    random, log = Random(chunk), tmp_path / "log"
    for _ in range(600):
        data, text = example(random)
        log.write_bytes(data)
        assert not text.strip() or skim.may_hold([log], Query.parse(text).needs), (data, text)


def expression(random, text):
    """A regular expression that is likely to match a text."""

    def one(character):
        it = re.escape(character)
        kind = next(kind for kind in (r"\d", r"\w", r"\s", r"\W") if re.match(kind, character))
        same = [f"({it})", f"[{it}7]", f"{it}+", f"{it}{{1,2}}?", f"(?:{it}|zz)", f"(?:zz|{it}q*)", f"(?={it}).", kind]
        other = [".", f"{it}?", f"(?:zz)*{it}", f"(?:zz|){it}", f"(?!zz){it}", f"(?i:{it})", f"(?a:{kind})", "[^z]"]
        return random.choice([it, it, kind, random.choice(same), random.choice(other)])

    whole = "".join(map(one, text[:8]))
    forms = ["{}", "{}", "zebra|{}", "(?:{})+|yak", "(?s){}", "(?a){}", "(?i){}", r"{}|\d{{3}}", "(?:{}){{1,3}}"]
    return random.choice(forms).format(whole)


@pytest.mark.parametrize("case_sensitive", [False, True])
def test_the_skim_passes_all_that_an_expression_finds(tmp_path, monkeypatch, case_sensitive):
    monkeypatch.setattr(skim, "CHUNK", 16)
    monkeypatch.setattr(skim, "_SHORT_TEXT", 0)
    random, log, found = Random(case_sensitive), tmp_path / "log", 0
    for _ in range(120):
        data, piece = example(random)
        piece = "x" if piece.isspace() else piece
        query = Query.parse(expression(random, piece), regex=True, case_sensitive=case_sensitive)
        if any(query.spans(text := json.loads(data)["text"])):
            found += 1
            log.write_bytes(data)
            assert skim.may_hold([log], query.needs), (data, query.pattern)
            assert query.is_in(text), (text, query.pattern)
    assert found > 40


def test_a_search_equals_one_with_no_skim(cli, celestea, monkeypatch):
    monkeypatch.setattr(skim, "CHUNK", 16)
    monkeypatch.setattr(skim, "_SHORT_TEXT", 0)
    random = Random(1)
    examples = [example(random) for _ in range(10)]
    image = {"attachment_id": "5e" * 32, "media_type": "image/png", "width": 640, "height": 480}
    failure = {"error": {"kind": "generate", "message": "heron 503"}}
    rest = jsonl(
        {"type": "user_message", "text": "see", "attachments": [image]},
        {"type": "tool_call", "id": "c", "name": "run", "args": {"paths": [["a/b"]], "key": "sk-" + "Ab3" * 12}},
        {"type": "turn_end", "id": "turn-0", "outcome": failure},
    )
    logs = [rest, b'{"type":"user_message","text":"heron\n' + rest + b'{"type":"odd","text":"egret"}\n']
    for number, data in enumerate([*logs, *(data for data, _ in examples)]):
        celestea.write(celestea.add_session(f"s{number}-1.0") / "cli-main.jsonl", data)
    texts = [
        "image",
        "640x480",
        "heron",
        "egret",
        "- a/b",
        "s11",
        "Ab3Ab3",
        *(text for _, text in examples if text.strip()),
    ]
    patterns = [r"\d+x\d+", r"\s{4}-", r"[\w-]{30}", r"\S{6}\s+-", *(expression(random, text) for text in texts)]
    search = ["sessions", "search", "--json", "--home", celestea.path]
    for typed in [*(["--", it] for it in texts), *(["--regex", "--", it] for it in patterns)]:
        skimmed = cli(*search, *typed).json
        with monkeypatch.context() as patch:
            patch.setattr("celestea_cli.sessions.search.needs_of", lambda pattern: [])
            plain = cli(*search, *typed).json
        assert plain["matches"] or "--regex" in typed
        assert skimmed | {"skipped": []} == plain | {"skipped": []}, typed
        # Damage is told of every session with a match, and may be told of others.
        has_match = any("/s1-" in match["session"] for match in plain["matches"])
        assert skimmed["skipped"] == plain["skipped"] or not (has_match or skimmed["skipped"]), typed


def test_a_word_is_found_in_either_way_of_searching():
    for letter, word in ["İi", "ıI", "Kk", "ſS", "Aa"]:
        ((probe,),) = Query.parse(f"x{word}y").needs
        for caseless in (False, True):
            assert probe.is_in(b"\xe4" * 99 + f"X{letter}Y".encode() + b"\xff" * 99, caseless=caseless)
            assert not probe.is_in(b"xy" * 99, caseless=caseless)


@pytest.mark.parametrize("pattern", ["her.n", "heron|egret", "(heron)+ hello", r"\d{7}", r"\d+-\d+-\d+", "[xz]{3}"])
def test_the_skim_rules_out_a_file_without_what_an_expression_needs(tmp_path, pattern):
    (tmp_path / "log").write_bytes(jsonl(*turn(0, "hello \x1b[0m 配置")))
    assert not skim.may_hold([tmp_path / "log"], Query.parse(pattern, regex=True).needs)


def test_a_search_reports_its_progress(cli, celestea, monkeypatch):
    told = []
    bar = nullcontext(lambda done, total: told.append(done / total))
    monkeypatch.setattr("celestea_cli.cli.commands.sessions.search.progress_bar", lambda *_, **__: bar)
    for name in ("one-1.0", "other-1.0"):
        celestea.write(celestea.add_session(name) / "cli-main.jsonl", jsonl(*turn(0, "hello")))
    cli("sessions", "search", "heron", "--home", celestea.path)
    assert 0 < told[0] < told[-1] == 1


def test_heads_that_share_messages_each_have_their_own_indexes(cli, tmp_path):
    home = ReasonixHome(tmp_path)
    entries = dag(["a heron", "b", "c", "heron d"], one=["", "", "e heron", "f"], two=["", "", "g", "h"])
    home.write(tmp_path / "sessions" / "s.events.jsonl", jsonl(*entries))
    matches = cli("sessions", "search", "heron", "--json", "--home", tmp_path).json["matches"]
    found = sorted((match["message_index"], match["excerpt"]) for match in matches)
    assert found == [*[(0, "a heron")] * 3, (2, "e heron"), (3, "heron d")]


@pytest.mark.parametrize("text", ["heron", "hello heron", "数据", "Привет", "kiss"])
def test_the_skim_rules_out_a_file_without_the_text(tmp_path, text):
    (tmp_path / "log").write_bytes(jsonl(*turn(0, "hello \x1b[0m 配置 — мир")))
    assert not skim.may_hold([tmp_path / "log"], Query.parse(text).needs)


def test_a_file_that_cannot_be_read_is_not_ruled_out(tmp_path):
    assert skim.may_hold([tmp_path], Query.parse("heron").needs)
