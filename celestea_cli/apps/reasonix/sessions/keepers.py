"""Find the session that has taken the place of one that was rescued or restored."""

import os
from collections import Counter
from pathlib import Path

from celestea_cli.apps.reasonix.formats.conversation import Conversation, Damage
from celestea_cli.apps.reasonix.formats.desktop.registry import read_registry
from celestea_cli.apps.reasonix.formats.folders import read_layout
from celestea_cli.apps.reasonix.formats.message import Message
from celestea_cli.apps.reasonix.formats.stores.cache import read_cache
from celestea_cli.apps.reasonix.formats.stores.replay import read_store
from celestea_cli.apps.reasonix.formats.transcripts.meta import read_meta
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript
from celestea_cli.apps.reasonix.layout import RECOVERY_CACHE, RESCUED, pairs_of, store_of
from celestea_cli.apps.reasonix.sessions.conflict_copies import conflict_copies
from celestea_cli.manifest.home import Home

_MAY_HIDE_MORE = (Damage.UNREADABLE, Damage.PAST_LIMIT, Damage.UNSUPPORTED)


def keeper_of(home: Home, path: Path) -> Path | None:
    """Return a sound session that holds all that is readable of the conversation at a path, if one was made for it."""
    keepers = dict(home.once(_rescued))
    if (original := home.once(conflict_copies).get(path)) and os.path.isdir(path):
        keepers[original] = _held(original)
    keepers.pop(path, None)
    found = []
    for head in _heads(path) if keepers else ():
        said = _said(head.messages)
        keeper = next((folder for folder, held in keepers.items() if said and said <= held), None)
        if keeper is None or head.has(*_MAY_HIDE_MORE):
            return None
        found.append(keeper)
    return found[0] if found else None


def is_superseded(home: Home, path: Path) -> bool:
    """Tell whether a session is damaged or at odds with its pair, and another has taken its place."""
    if keeper_of(home, path) is None:
        return False
    is_refused = not os.path.isdir(path) and (read_meta(path).fault or any(map(os.path.isdir, pairs_of(path))))
    return bool(is_refused) or any(head.flaws for head in _heads(path))


def _rescued(home: Home) -> dict[Path, Counter[int]]:
    folders, registry = home.once(read_layout).folders, home.once(read_registry)
    return {it: _held(it) for it in folders if it.name.startswith(RESCUED) and not registry.is_deleted(it.name)}


def _held(folder: Path) -> Counter[int]:
    conversation = read_store(folder)
    return _said(conversation.messages if conversation.is_whole else [])


def _heads(path: Path) -> list[Conversation]:
    if path.parent.name == RECOVERY_CACHE:
        return [Conversation(read_cache(store_of(path)).messages)]
    if not os.path.isdir(path):
        transcript = read_transcript(path)
        return [Conversation(head.messages, flaws=transcript.flaws) for head in transcript.heads]
    conversation = read_store(path)
    if conversation.has(Damage.LOST_END):
        newest = {it.id: it for it in (*conversation.messages, *read_cache(path).messages)}
        conversation.messages = list(newest.values())
    return [conversation]


def _said(messages: list[Message]) -> Counter[int]:
    """Count messages by what a rescue never alters. It may mend their ids, tool calls and images."""
    return Counter(hash((it.role, it.content, it.created_at)) for it in messages if it.role != "system")
