import json
from pathlib import Path

import pytest

from celestea_cli.store import atomic
from tests.support.homes import Home

LOG = "workspaces/app/sessions/one/cli-main.jsonl"
PROVIDERS = {
    "providers": [
        {
            "id": "p",
            "name": "P",
            "request_format": "chat_completions",
            "base_url": "https://p.example",
            "models": [{"id": "m", "name": "M"}],
        }
    ]
}


@pytest.fixture(autouse=True)
def no_flush_of_the_whole_disk(monkeypatch):
    monkeypatch.setattr(atomic, "sync_tree", lambda _: None)


def turns(*texts):
    rows = []
    for number, text in enumerate(texts):
        rows += [{"type": "turn_start", "id": f"turn-{number}"}, {"type": "user_message", "text": text}]
        rows += [{"type": "turn_end", "id": f"turn-{number}", "outcome": "completed"}]
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "home")
    (tmp_path / "app").mkdir()
    home.write("workspaces.json", {"workspaces": [{"path": str(tmp_path / "app")}], "active_session": None})
    home.write("providers.json", PROVIDERS, 0o600)
    home.write(LOG, turns("a", "b"))
    return home


def create(home, *more):
    result = home.run("backup", "create", "--json", *more)
    assert result.exit_code == 0, result.stdout
    return Path(result.json["backups"][0]["path"])
