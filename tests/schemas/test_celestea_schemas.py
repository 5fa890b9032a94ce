"""Healthy Celestea data of any version passes; a fault is as severe as its effect on the app."""

import pytest

OK, NOTE, WARNING, ERROR = None, "note", "warning", "error"

OWN = {"version": 1, "session": "app/main"}
PROVIDER = {"id": "p", "base_url": "https://h/v1", "request_format": "responses"}
IMAGE = {"attachment_id": "a" * 64, "media_type": "image/png", "width": 1, "height": 1}
ORIGINAL = {"width": 9, "height": 9, "bytes": 90, "media_type": "image/gif"}
OMITTED = {"kind": "omitted", "locator": "spills/c-1.txt", "retrieval_hint": "read it"}
SIZES = {"omitted_bytes": 7, "total_bytes": 9, "head_bytes": 1, "tail_bytes": 1}
SAID = {"type": "user_message", "text": "hi"}
RESULT = {"type": "tool_result", "id": "c"}
END = {"type": "turn_end", "id": "t1"}
CONFIRM = {"type": "desktop_confirm", "id": "d", "method": "click", "app": "editor"}
FAILED = {"error": {"kind": "timeout", "message": "no reply"}}
USAGE = {"prompt_tokens": 0, "completion_tokens": 2, "total_tokens": 2}
USAGE |= {"cache_read": 0, "reasoning_tokens": 0}
ROW = {"v": 1, "ts": 1790000000, "session": "app/main", "turn_id": None, "usage": USAGE}
ROW |= {"cost": None, "priced_by": "unpriced"}
PRICELESS = ROW | {
    "kind": "ok",
    "turn": None,
    "step": 1,
    "attempt": 0,
    "billed_unknown": True,
}
STEP = PRICELESS | {"price": None}
TOTAL = ROW | {"kind": "turn_total", "turn": None, "steps": 1, "attempts": 1}
TOTAL |= {"cost_complete": False, "unpriced_models": ["m"], "billed_unknown_steps": 1}
GOAL = OWN | {"text": "ship", "created_at": 1, "updated_at": 2}
BLOCK = {
    "from_turn": 0,
    "to_turn": 2,
    "summary": "s",
    "created_turn": 3,
    "context_ratio": 0.8,
}
STAMP = "2026-09-06_17:54:53"


def provider(**fields):
    return {"providers": [PROVIDER | fields]}


def grant(cap, **scope):
    return OWN | {"grants": [{"id": "g-0123abcd", "cap": cap, "scope": scope, "uses_left": None}]}


def server(**fields):
    return {"servers": {"files": fields}}


def frame(event, payload, **envelope):
    return {
        "event": event,
        "data": {"turn": 0, "seq": 1, "payload": payload} | envelope,
    }


