"""Values as Celestea turns them into text."""

import json
import math
from decimal import Decimal
from typing import Any

from celestea_cli.formats.jsontext import SURROGATE
from celestea_cli.formats.limits import MAX_EXACT_INTEGER


def sorted_form(value: Any) -> str:
    """Return compact JSON, with keys in the order of their UTF-16 units and numbers as JavaScript prints them."""
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be", "surrogatepass"))
        return "{" + ",".join(f"{sorted_form(key)}:{sorted_form(value[key])}" for key in keys) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(sorted_form, value)) + "]"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number(value)
    return SURROGATE.sub(lambda half: f"\\u{ord(half[0]):04x}", json.dumps(value, ensure_ascii=False))


def shown_value(result: dict[str, Any]) -> Any:
    """Return what is shown of a tool result: its value, shortened as its `surface` says."""
    value, surface = result.get("value"), result.get("surface")
    if not surface:
        return value
    text = value if isinstance(value, str) else sorted_form(value)
    said = {key: part if isinstance(part, str) else sorted_form(part) for key, part in surface.items()}
    if surface["kind"] == "truncation":
        return f"{text}\n{said['note']}" if text else surface["note"]
    head, tail = _ends(text, surface["head_bytes"] or 0, surface["tail_bytes"] or 0)
    notice = (
        f"[omitted] {said['omitted_bytes']} of {said['total_bytes']} bytes kept out of the "
        f"model context by the tool-result budget; full text: {said['locator']} ({said['retrieval_hint']})"
    )
    return f"{head}\n...\n{tail}\n{notice}" if tail else f"{head}\n{notice}"


def image_as_read(attachment: dict[str, Any]) -> dict[str, Any]:
    """Return the attachment without a malformed `original`, which the app drops."""
    match attachment.get("original"):
        case {"width": width, "height": height, "bytes": size, "media_type": str()}:
            if all(type(number) in (int, float) for number in (width, height, size)):
                return attachment
    return {key: value for key, value in attachment.items() if key != "original"}


def _ends(text: str, head_bytes: float, tail_bytes: float) -> tuple[str, str]:
    data = SURROGATE.sub("\ufffd", text).encode()
    if len(data) <= head_bytes + tail_bytes:
        return text, ""
    head_size, tail_size = (int(min(max(size, 0), len(data))) for size in (head_bytes, tail_bytes))
    # Ignoring errors drops the character that the cut goes through.
    head, tail = (len(end.decode(errors="ignore")) for end in (data[:head_size], data[len(data) - tail_size :]))
    return text[:head], text[len(text) - tail :]


def _number(number: float) -> str:
    if abs(number) <= MAX_EXACT_INTEGER and number == int(number):
        return str(int(number))
    double = float(Decimal(number))
    if not math.isfinite(double):
        return "null"
    digits = Decimal(repr(double)).normalize()
    return f"{digits:f}" if 1e-6 <= abs(double) < 1e21 else f"{digits:e}".replace("+", "")
