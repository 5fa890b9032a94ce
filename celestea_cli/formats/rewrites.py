"""Write a changed JSON value in the spelling of the old text, so that only what differs gets new bytes."""

import codecs
import io
import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from celestea_cli.formats.encoding import Encoding, converts_without_loss, encoding_of
from celestea_cli.formats.json_edits import Span, Spans, encode
from celestea_cli.formats.jsontext import cleaned
from celestea_cli.model.errors import InputError

_DOUBLES = json.JSONDecoder(parse_int=float)
_COMMA = re.compile(rb"\s*,\s*")


def rewritten(data: bytes, old: Any, new: Any, *, lossy: bool = False) -> bytes:
    """Return `data`, which holds the value `old`, changed to hold `new`.

    With `lossy`, `new` has been through a tool such as jq, which rounds big numbers and replaces broken characters.
    A value that differs only in such a way counts as unchanged.
    """
    if is_same(old, new, lossy=lossy):
        return data
    whole = Span(len(data) - len(data.lstrip()), len(data.rstrip()))
    try:
        return data[: whole.start] + _Rewrite(data, lossy).text(whole, old, new, b"") + data[whole.end :]
    except TypeError as error:
        raise InputError(f"a value cannot be written as JSON: {error}") from None


def in_place_of(original: bytes, text: bytes) -> bytes:
    """Return the bytes of a file whose text is replaced. A BOM stays, and UTF-16 or UTF-32 becomes UTF-8."""
    encoding = encoding_of(original)
    if encoding.is_wide and not converts_without_loss(io.BytesIO(original)):
        raise InputError(f"a file in damaged {encoding.family} cannot be rewritten without loss")
    return codecs.BOM_UTF8 + text if encoding is Encoding.UTF8_BOM else text


def is_same(old: Any, new: Any, *, lossy: bool) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(is_same(old[key], new[key], lossy=lossy) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(is_same(*pair, lossy=lossy) for pair in zip(old, new, strict=True))
    if lossy and type(old) in (int, float) and type(new) in (int, float):
        double = float(cleaned(old))
        return new in (old, double, Decimal(repr(double)))
    return type(old) is type(new) and (old == new or (lossy and cleaned(old) == new))


def origins(old: Sequence[Any], new: Sequence[Any]) -> Iterator[int | None]:
    """Yield, for each new item, the index of the old one that it is or replaces."""
    # Numbers are compared as doubles, so that an item is still recognised after they were rounded.
    prints = [
        [repr(_DOUBLES.decode(json.dumps(cleaned(item), sort_keys=True))) for item in items] for items in (old, new)
    ]
    for _, start, end, new_start, new_end in SequenceMatcher(None, prints[0], prints[1]).get_opcodes():
        pairs = zip_longest(range(start, end), range(new_start, new_end))
        yield from (index for index, new_index in pairs if new_index is not None)


class _Rewrite:
    def __init__(self, data: bytes, lossy: bool) -> None:
        self._data, self._lossy, self._spans = data, lossy, Spans(data)

    def text(self, span: Span, old: Any, new: Any, margin: bytes) -> bytes:
        """Spell `new` in place of a span. `margin` is the white space before the span's member."""
        if is_same(old, new, lossy=self._lossy):
            return self._data[span.start : span.end]
        are_alike_containers = type(old) is type(new) and isinstance(old, dict | list)
        if not (are_alike_containers and old and new):
            return _fresh(new, margin)
        entries = list(self._spans.entries(span))
        ends = [span.start + 1, *(member.end for _, member in entries)]
        leads = [self._data[end : member.start] for end, (_, member) in zip(ends, entries, strict=False)]
        indent = leads[0][: len(leads[0]) - len(leads[0].lstrip())]
        comma = found[0] if len(leads) > 1 and (found := _COMMA.match(leads[1])) else b"," + indent
        leads[0] = comma + leads[0].lstrip()
        members = []
        if isinstance(new, list):
            for index, item in zip(origins(old, new), new, strict=True):
                if index is None:
                    members.append(comma + _fresh(item, indent))
                else:
                    members.append(leads[index] + self.text(entries[index][1], old[index], item, indent))
        else:
            counting = dict(entries)  # Of repeated keys the last one counts, and the others stay as they are.
            for lead, (key, member) in zip(leads, entries, strict=True):
                if key in new:
                    value = new[key] if counting[key] is member else old[key]
                    members.append(lead + self.text(member, old[key], value, indent))
            colon = leads[0][leads[0].rindex(b'"') + 1 :]
            members += [comma + encode(str(key)) + colon + _fresh(new[key], indent) for key in new if key not in old]
        inside = _COMMA.sub(b"", b"".join(members), count=1)
        return self._data[span.start : span.start + 1] + indent + inside + self._data[ends[-1] : span.end]


def _fresh(value: Any, margin: bytes) -> bytes:
    """Encode a new value: on several lines if its neighbours have a line each."""
    return encode(value, indent=2).replace(b"\n", margin) if b"\n" in margin else encode(value)
