"""JSON as Go reads and writes it, which every digest is computed over.

A Struct stands for a Go struct. A field with a default is left out when empty; one without is always written, and
reads as Go's zero value when absent. A `Raw` field keeps its own spelling.
"""

import codecs
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct, inspect

from celestea_cli.formats.jsontext import lone_surrogates

T = TypeVar("T")

NO_RAW = Raw()

_ESCAPED = [(char.encode(), f"\\u{ord(char):04x}".encode()) for char in "<>&\u2028\u2029"]
_ZEROS = {inspect.StrType: b'""', inspect.BytesType: b'""', inspect.IntType: b"0", inspect.BoolType: b"false"}
_ENCODER = msgspec.json.Encoder(order="deterministic")
_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = cache(msgspec.json.Decoder)
_shape_of: Callable[[Any], inspect.Type] = cache(inspect.type_info)

codecs.register_error("go-replace", lambda error: ("\ufffd", getattr(error, "start", 0) + 1))


class GoStruct(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    pass


class GoError(ValueError):
    """The error for a text that Go would refuse. The message never quotes it."""


def encode(value: Any) -> bytes:
    text = msgspec.json.format(_ENCODER.encode(value), indent=-1)
    for char, escape in _ESCAPED:
        text = text.replace(char, escape)
    return text


def decode(data: bytes, kind: type[T], unknown: list[str] | None = None) -> T:
    """Decode JSON as Go would. Keys that `kind` lacks are dropped, and named in `unknown`."""
    decoder: msgspec.json.Decoder[T] = _decoder(kind)  # It is fast, and takes only what Go itself would write.
    try:
        return decoder.decode(data)
    except (ValueError, RecursionError):
        pass
    try:
        text = _normal(Raw(readable(data)), _shape_of(kind), [] if unknown is None else unknown)
        return decoder.decode(text)
    except RecursionError:
        raise GoError("nested too deeply") from None
    except ValueError as error:
        reason = str(error)
        raise GoError(
            reason[0].lower() + reason[1:] if isinstance(error, msgspec.ValidationError) else "not JSON"
        ) from None


def readable(data: bytes) -> bytes:
    """Replace each byte of invalid UTF-8, and each lone surrogate, by U+FFFD, as Go reads them."""
    text = bytearray(data.decode(errors="go-replace").encode())
    for start, end in lone_surrogates(bytes(text)):
        text[start:end] = b"\\ufffd"
    return bytes(text)


def _normal(value: Raw | None, shape: inspect.Type, unknown: list[str]) -> bytes:
    """Return the text that Go would write after reading `value`, as far as names, nulls and absences go."""
    if isinstance(shape, inspect.RawType | inspect.AnyType):
        return bytes(value or b"null")
    if value is None or (len(value) < 32 and bytes(value).strip() == b"null"):
        is_struct = isinstance(shape, inspect.StructType)
        return _normal(Raw(b"{}"), shape, unknown) if is_struct else _ZEROS.get(type(shape), b"null")
    if isinstance(shape, inspect.UnionType):
        shape = next(member for member in shape.types if not isinstance(member, inspect.NoneType))
    if isinstance(shape, inspect.VarTupleType | inspect.ListType):
        items = msgspec.json.decode(value, type=list[Raw])
        return b"[" + b",".join(_normal(item, shape.item_type, unknown) for item in items) + b"]"
    return _normal_struct(value, shape, unknown) if isinstance(shape, inspect.StructType) else bytes(value)


def _normal_struct(value: Raw, shape: inspect.StructType, unknown: list[str]) -> bytes:
    fields = {field.encode_name.lower(): field for field in shape.fields}
    given = {}
    for key, member in msgspec.json.decode(value, type=dict[str, Raw]).items():
        field = fields.get(key.lower())
        if field is None:
            if shape.forbid_unknown_fields:
                unknown.append(key)
        elif member != Raw(b"null") or isinstance(field.type, inspect.RawType):
            given[field.encode_name] = member
    members = (
        f'"{field.encode_name}":'.encode() + _normal(given.get(field.encode_name), field.type, unknown)
        for field in shape.fields
        if field.required or field.encode_name in given
    )
    return b"{" + b",".join(members) + b"}"
