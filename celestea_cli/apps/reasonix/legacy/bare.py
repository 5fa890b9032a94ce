"""Read a bare transcript: one message after another."""

from pathlib import Path

from msgspec.structs import replace

from celestea_cli.apps.reasonix import gojson
from celestea_cli.apps.reasonix.conversation import Conversation, Damage, Flaw
from celestea_cli.apps.reasonix.message import Message
from celestea_cli.apps.reasonix.textlog import read_values


def read_bare(path: Path) -> Conversation:
    """The messages as stored. Raises OSError."""
    result = Conversation()
    for value in read_values(path, ("role",)):
        flaw = value if isinstance(value, Flaw) else None
        if not isinstance(value, Flaw):
            try:
                result.messages.append(gojson.decode(value.data, Message))
            except gojson.GoError as error:
                flaw = value.flaw(Damage.PAYLOAD, f"not a message: {error}")
        if flaw:
            result.flaws.append(replace(flaw, position=len(result.messages)))
    return result
