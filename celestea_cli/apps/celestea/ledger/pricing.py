"""Read pricing.json as the app does, to estimate what unpriced calls would cost today."""

from pathlib import Path
from typing import Any

from celestea_cli.apps.celestea.ledger.rows import Price
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.loose import objects_by_key, text_in
from celestea_cli.model.errors import InputError


def read_prices(path: Path) -> dict[str, Price]:
    """Return the price of each model that has a usable one."""
    document = read_document(path)
    table = document.fields
    if not isinstance(table.get("models"), dict):
        raise InputError(f"{path} is not a table of prices: {document.fault or 'it has no object named models'}")
    prices = {}
    for model, rates in objects_by_key(table["models"]).items():
        read, written, cached = (_rate(rates.get(name)) for name in ("in", "out", "cache_read"))
        if read is not None and written is not None:
            prices[model] = Price(None, text_in(table, "currency"), read, written, cached or 0.0)
    return prices


def _rate(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < 1e15 else None
