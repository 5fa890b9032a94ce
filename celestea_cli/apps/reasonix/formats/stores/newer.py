"""Keep the JSON of messages to which a newer app has added keys, since its digests count those keys."""

from msgspec import Raw, Struct

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.message import Message


class _Carried(Struct):
    message: Raw = gojson.NO_RAW
    messages: tuple[Raw, ...] = ()


def note_stored(payload: bytes, as_stored: dict[str, bytes]) -> None:
    """`payload` is of an event that puts messages in the history, and has been decoded before."""
    carried = gojson.decode(payload, _Carried)
    for text in map(bytes, [carried.message] if carried.message else carried.messages):
        unknown: list[str] = []
        name = gojson.decode(text, Message, unknown).id
        if name and unknown:
            as_stored[name] = gojson.readable(text)
        else:
            as_stored.pop(name, None)
