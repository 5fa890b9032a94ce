"""A small healthy Celestea home for tests to damage."""

from tests.support.homes import Home, jsonl

API_KEY = "test-key-5f0c1b7e9a2d4c68"
SESSION_ID = "app/main-1790000000.0"


def turn(number, question="hello", answer="hi"):
    return [
        {"type": "turn_start", "id": f"turn-{number}"},
        {"type": "user_message", "text": question},
        {"type": "assistant_message", "text": answer},
        {"type": "turn_end", "id": f"turn-{number}", "outcome": "completed"},
    ]


class CelesteaHome(Home):
    """One workspace `app`, whose project lies inside the home, with one active session of two turns."""

    def __init__(self, path):
        super().__init__(path)
        self.project = path / "projects" / "app"
        self.project.mkdir(parents=True)
        self.write("workspaces.json", {"workspaces": [{"path": str(self.project)}], "active_session": SESSION_ID})
        provider = {
            "id": "acme",
            "name": "Acme",
            "base_url": "https://llm.example.com/v1",
            "request_format": "chat_completions",
            "api_key": API_KEY,
            "models": [{"id": "small", "name": "Small"}],
        }
        self.write("providers.json", {"providers": [provider], "default_model": "small"}, 0o600)
        self.session = self.add_session("main-1790000000.0", turn(0) + turn(1))
        self.log = self.session / "cli-main.jsonl"

    def add_session(self, name, rows=(), root="workspaces/app/sessions"):
        return self.write(self.path / root / name / "cli-main.jsonl", jsonl(*rows)).parent
