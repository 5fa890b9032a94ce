"""A small healthy CodeLark home for tests to damage."""

from tests.support.homes import Home, jsonl

APP_SECRET = "lark-secret-7d1e40c2b95a"
TIME = "2026-05-28T09:00:00.000Z"
SESSIONS = "data/sessions.json"
CHATS = "data/channel-chats.json"
CONFIG = f"""schema_version = 2

[[channels]]
id = "feishu-default"
provider = "feishu"
enabled = true

[channels.config]
app_id = "cli_example"
app_secret = "{APP_SECRET}"
"""


def chat_record(name, session, **fields):
    place = {"id": name, "channelType": "feishu-default", "chatId": f"oc_{name}", "bridgeSessionId": session}
    return {**place, "createdAt": TIME, "updatedAt": TIME, **fields}


class CodeLarkHome(Home):
    """One Codex session `s1` of two messages, with the chat `c1` bound to it."""

    def __init__(self, path):
        super().__init__(path)
        self.write("config.toml", CONFIG, 0o600)
        session = {"id": "s1", "name": "release notes", "updated_at": TIME, "runtime": {"codex": {"threadId": "t1"}}}
        self.write(SESSIONS, {"s1": session})
        self.write(CHATS, {"c1": chat_record("c1", "s1", runtimeBridgeSessionIds={"codex": "s1"})})
        rows = [{"role": "user", "content": "hello"}, {"role": "assistant", "content": "hi"}]
        self.write("data/messages/s1.jsonl", jsonl(*rows))
