"""Generate a healthy Celestea home of any size, with its true totals in truth.json."""

from collections import Counter
from pathlib import Path
from random import Random

import msgspec

from benchmarks.ledger_rows import MODEL_WEIGHTS, PRICES, TARIFF, Record, bill_turn

VERSION = 3  # Raise it when the output changes, so that cached homes are not reused.
FIRST_SECOND = 1_790_000_000
PROJECTS = ("storefront", "compiler", "研究笔记")
VOCABULARY = (
    *("await", "export", "socket", "timeout", "cache", "branch", "module", "schema", "render", "commit", "value"),
    *("lib/app.py", '"name"', "[]", "+=", "\n", "\t", "函数", "配置", "失败", "数据库", "请求", "结果"),
)
RARE_WORD = "Quillwort"
RARE_WORD_EVERY = 100  # Sessions.
ENCODER = msgspec.json.Encoder()


class Scale(msgspec.Struct, frozen=True):
    sessions: int = 300
    turns: int = 12
    most_steps: int = 30
    text_percent: int = 100  # Lower it for a large ledger beside small logs.
    seed: int = 1


class Prose:
    """Mixed CJK and ASCII text. Slicing one long string is far quicker than choosing each word."""

    def __init__(self, random: Random, percent: int) -> None:
        self._random, self._percent = random, percent
        self._source = " ".join(random.choices(VOCABULARY, k=100_000))

    def about(self, characters: int) -> str:
        length = int(self._random.expovariate(1) * characters * self._percent / 100)
        start = self._random.randrange(len(self._source) // 2)
        return self._source[start : start + length + 1]


def write_home(home: Path, scale: Scale) -> Counter[str]:
    random = Random(scale.seed)
    prose = Prose(random, scale.text_percent)
    totals = Counter(sessions=scale.sessions, turns=scale.sessions * scale.turns)
    _write_settings(home)
    with (home / "usage-ledger.jsonl").open("wb") as ledger:
        for index in range(scale.sessions):
            project, began = PROJECTS[index % len(PROJECTS)], FIRST_SECOND + index * 3000
            name = f"job_{index}-{began}.{index:09d}"
            folder = home / "workspaces" / project / "sessions" / name
            _write_json(folder / "session.json", {"title": f"job {index}", "model": "swift-chat"})
            events: list[Record] = []
            for turn in range(scale.turns):
                steps, turn_id = random.randint(2, scale.most_steps), f"turn-{turn}"
                events += _turn_events(prose, turn_id, tool_calls=steps - 1)
                place = {"ts": began + turn * 90, "session": f"{project}/{name}", "turn": turn, "turn_id": turn_id}
                ledger.write(ENCODER.encode_lines(bill_turn(random, place, steps, totals)))
            if events and index % RARE_WORD_EVERY == 0:
                events[-2]["text"] = f"{events[-2]['text']} {RARE_WORD}"
            (folder / "cli-main.jsonl").write_bytes(ENCODER.encode_lines(events))
    for private in ("usage-ledger.jsonl", "providers.json"):
        (home / private).chmod(0o600)
    _write_json(home / "truth.json", dict(totals))
    return totals


def _turn_events(prose: Prose, turn_id: str, tool_calls: int) -> list[Record]:
    events: list[Record] = [{"type": "turn_start", "id": turn_id}, {"type": "user_message", "text": prose.about(200)}]
    for call in (f"{turn_id}-call-{number}" for number in range(tool_calls)):
        events += (
            {"type": "thinking_delta", "text": prose.about(900)},
            {"type": "tool_call", "id": call, "name": "search", "args": {"query": prose.about(40)}},
            {"type": "tool_result", "id": call, "value": {"matches": prose.about(3000)}, "error": None},
        )
    answer = {"type": "assistant_message", "text": prose.about(800)}
    return [*events, answer, {"type": "turn_end", "id": turn_id, "outcome": "completed"}]


def _write_settings(home: Path) -> None:
    folders = [home / "projects" / project for project in PROJECTS]
    for folder in folders:
        folder.mkdir(parents=True)
    provider = {
        "id": "example",
        "name": "Example",
        "request_format": "chat_completions",
        "base_url": "https://models.example.org/v1",
        "api_key": "sk-benchmark-" + "5e" * 12,
        "models": [{"id": model, "name": model} for model in MODEL_WEIGHTS],
    }
    workspaces = [{"path": str(folder)} for folder in folders]
    _write_json(home / "workspaces.json", {"workspaces": workspaces, "active_session": None})
    _write_json(home / "providers.json", {"providers": [provider], "default_model": "swift-chat"})
    _write_json(home / "pricing.json", {**TARIFF, "models": PRICES})


def _write_json(path: Path, document: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.format(ENCODER.encode(document)) + b"\n")
