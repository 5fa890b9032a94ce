"""Read pricing.json as the app does, to estimate what unpriced calls would cost today."""

from pathlib import Path
from typing import Any

from celestea_cli.apps.celestea.ledger.rows import Price
from celestea_cli.formats import jsontext
from celestea_cli.formats.encoding import open_text
from celestea_cli.formats.limits import LimitError
from celestea_cli.formats.loose import objects_by_key, text_in
from celestea_cli.model.errors import InputError


def read_prices(path: Path) -> dict[str, Price]:
    """Return the price of each model that has a usable one."""
    try:
        with open_text(path) as text:
            table = jsontext.parse(text.stream.read())
    except (jsontext.JsonError, LimitError) as error:
        raise InputError(f"{path} is not a table of prices: {error}") from None
    if not isinstance(table, dict) or not isinstance(table.get("models"), dict):
        raise InputError(f"{path} is not a table of prices: it has no object named models")
    prices = {}
    for model, rates in objects_by_key(table["models"]).items():
        read, written, cached = (_rate(rates.get(name)) for name in ("in", "out", "cache_read"))
        if read is not None and written is not None:
            prices[model] = Price(None, text_in(table, "currency"), read, written, cached or 0.0)
    return prices


def _rate(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < 1e15 else None
