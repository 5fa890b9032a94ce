"""A conversation as the JSON of `sessions show`."""

from collections.abc import Iterable, Iterator

from celestea_cli.model.sessions import Item, Message
from celestea_cli.model.skipped import Skipped
from celestea_cli.render.json_output import json_text
from celestea_cli.render.session_list import session_fields
from celestea_cli.sessions.catalog import Found


def json_chunks(found: Found, items: Iterable[Item]) -> Iterator[str]:
    """One document, a message at a time, since a history may be larger than the memory."""
    skipped, unseen = [], []
    head = json_text({"session": session_fields(found.session), "cost": found.cost()})
    yield head.removesuffix("\n}") + ',\n  "messages": ['
    index = 0
    for item in items:
        if isinstance(item, Skipped):
            skipped.append(item)
        elif isinstance(item, Message):
            yield "," * bool(index) + f"\n{json_text(item.fields)}".replace("\n", "\n    ")
            if item.unseen:
                unseen.append({"message_index": index, "reason": item.unseen})
            index += 1
    yield "\n  ]," + json_text({"skipped": skipped, "unseen": unseen}).removeprefix("{") + "\n"
