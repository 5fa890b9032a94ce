"""Write a Reasonix home that holds only usage files, with their totals in truth.json."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

ROWS = 1_000_000
"""Rows of calls. The marks of turns come on top."""

_DAYS = 250
_PRICES = {"acme/chat": (20, 1000, 2000), "acme/reasoner": (140, 4000, 16000), "local/free": None}
"""Billionths for a cached, a fresh and an output token."""


def write_home(folder: Path) -> None:
    chance, truth = random.Random(1), [ROWS, 0, 0, 0]
    (folder / "stats").mkdir()
    for day in range(_DAYS):
        moment, rows = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(day), list[dict[str, Any]]()
        for _ in range(ROWS // _DAYS // 8):
            (model,) = chance.choices(list(_PRICES), (6, 3, 1))
            for _ in range(8):
                moment += timedelta(seconds=chance.uniform(1, 30))
                row, cost = _call(chance, f"{moment:%Y-%m-%dT%H:%M:%S.%f}123Z", model)
                rows.append(row)
                truth[1:] = truth[1] + (cost is None), truth[2] + row["total"], truth[3] + (cost or 0)
            rows.append({"ts": rows[-1]["ts"], "source": "cli", "turn": True})
        (folder / "stats" / f"{moment:%Y-%m-%d}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(rows))
    (folder / "truth.json").write_text(json.dumps(truth))


def _call(chance: random.Random, ts: str, model: str) -> tuple[dict[str, Any], int | None]:
    hit, miss, output = chance.randrange(1, 60_000), chance.randrange(1, 9000), chance.randrange(1, 3000)
    row: dict[str, Any] = {"ts": ts, "model": model, "source": "cli", "prompt": hit + miss, "completion": output}
    row |= {"cache_hit": hit, "cache_miss": miss, "total": hit + miss + output, "requests": 1}
    row |= {"usage_source": "executor"}
    if (price := _PRICES[model]) is None:
        row |= {"cost_complete": False, "display_complete": False, "display_status": "unavailable"}
        return row | {"cost_estimated": True, "incomplete_reason": "no_price"}, None
    cost = hit * price[0] + miss * price[1] + output * price[2]
    amount = f"{cost / 1e9:.9f}".rstrip("0")
    row |= {"cost_amount": amount, "cost_currency": "CNY", "selected_amount": amount, "selected_currency": "CNY"}
    row |= {"cost_complete": True, "display_complete": True, "display_status": "matched"}
    row |= {"aggregate_mode": "single_currency", "cost_estimated": True, "pricing_fingerprint": f"{price[1]:016x}"}
    return row | {"billing_mode": "payg", "valuation_cny": amount, "selected_cost": cost / 1e9}, cost
