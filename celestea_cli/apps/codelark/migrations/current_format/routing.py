"""Leave one chat on each session and retire the default targets. Both logs are told, as the app tells them."""

import re
from math import inf
from typing import Any

from celestea_cli.apps.codelark.formats.fields import Record, trimmed
from celestea_cli.apps.codelark.layout import RECOVERY
from celestea_cli.apps.codelark.migrations.current_format.state import HomeState
from celestea_cli.common.times import iso_seconds
from celestea_cli.common.words import quoted
from celestea_cli.formats.loose import objects_by_key, text_in

_AUTO_BOUND = "auto_create_prebound"
_OWN_ENTRY = "storage-migration:"
_BOUND_TO = re.compile(r"to=\[session=([^\]]+)\]")
_TARGET_NEEDS = ("id", "channelType", "bridgeSessionId")
_TARGET_TIMES = ("createdAt", "updatedAt")
_TARGET_FIELDS = (*_TARGET_NEEDS, *_TARGET_TIMES, "channelProvider", "channelAlias")


def concerns_routing(entry: Record) -> bool:
    return f"action={_AUTO_BOUND}" in text_in(entry, "summary") or text_in(entry, "messageId").startswith(_OWN_ENTRY)


def are_valid_targets(targets: Record | str) -> bool:
    return isinstance(targets, dict) and all(map(_is_valid_target, targets.values()))


def _is_valid_target(target: Any) -> bool:
    return (
        isinstance(target, dict)
        and all(name in _TARGET_FIELDS and isinstance(value, str) for name, value in target.items())
        and all(target.get(name) for name in _TARGET_NEEDS)
        and all(name in target for name in _TARGET_TIMES)
    )


def shared_sessions(state: HomeState) -> list[list[str]]:
    """Return the keys of the chats, for each session that has several."""
    groups: dict[str, list[str]] = {}
    for key, chat in objects_by_key(state.chats).items():
        if session := trimmed(chat.get("bridgeSessionId")):
            groups.setdefault(session, []).append(key)
    return [keys for keys in groups.values() if len(keys) > 1]


def repair_routing(state: HomeState) -> None:
    targets = _retire_targets(state)
    removals = _remove_duplicates(state)
    parts = [f"default:{target['storageKey']}" for target in targets]
    parts += [f"binding:{chat_id}:{removal['keptBindingId']}" for chat_id, removal in removals]
    key = "|".join(sorted(parts))
    if parts and all(line.get("recoveryKey") != key for line in state.recovery):
        head = {"schemaVersion": 1, "recoveryKey": key, "migratedAt": state.now}
        removed = [removal for _, removal in removals]
        state.recovery.append(head | {"retiredChannelDefaultTargets": targets, "removedDuplicateBindings": removed})


def _retire_targets(state: HomeState) -> list[Record]:
    found, state.targets = state.targets, None
    if isinstance(found, str):
        targets = [{"storageKey": "__unparsed__", "rawText": found}]
    else:
        targets = [
            (value if isinstance(value, dict) else {"rawValue": value}) | {"storageKey": key}
            for key, value in (found or {}).items()
        ]
    for target in targets:
        key = target["storageKey"]
        state.notes.append(f"default target {quoted(key)}: retired, and kept in {RECOVERY}")
        summary = f"action=startup_retire_channel_default; channel={key}; reason=wildcard_new_chat_routing_removed"
        _audit(state, f"retire-channel-default:{key}", trimmed(target.get("channelType")) or key, "*", summary)
    return targets


def _remove_duplicates(state: HomeState) -> list[tuple[str, Record]]:
    evidence = {
        (text_in(entry, "channelType"), text_in(entry, "chatId"), bound[1])
        for entry in state.audit
        if f"action={_AUTO_BOUND}" in (summary := text_in(entry, "summary")) and (bound := _BOUND_TO.search(summary))
    }

    def is_auto_bound(chat: Record) -> bool:
        return (text_in(chat, "channelType"), text_in(chat, "chatId"), text_in(chat, "bridgeSessionId")) in evidence

    def rank(key: str) -> tuple[bool, float, str, str]:
        created = iso_seconds(state.chats[key].get("createdAt"))
        return is_auto_bound(state.chats[key]), inf if created is None else created, key.lower(), key.swapcase()

    removals = []
    for keys in shared_sessions(state):
        first, *others = sorted(keys, key=rank)
        kept = trimmed(state.chats[first].get("id")) or first
        for key in others:
            chat = state.chats.pop(key)
            chat_id = trimmed(chat.get("id")) or key
            reason = _AUTO_BOUND if is_auto_bound(chat) else "duplicate_bridge_session"
            removals.append((chat_id, {"binding": chat, "keptBindingId": kept, "reason": reason}))
            state.notes.append(f"chat {quoted(chat_id)}: removed, since {quoted(kept)} has its session; see {RECOVERY}")
            summary = f"action=startup_repair_duplicate_binding; removed=[binding={chat_id}]; kept=[binding={kept}]"
            channel, place = (trimmed(chat.get(name)) or "unknown" for name in ("channelType", "chatId"))
            _audit(state, f"repair-binding:{chat_id}", channel, place, f"{summary}; reason={reason}")
    return removals


def _audit(state: HomeState, event: str, channel: str, chat: str, summary: str) -> None:
    name = _OWN_ENTRY + event
    if all(entry.get("messageId") != name for entry in state.audit):
        place = {"id": name, "channelType": channel or "unknown", "chatId": chat, "direction": "inbound"}
        said = {"messageId": name, "summary": f"Binding recovery: {summary}", "createdAt": state.now}
        state.audit.append(place | said)
