"""Find the messages that share an id, which no conversion accepts."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.common.words import quoted

REPEATED_ID_REASON = "an earlier message also has the id"


def repeats(messages: Sequence[Message]) -> Iterator[int]:
    """Yield the position of each message whose id is taken. A receipt is folded into its turn, and needs no id."""
    seen = set[str]()
    for position, message in enumerate(messages):
        if not (message.local_only and message.decision_receipt):
            if message.id and message.id in seen:
                yield position
            seen.add(message.id)


def repeat_flaws(path: Path, messages: Sequence[Message], places: Sequence[tuple[int, int]]) -> Iterator[Flaw]:
    """Yield a flaw for each repeated id. `places` has the offset and the line of each message."""
    for position in repeats(messages):
        reason = f"{REPEATED_ID_REASON} {quoted(messages[position].id)}"
        yield Flaw(Damage.SEQUENCE, path, reason, *places[position], position=position)
