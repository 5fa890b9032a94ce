"""An export as JSON: each message in its app's own shape."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from msgspec import structs

from celestea_cli.model.sessions import Marker, Message
from celestea_cli.render.export.source import Transcript
from celestea_cli.render.json_output import json_text


def render(transcripts: Iterable[Transcript], *, masked: bool) -> Iterator[str]:
    yield '{\n  "sessions": ['
    for number, transcript in enumerate(transcripts):
        yield ",\n    {" if number else "\n    {"
        yield from _members(transcript, masked)
        yield "\n    }"
    yield "\n  ]\n}\n"


def _members(transcript: Transcript, masked: bool) -> Iterator[str]:
    nested = partial(_nested, masked=masked)
    yield f'\n      "session": {nested(transcript.session, 6)},\n      "cost": {nested(transcript.cost, 6)},'
    yield '\n      "messages": ['
    count = 0
    unseen, markers, skipped = [], [], []
    for item in transcript.items:
        if isinstance(item, Message):
            yield f"{',' if count else ''}\n        {nested(item.fields, 8)}"
            if item.unseen:
                unseen.append({"message_index": count, "reason": item.unseen})
            count += 1
        elif isinstance(item, Marker):
            markers.append({"before_message": count, **structs.asdict(item)})
        else:
            skipped.append({"before_message": count, **structs.asdict(item)})
    yield "\n      ]"
    for name, notes in {"unseen": unseen, "markers": markers, "skipped": skipped}.items():
        yield f',\n      "{name}": {nested(notes, 6)}'


def _nested(value: Any, indent: int, *, masked: bool) -> str:
    return json_text(value, masked=masked).replace("\n", "\n" + " " * indent)
