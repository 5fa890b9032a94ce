"""The one JSON document of `--json`."""

import io
import math
import os
import re
import sys
from collections.abc import Iterator
from datetime import datetime
from json import JSONEncoder
from pathlib import Path
from typing import Any

from msgspec import Struct, json, structs

from celestea_cli.formats.masker import Masker
from celestea_cli.render.text import aimed, known_secrets

# Legal in JSON as they are, but a terminal would act on them.
_ACTIVE = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SLICE = 1 << 20
_BATCH = 1000


def print_json(document: Any) -> None:
    sys.stdout.writelines(_slices(document, masked=True))
    sys.stdout.write("\n")


def json_text(document: Any, *, masked: bool = True) -> str:
    return "".join(_slices(document, masked))


def _slices(document: Any, masked: bool) -> Iterator[str]:
    """Yield a document's JSON in slices. As one string, a long one would take several times its size in memory."""
    masker = known_secrets().masker if masked else None
    members = document.items() if isinstance(document, dict) else ()
    long_lists = {key for key, member in members if isinstance(member, list) and len(member) > _BATCH}
    if not long_lists:
        yield from _encoded(_plain(document, masker))
        return
    about = _subject(document, None)
    for index, (key, member) in enumerate(members):
        yield "," if index else "{"
        if key in long_lists:
            yield f"\n  {json_text(key, masked=masked)}: ["
            for start in range(0, len(member), _BATCH):
                items = _inside(_plain(member[start : start + _BATCH], masker, about=about))
                yield ("," if start else "") + items.replace("\n", "\n  ")
            yield "\n  ]"
        else:
            yield _inside(_plain({key: member}, masker, about=about))
    yield "\n}"


def _inside(container: Any) -> str:
    """Return the JSON of an array or an object that is not empty, without its brackets and last line break."""
    return "".join(_encoded(container))[1:-2]


def _encoded(value: Any) -> Iterator[str]:
    text: io.TextIOBase
    try:
        text = io.TextIOWrapper(io.BytesIO(json.format(json.encode(value), indent=2)), "utf-8")
    except UnicodeEncodeError:  # A lone surrogate, which only the slower encoder can pass on.
        text = io.StringIO(JSONEncoder(ensure_ascii=False, indent=2).encode(value))
    while part := text.read(_SLICE):
        yield _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", part)


def _subject(fields: dict[Any, Any], outer: Path | None) -> Path | None:
    """Return the path that the advice in an object is about."""
    place = fields.get("home") or fields.get("path")
    return place if isinstance(place, Path) else outer


def _plain(value: Any, masker: Masker | None, name: str = "", about: Path | None = None) -> Any:
    if isinstance(value, str | os.PathLike):
        return masker.mask_member(name, aimed(value, about)) if masker else aimed(value, about)
    if isinstance(value, dict):
        about = _subject(value, about)
        return {_plain(key, masker): _plain(member, masker, str(key), about) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, masker, about=about) for item in value]
    if isinstance(value, Struct):
        return _plain(structs.asdict(value), masker, about=about)
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds").replace("+00:00", "Z")
    return None if isinstance(value, float) and not math.isfinite(value) else value
