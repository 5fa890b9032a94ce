"""The usage ledger's rows for a generated turn. Money is counted in whole millionths, so totals are exact."""

from collections import Counter
from random import Random
from typing import Any

Record = dict[str, Any]

TARIFF = {"version": "2026-10-01", "currency": "CNY", "unit": "per_mtok"}
PRICES = {"swift-chat": {"in": 2, "out": 5, "cache_read": 1}, "deep-think": {"in": 4, "out": 16, "cache_read": 1}}
MODEL_WEIGHTS = {"swift-chat": 3, "deep-think": 3, "self-hosted": 1}

# Keys are written in the app's order, since a decoder's speed depends on it.
_FIRST_KEYS = ("v", "ts", "kind", "session", "turn", "turn_id")
STEP_KEYS = (
    *_FIRST_KEYS,
    *("step", "attempt", "provider", "model", "base_url_host", "usage", "billed_unknown", "error_kind"),
    *("http_status", "retryable", "price", "cost", "priced_by", "fallback_from"),
)
TOTAL_KEYS = (
    *_FIRST_KEYS,
    *("steps", "attempts", "usage", "cost", "cost_complete", "priced_by", "unpriced_models"),
    *("billed_unknown_steps", "outcome"),
)


def bill_turn(random: Random, turn: Record, steps: int, totals: Counter[str]) -> list[Record]:
    """A row per step and the turn's total. `turn` holds the fields that they share."""
    (model,) = random.choices(list(MODEL_WEIGHTS), list(MODEL_WEIGHTS.values()))
    price = PRICES.get(model)
    shared = {"v": 1, **turn, "priced_by": "table" if price else "unpriced"}
    call = {
        **shared,
        **dict.fromkeys(("error_kind", "http_status", "retryable", "fallback_from")),
        "kind": "ok",
        "attempt": 0,
        "provider": "example",
        "base_url_host": "models.example.org",
        "model": model,
        "price": TARIFF | price if price else None,
        "billed_unknown": False,
    }
    usages = [_usage(random) for _ in range(steps)]
    rows = [call | {"step": n, "usage": usage, "cost": _cost(usage, price)} for n, usage in enumerate(usages, 1)]
    summed = {counter: sum(usage[counter] for usage in usages) for counter in usages[0]}
    totals.update(summed, steps=steps, unpriced_steps=0 if price else steps)
    totals["cost_micros"] += _micros(summed, price)["total"] if price else 0
    total = {
        **shared,
        "kind": "turn_total",
        "outcome": "completed",
        "steps": steps,
        "attempts": steps,
        "billed_unknown_steps": 0,
        "usage": summed,
        "cost": _cost(summed, price),
        "cost_complete": price is not None,
        "unpriced_models": [] if price else [model],
    }
    return [*(_in_order(row, STEP_KEYS) for row in rows), _in_order(total, TOTAL_KEYS)]


def _in_order(row: Record, keys: tuple[str, ...]) -> Record:
    return {key: row[key] for key in keys}


def _usage(random: Random) -> dict[str, int]:
    fresh, cached, written = random.randint(300, 45_000), random.randint(0, 45_000), random.randint(5, 3000)
    return {
        "prompt_tokens": fresh + cached,
        "completion_tokens": written,
        "total_tokens": fresh + cached + written,
        "cache_read": cached,
        "reasoning_tokens": 0,
    }


def _micros(usage: dict[str, int], price: dict[str, int]) -> dict[str, int]:
    fresh = (usage["prompt_tokens"] - usage["cache_read"]) * price["in"]
    cached = usage["cache_read"] * price["cache_read"]
    written = usage["completion_tokens"] * price["out"]
    return {"in": fresh, "out": written, "cache": cached, "total": fresh + cached + written}


def _cost(usage: dict[str, int], price: dict[str, int] | None) -> dict[str, float] | None:
    return {part: micros / 1_000_000 for part, micros in _micros(usage, price).items()} if price else None
