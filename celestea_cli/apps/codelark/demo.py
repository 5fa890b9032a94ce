"""A small CodeLark home, whose chat is still where an older release kept it.

It has no config.toml, since the demo's folder is also Reasonix's home, where that name means other settings.
"""

from msgspec import json

from celestea_cli.apps.base import DemoFile
from celestea_cli.apps.codelark.formats.fields import DEFAULT_CHANNEL
from celestea_cli.apps.codelark.layout import BINDINGS, MESSAGES, SESSIONS

_SESSION = "5c1a9e42-7b3d-4f60-9a18-2d6e0c4b7f35"
_TIME = "2026-09-18T09:00:00.000Z"


def demo_files() -> dict[str, DemoFile]:
    session = {"id": _SESSION, "name": "on-call", "updated_at": _TIME, "runtime": {"codex": {"threadId": "thread-1"}}}
    binding = {
        "id": "team",
        "channelType": DEFAULT_CHANNEL,
        "chatId": "oc_team",
        "bridgeSessionId": _SESSION,
        "active": True,
        "createdAt": _TIME,
        "updatedAt": _TIME,
    }
    messages = [
        {"role": "user", "content": "Is the checkout fix live?"},
        {"role": "assistant", "content": "Yes, since 09:00. Totals now add up in whole cents."},
    ]
    return {
        SESSIONS: DemoFile(json.format(json.encode({_SESSION: session}))),
        BINDINGS: DemoFile(json.format(json.encode({"team": binding}))),
        f"{MESSAGES}/{_SESSION}.jsonl": DemoFile(json.Encoder().encode_lines(messages)),
    }