CASES = {
    "workspaces": [
        ({"workspaces": [{"path": "/a", "name": "old"}], "active_session": None}, OK),
        ({"workspaces": [{"name": "no path"}]}, WARNING),
        ({"active_session": 7}, WARNING),
        ({"workspaces": {"path": "/a"}}, ERROR),
    ],
    "providers": [
        ({}, OK),
        (provider(api_key=None, models=[{"id": "m", "reasoning_efforts": []}]), OK),
        (provider(api_key=7), WARNING),
        (provider(models=[{"name": "no id"}]), WARNING),
        (provider(models=[{"id": "m", "context_window": "128k"}]), WARNING),
        (provider(models=[{"id": "m", "input_modalities": "text"}]), WARNING),
        (provider(id=""), ERROR),
        (provider(request_format="grpc"), ERROR),
        ({"providers": [{"id": "p"}]}, ERROR),
        ({"providers": [None]}, ERROR),
        ([PROVIDER], ERROR),
    ],
    "prompts": [
        (
            {
                "sections": [{"id": "s", "template": "{{studio_site}}"}],
                "prompts": [{"id": "p"}],
            },
            OK,
        ),
        ({"sections": [{"id": "s"}]}, WARNING),
        ({"prompts": [{"id": "two words"}]}, WARNING),
        ({"prompts": [{"id": "p", "section_overrides": {"s": 1}}]}, WARNING),
        ({"sections": {"id": "s"}}, ERROR),
    ],
    "session-meta": [
        (
            {
                "title": "会话",
                "model": "org/m:1@a",
                "base_url": "http://h",
                "mode": "execution",
            },
            OK,
        ),
        ({"mode": "turbo"}, WARNING),
        ({"base_url": "h/v1"}, WARNING),
        ({"model": 4}, WARNING),
        ({"model": "two words"}, ERROR),
        ({"model": "m" * 129}, ERROR),
    ],
    "session-log": [
        ({"type": "turn_start", "id": "t1", "added_later": 1}, OK),
        ({"type": "compaction_start"}, OK),
        ({"type": "compaction_end"}, OK),
        (CONFIRM | {"reason": "sensitive_method", "title": None}, OK),
        ({"type": "desktop_confirm_answer", "id": "d", "outcome": "deny"}, OK),
        (
            {
                "type": "tool_call",
                "id": "c",
                "name": "n",
                "args": None,
                "parent_id": None,
            },
            OK,
        ),
        (END, OK),
        (END | {"outcome": FAILED}, OK),
        (SAID | {"origin": "goal", "attachments": None}, OK),
        (SAID | {"origin": None, "attachments": [IMAGE | {"original": ORIGINAL}]}, OK),
        (RESULT | {"surface": None}, OK),
        (RESULT | {"surface": OMITTED | SIZES}, OK),
        (RESULT | {"surface": {"kind": "truncation", "note": "cut"}}, OK),
        (RESULT | {"surface": OMITTED}, ERROR),
        (RESULT | {"surface": {"kind": "folded"}}, ERROR),
        (RESULT | {"error": {}}, ERROR),
        (END | {"outcome": "error"}, ERROR),
        (END | {"outcome": None}, ERROR),
        (END | {"outcome": {}}, ERROR),
        (SAID | {"origin": "cron"}, ERROR),
        (SAID | {"attachments": [IMAGE | {"name": None}]}, ERROR),
        (SAID | {"attachments": [IMAGE | {"width": 0}]}, ERROR),
        (CONFIRM, WARNING),
        ({"type": "tool_call", "id": "c", "name": "n"}, ERROR),
        ({"type": "hologram"}, ERROR),
        ([], ERROR),
    ],
    "checkpoint": [
        (OWN, OK),
        (
            OWN
            | {
                "open_turn": {"id": "turn-1", "started_at": 1790000000000},
                "repaired": [],
            },
            OK,
        ),
        (OWN | {"version": 2}, WARNING),
        (OWN | {"open_turn": {"id": 1, "started_at": 1}}, WARNING),
        (OWN | {"lanes": {"next_turn": [{"text": "no id"}]}}, WARNING),
    ],
    "grants": [
        (grant("network"), OK),
        (grant("read_roots", roots=["/a"]), OK),
        (grant("desktop", apps={"allow": {"exes": ["editor"]}}), OK),
        (grant("net_hosts", hosts=["h" * 201] * 33), OK),
        (OWN | {"grants": [{"cap": "network"}]}, OK),
        (OWN | {"grants": [{"cap": "network", "expires_at": "tomorrow"}]}, WARNING),
        (grant("tool_extra"), WARNING),
        (grant("teleport"), WARNING),
    ],
    "session-permission": [
        (OWN | {"preset": "mine"}, OK),
        (OWN | {"preset": ""}, WARNING),
    ],
    "session-tools": [
        (OWN | {"disabled": ["shell"]}, OK),
        (OWN | {"disabled": "shell"}, WARNING),
    ],
    "goal": [
        (
            GOAL
            | {
                "paused": True,
                "pending": {"id": "g", "kind": "pause", "text": "", "at": 2},
            },
            OK,
        ),
        (GOAL | {"text": ""}, WARNING),
    ],
    "compression": [
        ({"version": 1, "blocks": [BLOCK]}, OK),
        ({"version": 1, "blocks": [BLOCK | {"summary": " "}]}, WARNING),
        ({"version": 1, "blocks": [BLOCK | {"from_turn": 2}]}, OK),
        ({"version": 1, "blocks": [BLOCK | {"from_turn": 3}]}, WARNING),
        ({"version": 1, "blocks": [BLOCK | {"from_turn": -1}]}, WARNING),
    ],
    "memory-extraction": [
        ({"turn_id": "turn-1", "event_count": 4}, OK),
        ({"turn_id": 1}, WARNING),
    ],
    "usage-ledger": [
        (STEP | {"added_later": 1}, OK),
        (TOTAL | {"outcome": FAILED}, OK),
        (
            ROW | {"kind": "extraction", "price": None, "entries": 0, "status": "no-op"},
            OK,
        ),
        (STEP | {"error_kind": "quota"}, NOTE),
        (STEP | {"usage": USAGE | {"prompt_tokens": "9"}}, WARNING),
        (STEP | {"price": "free"}, WARNING),
        (STEP | {"kind": "refund"}, WARNING),
        (TOTAL, WARNING),
        (PRICELESS, ERROR),
    ],
    "pricing": [
        ({"models": {"m": {"in": 0, "out": 2.5}}}, OK),
        ({"models": {"m": {"in": -1, "out": 2}}}, WARNING),
        ({"models": {}, "unit": "per_ktok"}, WARNING),
        ({"models": []}, WARNING),
    ],
    "fallbacks": [
        ({"targets": [{"name": "b", "model": "m"}], "policy": {"maxAttempts": 3}}, OK),
        ({"targets": []}, WARNING),
        ({"version": 2, "targets": [{"name": "b", "model": "m"}]}, OK),
        ({"targets": [{"name": " ", "model": "m"}]}, WARNING),
    ],
    "mcp": [
        (server(command="serve", env={"TOKEN": "$TOKEN"}), OK),
        (server(transport="http", url="https://h/mcp"), OK),
        (server(command="serve", approval="always"), ERROR),
        (server(command="serve", tool_approval={"read": "never"}, reconnect={"max_attempts": 2}), OK),
        (server(command="serve", env={"A": "$$5 ${B}c"}), OK),
        (server(command="serve", env={"A": "${B:-c}"}), ERROR),
        (server(command="serve", tool_approval={"read": "always"}), ERROR),
        (server(command="serve", reconnect={"tries": 2}), ERROR),
        (server(command="serve", timeout_ms=0), ERROR),
        (server(command="serve", type="stdio"), ERROR),
        (server(command=" "), ERROR),
        ({"servers": {}, "mcpServers": {}}, ERROR),
        ({}, ERROR),
        (server(command="serve", url="https://h/mcp"), ERROR),
        (server(transport="http"), ERROR),
        ({"servers": {"Two Words": {"command": "serve"}}}, ERROR),
    ],
    "permissions": [
        (
            {
                "version": 1,
                "presets": [{"id": "mine", "network": False, "added_later": 1}],
            },
            OK,
        ),
        ({"version": 1, "presets": [{"id": "read-only"}]}, WARNING),
    ],
    "plugins": [
        ({"version": 1, "disabled": []}, OK),
        ({"version": 1, "disabled": [1]}, WARNING),
    ],
    "display-plugins": [
        ({"version": 1, "disabled": [], "config": {"p": {"theme": "dark"}}}, OK),
        ({"version": 1, "disabled": [], "config": {"p": {"size": 1}}}, WARNING),
    ],
    "recovery-audit": [
        ({"ts": 1, "event": "new", "session": None}, OK),
        ({"ts": 1}, WARNING),
    ],
    "grants-audit": [
        ({"ts": 1, "event": "new", "session": "a/b"}, OK),
        ({"ts": 1}, WARNING),
    ],
    "fallbacks-audit": [
        ({"ts": 1, "event": "retry", "from": None}, OK),
        ({"ts": 1}, WARNING),
    ],
    "memory-log": [
        ({"kind": "memory-log", "version": 1}, OK),
        ({"kind": "memory-log", "version": 2}, OK),
        (
            {
                "kind": "entry",
                "id": "m1",
                "text": "t",
                "tags": [],
                "at": "2026-09-06T00:00:00Z",
            },
            OK,
        ),
        ({"kind": "forget", "id": "m1", "at": "2026-09-06T00:00:00Z"}, OK),
        ({"kind": "entry", "id": "m1"}, WARNING),
    ],
    "worker-registry": [
        (("W1", STAMP, "STOPPED", "ws=app brief=two words stop=asked"), OK),
        (("W1", STAMP, "PAUSED", ""), WARNING),
        (("", STAMP, "DONE", ""), WARNING),
    ],
    "event-stream": [
        (frame("text", {"delta": "a"}, v=2, session=None), OK),
        (
            frame("status", {"phase": "lagged", "statusline": {}, "dropped": 3, "new": 1}),
            OK,
        ),
        (frame("status", {"phase": "dreaming", "statusline": {}}), WARNING),
        (frame("hologram", {}), WARNING),
        (frame("text", {"delta": 1}), ERROR),
        (frame("text", {"delta": "a"}, seq=-1), ERROR),
        (frame("text", {"delta": "a"}, undeclared=1), ERROR),
    ],
}


@pytest.mark.parametrize("name", CASES)
def test_severity_follows_what_the_app_does(name, worst_severities):
    documents = [document for document, _ in CASES[name]]

    found = worst_severities(f"celestea.{name}", documents)

    assert list(zip(documents, found, strict=True)) == CASES[name]
