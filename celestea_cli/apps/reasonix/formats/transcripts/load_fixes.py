"""Mend a transcript's messages as the app does on loading them, which their digest and ids depend on."""

import hashlib
import os
import re
from collections.abc import Iterator
from itertools import islice, takewhile

from msgspec.structs import replace

from celestea_cli.apps.reasonix.formats.digests import identity
from celestea_cli.apps.reasonix.formats.message import Call, Message
from celestea_cli.apps.reasonix.formats.textlog import is_json
from celestea_cli.apps.reasonix.formats.transcripts.typed_text import unwrapped

# The app's own words, to the byte, since they go into its digests.
NO_RESULT = "[no result: the previous turn was interrupted before this tool call completed]"
_BASE32 = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+(?P<open>\\?\Z)?"?|[{}\[\]]', re.DOTALL)


def as_loaded(messages: list[Message], stem: str) -> list[Message]:
    mended = _with_results(_with_receipts_folded(messages))
    return _with_ids([_with_typed_text(message) if message.role == "user" else message for message in mended], stem)


def _with_ids(messages: list[Message], stem: str) -> list[Message]:
    """Give each message that has no id one, derived from its file's name and all that came before."""
    if all(message.id for message in messages):
        return messages
    running, named = hashlib.sha256(), []
    for index, message in enumerate(messages):
        running.update(identity(message) + b"\n")
        seed = b"\0".join((b"reasonix-legacy-entry-v1", os.fsencode(stem), b"%d" % index, running.digest()))
        number = int.from_bytes(hashlib.sha256(seed).digest()[:16])
        derived = "".join(_BASE32[number >> shift & 31] for shift in range(125, -1, -5))
        named.append(message if message.id else replace(message, id=derived))
    return named


def _with_receipts_folded(messages: list[Message]) -> list[Message]:
    kept: list[Message] = []
    reply: int | None = None
    for message in messages:
        if message.local_only and message.decision_receipt and reply is not None:
            receipts = (*kept[reply].decision_receipts, message.decision_receipt)
            kept[reply] = replace(kept[reply], decision_receipts=receipts)
            continue
        if not message.local_only and message.role in ("assistant", "user"):
            reply = len(kept) if message.role == "assistant" else None
        kept.append(message)
    return kept


def _with_results(messages: list[Message]) -> Iterator[Message]:
    index = 0
    while index < len(messages):
        message = messages[index]
        index += 1
        if message.role != "assistant" or message.local_only or not message.tool_calls:
            yield message
            continue
        following = map(messages.__getitem__, range(index, len(messages)))
        results = list(takewhile(lambda it: it.role == "tool" and not it.local_only, following))
        index += len(results)
        answers = _answers(message.tool_calls, results)
        calls = tuple(map(_mended_call, message.tool_calls, answers))
        yield replace(message, tool_calls=calls)
        yield from results
        for call, answer in zip(calls, answers, strict=True):
            if answer is None:
                yield Message(role="tool", content=NO_RESULT, tool_call_id=call.id, name=call.name)


def _answers(calls: tuple[Call, ...], results: list[Message]) -> list[Message | None]:
    ids = [call.id for call in calls]
    if all(ids) and len(set(ids)) == len(ids):
        return list(map({result.tool_call_id: result for result in results}.get, ids))
    return list(islice([*results, *[None] * len(calls)], len(calls)))


def _mended_call(call: Call, answer: Message | None) -> Call:
    name = call.name or (answer.name if answer else "")
    is_sound = not call.arguments or _is_json(call.arguments)
    return replace(call, name=name, arguments=call.arguments if is_sound else _closed(call.arguments))


def _closed(text: str) -> str:
    """Complete the JSON of arguments that were cut off while they streamed."""
    closers: list[str] = []
    for token in _TOKEN.finditer(text):
        if token["open"] is not None:
            text = text[: token.start("open")] + '"'
        elif token[0] in "{[":
            closers.append("}" if token[0] == "{" else "]")
        elif token[0] in "}]" and closers:
            closers.pop()
    trimmed = text.rstrip(" \t\r\n")
    text = trimmed[:-1] if trimmed.endswith(",") else f"{trimmed}null" if trimmed.endswith(":") else text
    text += "".join(reversed(closers))
    return text if _is_json(text) else "{}"


def _is_json(text: str) -> bool:
    return is_json(re.sub(r"\\u[dD]", r"\\u0", text).encode())  # Go takes a lone surrogate.


def _with_typed_text(message: Message) -> Message:
    if message.provider_content:
        typed = message.raw_content or message.content
        return replace(message, raw_content=typed, content=message.provider_content, provider_content="")
    return message if message.raw_content else replace(message, raw_content=unwrapped(message.content) or "")
