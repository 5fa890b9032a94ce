"""A home of each app with every file that people edit by hand, and what each command makes of it."""

import json
import os

from tests.support.celestea import SESSION_ID, CelesteaHome, turn
from tests.support.codelark import CHATS, SESSIONS, CodeLarkHome
from tests.support.codelark_migration import OldHome, v1_channel, v1_config
from tests.support.homes import jsonl
from tests.support.reasonix import ReasonixHome, chat

WORDS = "résumé 简历"
SESSION = "workspaces/app/sessions/main-1790000000.0"
# A converted session's id follows from the bytes of its source, and a worker's `extra` is passed on untrimmed.
_UNSTEADY = ("checked_at", "age_seconds", "line", "changes", "target", "extra")
MOMENT = 1_790_000_000
LEDGER_ROW = {
    "v": 1,
    "ts": MOMENT,
    "kind": "ok",
    "session": SESSION_ID,
    "turn": 0,
    "turn_id": "turn-0",
    "step": 1,
    "attempt": 0,
    "provider": "acme",
    "model": "small",
    "base_url_host": "llm.example.com",
    "usage": {
        "prompt_tokens": 10**6,
        "completion_tokens": 0,
        "total_tokens": 10**6,
        "cache_read": 0,
        "reasoning_tokens": 0,
    },
    "billed_unknown": False,
    **dict.fromkeys(("error_kind", "http_status", "retryable", "fallback_from")),
    "price": {"version": "1", "currency": "CNY", "unit": "per_mtok", "in": 1, "out": 2, "cache_read": 0},
    "cost": {"in": 1, "out": 0, "cache": 0, "total": 1},
    "priced_by": "table",
}


def celestea_home(path):
    home = CelesteaHome(path)
    home.write(home.log, jsonl(*turn(0, WORDS), *turn(1)))
    home.write(f"{SESSION}/session.json", {"title": WORDS, "prompt": "review"})
    providers = home.read("providers.json")
    providers["providers"][0]["name"] = WORDS
    home.write("providers.json", providers)
    home.write(
        "prompts.json", {"sections": [{"id": "tone", "template": WORDS, "order": 1}], "prompts": [{"id": "review"}]}
    )
    home.write("pricing.json", {"currency": "CNY", "models": {"small": {"in": 1, "out": 2}}})
    home.write("fallbacks.json", {"targets": [{"name": WORDS, "model": "small"}]})
    home.write("mcp.json", {"servers": {"files": {"command": WORDS, "enabled": False}}})
    home.write("usage-ledger.jsonl", jsonl(LEDGER_ROW, LEDGER_ROW | {"step": 2}), 0o600)
    rows = [f"w{n}\t2026-09-01_00:00:00Z\tDONE\ttitle=简历 attempt=1\n" for n in (1, 2)]
    home.write("worker-registry.tsv", "".join(rows))
    return home


def reasonix_home(path):
    home = ReasonixHome(path)
    project = path / "app"
    project.mkdir()
    home.write(
        "config.toml", f'# {WORDS}\ndefault_model = "acme/small"\n[[providers]]\nname = "acme"\nmodel = "small"\n'
    )
    home.write(".env", f"# {WORDS}\nACME_API_KEY=test-key-93b7c1d05e2f\nOTHER=1\n", 0o600)
    home.write("desktop-projects.json", {"globalTitle": WORDS, "projects": [{"root": str(project), "title": WORDS}]})
    messages = chat(WORDS, "the key is test-key-93b7c1d05e2f")
    home.add_transcript("talk", messages, meta={"topic_title": f"on {WORDS}", "model": "acme/small"})
    return home


def codelark_home(path):
    home = CodeLarkHome(path)
    home.write("config.toml", f"# {WORDS}\n" + (path / "config.toml").read_text("utf-8"))
    home.write(SESSIONS, {"s1": home.read(SESSIONS)["s1"] | {"name": WORDS}})
    home.write(
        "data/messages/s1.jsonl", jsonl({"role": "user", "content": WORDS}, {"role": "assistant", "content": "hi"})
    )
    return home


def old_codelark_home(path):
    home = OldHome(path)
    env = "CODELARK_FEISHU_APP_ID=cli_new\nCODELARK_DEFAULT_WORKSPACE_ROOT=/srv/简历\nCODELARK_FEISHU_SITE=lark\n"
    home.v1(v1_config(v1_channel() | {"alias": WORDS}), env, env_lead=100)
    for name in ("config.json", "config.env"):
        (path / name).chmod(0o600)
    return home


def _sessions_commands(session):
    return ("sessions ls", f"sessions show {session}", "sessions search 简历", "workspaces ls", "migrate ls")


# For each home: how it is built, the files that people edit, and the commands that read them.
HOMES = {
    "celestea": (
        celestea_home,
        (
            *("workspaces.json", "providers.json", "prompts.json", "pricing.json", "fallbacks.json", "mcp.json"),
            *(f"{SESSION}/session.json", f"{SESSION}/cli-main.jsonl", "usage-ledger.jsonl", "worker-registry.tsv"),
        ),
        (
            *_sessions_commands("app/main"),
            "providers ls",
            "prompts show --session app/main",
            "ledger sum",
            "registry ls",
        ),
    ),
    "reasonix": (
        reasonix_home,
        ("config.toml", ".env", "desktop-projects.json", "sessions/talk.jsonl.meta", "sessions/talk.jsonl"),
        (*_sessions_commands("talk"), "migrate v4-to-v5 --dry-run"),
    ),
    "codelark": (codelark_home, ("config.toml", SESSIONS, CHATS, "data/messages/s1.jsonl"), _sessions_commands("s1")),
    "old-codelark": (old_codelark_home, ("config.json", "config.env"), ("migrate ls",)),
}


def resave(path, change):
    """Keeps the time, which listings show."""
    before = path.stat()
    path.write_bytes(change(path.read_bytes().decode(errors="replace")))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def answer(home, command):
    """The exit status and the JSON, less what depends on a file's size or on the clock."""
    result = home.run(*command.split(), "--json")
    return result.exit_code, _steady(json.loads(result.stdout))


def _steady(value):
    if isinstance(value, dict):
        return {key: _steady(it) for key, it in value.items() if "bytes" not in key and key not in _UNSTEADY}
    return [_steady(it) for it in value] if isinstance(value, list) else value


def answers(home, commands):
    return {command: answer(home, command) for command in commands}
