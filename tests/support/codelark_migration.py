"""CodeLark homes with old data in them."""

import json
import os
import stat

import tomli

from tests.support.codelark import APP_SECRET, CHATS, SESSIONS, CodeLarkHome, chat_record
from tests.support.homes import snapshot

MIGRATE = ("migrate", "codelark")
BINDINGS = "data/bindings.json"
UI_NAMES = "data/ui-session-meta.json"
TARGETS = "data/channel-default-targets.json"
RECOVERY = "data/channel-routing-recovery.jsonl"
AUDIT = "data/audit.jsonl"
LEDGER = "runtime/config-migrations.json"
BACKUPS = "backups/config-migrations"


def binding(name, session, **fields):
    return chat_record(name, session, **{"active": True, **fields})


def v1_config(*channels, **runtime):
    return {"schemaVersion": 1, "runtime": runtime, "channels": list(channels)}


def v1_channel(name="feishu-default", **config):
    config = {"appId": "cli_old", "appSecret": APP_SECRET, **config}
    return {"id": name, "provider": "feishu", "enabled": True, "config": config}


class OldHome(CodeLarkHome):
    def sessions(self, **sessions):
        """Replaces the sessions, and leaves no chat."""
        self.write(SESSIONS, {key: {"id": key, **fields} for key, fields in sessions.items()})
        self.write(CHATS, {})

    def store(self, name, *records):
        self.write(name, {record["id"]: record for record in records})

    def age(self):
        """Adds the least that counts as old data."""
        self.write(UI_NAMES, {})

    def v1(self, document=None, env=None, env_lead=1):
        (self.path / "config.toml").unlink()
        for name, content, time in (("config.json", document, 1000), ("config.env", env, 1000 + env_lead)):
            if content is not None:
                os.utime(self.write(name, content, 0o644), (time, time))

    def migrate(self, status=0):
        """The notes and failures as one text, after a run that leaves nothing for a second."""
        result = self.run(*MIGRATE, "--json")
        assert result.exit_code == status, result.stdout
        assert result.json["operation"]
        self.assert_idle()
        return "\n".join(result.json["notes"] + result.json["failures"])

    def assert_idle(self):
        before = snapshot(self.path)
        result = self.run(*MIGRATE, "--json")
        assert (result.exit_code, result.json["changes"], snapshot(self.path)) == (0, [], before)

    def refusal(self):
        before = snapshot(self.path)
        result = self.run(*MIGRATE, "--json")
        assert (result.exit_code, snapshot(self.path)) == (3, before)
        return result.json["error"]["message"]

    def toml(self, name="config.toml"):
        return tomli.loads((self.path / name).read_text("utf-8"))

    def settings(self, session):
        return self.toml(f"config/sessions/{session}.toml")

    def lines(self, name):
        return [json.loads(line) for line in (self.path / name).read_bytes().splitlines()]

    def has(self, name):
        return (self.path / name).exists()

    def mode(self, name):
        return stat.S_IMODE((self.path / name).stat().st_mode)

    def applied(self):
        return [entry["id"] for entry in self.read(LEDGER)["applied"]]
