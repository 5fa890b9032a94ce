"""A small Celestea home with the kinds of damage that people meet."""

import time
from pathlib import Path
from typing import Any

from msgspec import json

from celestea_cli.apps.base import DemoFile
from celestea_cli.apps.celestea import layout
from celestea_cli.apps.celestea.layout import LOG_NAME, META_NAME
from celestea_cli.formats.json_edits import encode

_SESSIONS = f"{layout.STORES}/shop/sessions"
_CHECKOUT = "checkout_bug-1790000000.0"
_RELEASE = "发布说明-1790003600.0"
_REFUNDS = "refunds-1790007200.0"
_CONFLICT_COPY = LOG_NAME.replace(".", ".sync-conflict-20260921-160000-LAPTOP1.")
_DAY = 86_400
# No system gives out so high a pid, so the worker's process is gone wherever this runs.
_WORKER = b"tests\t2026-09-21_14:20:00Z\tRUNNING\tproc=4194305\n"
_lines = json.Encoder().encode_lines


def demo_files(home: Path) -> dict[str, DemoFile]:
    provider = {
        "id": "acme",
        "base_url": "https://llm.example.com/v1",
        "request_format": "chat_completions",
        "api_key": "demo-key-not-a-real-one",
        "models": [{"id": "acme-large"}],
    }
    registry = {"workspaces": [{"path": str(home / "projects" / "shop")}], "active_session": f"shop/{_CHECKOUT}"}
    checkout = (
        _turn(0, "Why does checkout round 19.99 down?", "It truncates a float. Keep prices in **whole cents**.")
        + b'{"type":"tool_result","id":"c9","value":{"content":"def tot\0\0\0\0\n'
        + _turn(1, "Change it, and add a test.", "Done: `total_cents()` now sums integers, and the test passes.")
    )
    release = _turn(0, "帮我写发布说明", "## 2.0\n- 结账金额改为整数运算")
    asked = _turn(0, "How do refunds work?", "They reverse the payment, in full or in part.")
    lost = _turn(1, "What did we decide about coupons?", "A coupon is never refunded in cash.")
    steps = [_step(f"shop/{_CHECKOUT}", 0, 2), _step(f"shop/{_CHECKOUT}", 1, 1), _step(f"shop/{_RELEASE}", 0, 0)]
    return {
        "projects/shop/README.md": DemoFile(b"# shop\n"),
        layout.REGISTRY_NAME: DemoFile(encode(registry, 2)),
        layout.PROVIDERS_NAME: DemoFile(encode({"providers": [provider], "default_model": "acme-large"}, 2)),
        layout.WORKER_TABLE_NAME: DemoFile(_WORKER),
        layout.LEDGER_NAME: DemoFile(_lines(steps), 0o600),
        f"{_SESSIONS}/{_CHECKOUT}/{LOG_NAME}": DemoFile(checkout),
        f"{_SESSIONS}/{_CHECKOUT}/{META_NAME}": DemoFile(encode({"title": "checkout bug", "model": "acme-large"}, 2)),
        f"{_SESSIONS}/{_RELEASE}/{LOG_NAME}": DemoFile(release),
        f"{_SESSIONS}/{_RELEASE}/{META_NAME}": DemoFile(encode({"title": "发布说明"}, 2)),
        f"{_SESSIONS}/{_REFUNDS}/{LOG_NAME}": DemoFile(asked),
        f"{_SESSIONS}/{_REFUNDS}/{_CONFLICT_COPY}": DemoFile(asked + lost),
    }


def _turn(number: int, question: str, answer: str) -> bytes:
    call = f"c{number}"
    return _lines(
        [
            {"type": "turn_start", "id": f"turn-{number}"},
            {"type": "user_message", "text": question},
            {"type": "tool_call", "id": call, "name": "read_file", "args": {"path": "cart.py"}},
            {"type": "tool_result", "id": call, "value": {"content": "total = int(price * 100)"}, "error": None},
            {"type": "assistant_message", "text": answer},
            {"type": "turn_end", "id": f"turn-{number}", "outcome": "completed"},
        ]
    )


def _step(session: str, turn: int, days_ago: int) -> dict[str, Any]:
    prompt, cached, completion = 40_000 * (days_ago + 1), 30_000, 2_000
    micros = {"in": (prompt - cached) * 2, "out": completion * 8, "cache": cached // 5}
    return {
        "v": 1,
        "ts": int(time.time()) - days_ago * _DAY,
        "kind": "ok",
        "session": session,
        "turn": turn,
        "turn_id": f"turn-{turn}",
        "step": 1,
        "attempt": 0,
        "provider": "acme",
        "model": "acme-large",
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt + completion,
            "cache_read": cached,
            "reasoning_tokens": 0,
        },
        "billed_unknown": False,
        "price": {"version": "demo", "currency": "USD", "unit": "per_mtok", "in": 2, "out": 8, "cache_read": 0.2},
        "cost": {part: amount / 1e6 for part, amount in (micros | {"total": sum(micros.values())}).items()},
        "priced_by": "table",
    }
