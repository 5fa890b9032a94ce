"""The skim never rules out a file in which decoding finds the text."""

import json
import re
from random import Random

import pytest

from celestea_cli.sessions import skim
from celestea_cli.sessions.search import Query
from tests.support.celestea import turn
from tests.support.homes import jsonl

LETTERS = 'abu0kKKsSſiIİıéÉßẞдДσςΣµμǅ数据😀𐐀𐐨<&.-"\\/\n\t :\x1b\x7f\u2028\ud83d'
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
        assert skim.may_hold([log], skim.probes_for(text)), (data, text)


def test_a_plain_search_equals_one_that_decodes_everything(cli, celestea, monkeypatch):
    monkeypatch.setattr(skim, "CHUNK", 16)
    random = Random(1)
    examples = [example(random) for _ in range(12)]
    for number, (data, _) in enumerate(examples):
        celestea.write(celestea.add_session(f"s{number}-1.0") / "cli-main.jsonl", data)
    search = ["sessions", "search", "--json", "--home", celestea.path]
    for text in (text for _, text in examples if text.strip()):
        plain = cli(*search, "--", text).json["matches"]
        assert plain
        assert plain == cli(*search, "--regex", "--", re.escape(text)).json["matches"]


@pytest.mark.parametrize("text", ["heron", "hello heron", "数据", "Привет", "kiss"])
def test_the_skim_rules_out_a_file_without_the_text(tmp_path, text):
    (tmp_path / "log").write_bytes(jsonl(*turn(0, "hello \x1b[0m 配置 — мир")))
    assert not skim.may_hold([tmp_path / "log"], Query.parse(text).probes)


def test_a_file_that_cannot_be_read_is_not_ruled_out(tmp_path):
    assert skim.may_hold([tmp_path], skim.probes_for("heron"))
