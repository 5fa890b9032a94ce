"""Write a Reasonix home that holds only usage files, with their totals in truth.json.

The rows vary as a busy user's would, in their models, kinds, keys and lengths. Uniform ones would flatter any reader.
"""

import json
import random
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import msgspec

ROWS = 1_000_000
"""Rows of calls. The marks of turns come on top."""
VERSION = 2

_DAYS = 250
_PRICES = {
    "acme/chat-v4": (20, 1000, 2000),
    "acme/reasoner-v4": (140, 4000, 16000),
    "globex/large-4.6": (400, 2000, 8000),
    "local/free-3": None,
}
"""Billionths for a cached, a fresh and an output token. Sub-agents and compactions use the first model."""


def write_home(folder: Path) -> None:
    chance, truth, models = random.Random(1), [ROWS, 0, 0, 0], list(_PRICES)
    (folder / "stats").mkdir()
    for day in range(_DAYS):
        moment = datetime(2026, 1, 1, tzinfo=timezone(timedelta(hours=8))) + timedelta(day)
        rows, model = list[dict[str, Any]](), models[0]
        for _ in range(ROWS // _DAYS):
            moment += timedelta(seconds=chance.uniform(1, 30))
            ts = f"{moment:%Y-%m-%dT%H:%M:%S}.{chance.randrange(1, 10**9):09}".rstrip("0") + "+08:00"
            (kind,) = chance.choices(("executor", "subagent", "compaction"), (80, 18, 2))
            row, cost = _call(chance, ts, model if kind == "executor" else models[0], kind)
            rows.append(row)
            truth[1:] = truth[1] + (cost is None), truth[2] + row["total"], truth[3] + (cost or 0)
            if chance.random() < 1 / 8:
                rows.append({"ts": ts, "source": "cli", "turn": True})
                (model,) = chance.choices(models, (6, 3, 1, 1))
        (folder / "stats" / f"{moment:%Y-%m-%d}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(rows))
    (folder / "truth.json").write_text(json.dumps(truth))


def _call(chance: random.Random, ts: str, model: str, kind: str) -> tuple[dict[str, Any], int | None]:
    hit = int(chance.lognormvariate(10, 1.2)) if chance.random() < 0.9 else 0
    miss, output = 1 + int(chance.lognormvariate(6, 1.8)), 1 + int(chance.lognormvariate(5.5, 1.2))
    reasoning = chance.randrange(output) if chance.random() < 0.7 else 0
    row: dict[str, Any] = {"ts": ts, "model": model, "source": "cli", "prompt": hit + miss, "completion": output}
    row |= {"reasoning": reasoning, "cache_hit": hit, "cache_miss": miss, "total": hit + miss + output, "requests": 1}
    row = {name: value for name, value in row.items() if value} | {"usage_source": kind}
    if (price := _PRICES[model]) is None:
        row |= {"cost_complete": False, "display_complete": False, "display_status": "unavailable"}
        return row | {"cost_estimated": True, "incomplete_reason": "no_price"}, None
    cost = hit * price[0] + miss * price[1] + output * price[2]
    amount = f"{cost / 1e9:.9f}".rstrip("0").rstrip(".")
    row |= {"cost_amount": amount, "cost_currency": "CNY", "selected_amount": amount, "selected_currency": "CNY"}
    row |= {"cost_complete": True, "display_complete": True, "display_status": "matched"}
    row |= {"aggregate_mode": "single_currency", "cost_estimated": True, "pricing_fingerprint": f"{sum(price):016x}"}
    return row | {"billing_mode": "payg", "valuation_cny": amount, "selected_cost": cost / 1e9}, cost
