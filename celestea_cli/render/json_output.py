"""The one JSON document of `--json`."""

import math
import os
import re
from datetime import datetime
from json import JSONEncoder
from typing import Any

from msgspec import Struct, json, structs

from celestea_cli.render.masking import mask

# Legal in JSON as they are, but a terminal would act on them.
_ACTIVE = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def print_json(document: Any) -> None:
    print(json_text(document))


def json_text(document: Any, *, masked: bool = True) -> str:
    try:
        text = json.format(json.encode(_plain(document, masked)), indent=2).decode()
    except UnicodeEncodeError:  # A lone surrogate, which only the slower encoder can pass on.
        text = JSONEncoder(ensure_ascii=False, indent=2).encode(_plain(document, masked))
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _plain(value: Any, masked: bool) -> Any:
    if isinstance(value, str | os.PathLike):
        return mask(str(value)) if masked else str(value)
    if isinstance(value, dict):
        return {_plain(key, masked): _plain(member, masked) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, masked) for item in value]
    if isinstance(value, Struct):
        return _plain(structs.asdict(value), masked)
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds").replace("+00:00", "Z")
    return None if isinstance(value, float) and not math.isfinite(value) else value
