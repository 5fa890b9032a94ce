"""Turn bindings.json into chats. The chats that already exist stay, and win."""

from collections.abc import Callable
from typing import Any

from celestea_cli.apps.codelark.formats.fields import (
    BINDING_FIELDS,
    CHAT_THREAD_FIELDS,
    RETIRED_LINKS,
    Record,
    address_of,
    trimmed,
)
from celestea_cli.apps.codelark.migrations.current_format.startup import agent_of, runtime_part
from celestea_cli.apps.codelark.migrations.current_format.state import HomeState
from celestea_cli.common.times import iso_seconds
from celestea_cli.common.words import quoted
from celestea_cli.formats.loose import objects_by_key, text_in

_CHAT_FIELDS = ("channelType", "channelProvider", "channelAlias", "chatId", "chatUserId", "bridgeSessionId")


def convert_bindings(state: HomeState) -> None:
    if state.bindings is None:
        return
    chats = objects_by_key(state.chats).values()
    places = {address_of(chat) for chat in chats}
    ids = {*state.chats, *(text_in(chat, "id") for chat in chats)}
    for key, binding in _winners(state, state.bindings):
        chat_id = text_in(binding, "id") or key
        if chat_id in ids or address_of(binding) in places:
            state.drop(f"binding {quoted(key)}", "", binding, "a chat that already exists takes its place")
            continue
        if chat_id in state.chats:  # Two bindings of different chats share an id.
            chat_id = key
        while not chat_id or chat_id in state.chats:
            chat_id += "-2"
        _convert(state, chat_id, binding)
    state.bindings = None


def clear_chats(state: HomeState) -> None:
    """Take a binding's fields off the chats that still have some, which the app never does."""
    for key, chat in objects_by_key(state.chats).items():
        session = text_in(chat, "bridgeSessionId") or _relink(state, key, chat)
        retired = (*BINDING_FIELDS, *RETIRED_LINKS) if session else BINDING_FIELDS
        old = {name: chat.pop(name) for name in retired if name in chat}
        _offer_thread(state, key, session, old)
        if old:
            state.drop(f"chat {quoted(key)}", "", old)


def _relink(state: HomeState, key: str, chat: Record) -> str:
    """Bind a chat to the session that a retired field names, and return that session's key.

    No other chat may have the session, since one of the two would then be removed.
    """
    linked = {text_in(chat, name) for name in RETIRED_LINKS} - {""}
    if not linked:
        return ""
    session, *others = linked
    rivals = [*objects_by_key(state.chats).values(), *objects_by_key(state.bindings).values()]
    if others or session not in state.sessions or session in {text_in(rival, "bridgeSessionId") for rival in rivals}:
        state.notes.append(f"chat {quoted(key)}: left unbound, since its retired link names no one free session")
        return ""
    for name in [name for name in RETIRED_LINKS if chat.get(name) == session]:
        del chat[name]
    chat["bridgeSessionId"] = session
    state.notes.append(f"chat {quoted(key)}: bound to {quoted(session)}, which a retired field named")
    return session


def _winners(state: HomeState, bindings: Record) -> list[tuple[str, Record]]:
    groups: dict[tuple[str, str], list[str]] = {}
    for key, binding in bindings.items():
        if not isinstance(binding, dict) or not all((*address_of(binding), text_in(binding, "bridgeSessionId"))):
            state.drop(f"binding {quoted(key)}", "", binding, "it does not name a chat and a session")
        elif binding.get("active") is not True:
            state.drop(f"binding {quoted(key)}", "", binding, "it is not active")
        else:
            groups.setdefault(address_of(binding), []).append(key)
    winners = []
    for keys in groups.values():
        latest, *others = sorted(keys, key=lambda key: -_last_change(bindings[key]))
        winners.append((latest, bindings[latest]))
        for key in others:
            state.drop(f"binding {quoted(key)}", "", bindings[key], f"{quoted(latest)} binds that chat")
    return winners


def _last_change(binding: Record) -> float:
    return iso_seconds(text_in(binding, "updatedAt") or binding.get("createdAt")) or 0


def _convert(state: HomeState, chat_id: str, binding: Record) -> None:
    chat = {"id": chat_id} | {name: binding[name] for name in _CHAT_FIELDS if text_in(binding, name)}
    if binding.get("chatKind") in ("p2p", "group"):
        chat["chatKind"] = binding["chatKind"]
    chat |= {name: text_in(binding, name) or state.now for name in ("createdAt", "updatedAt")}
    state.chats[chat_id] = chat
    rest = {name: value for name, value in binding.items() if name != "active" and chat.get(name, ...) != value}
    key = chat["bridgeSessionId"]
    if isinstance(state.sessions.get(key), dict) and (agent := agent_of(state.sessions[key])):
        _fill_session(state, key, agent, rest)
    _offer_thread(state, chat_id, key, rest)
    if rest:
        state.drop(f"binding {quoted(chat_id)}", "", rest)


def _fill_session(state: HomeState, key: str, agent: str, binding: Record) -> None:
    """Fill a session's gaps from its binding, and take out of `binding` what the session now has."""
    session = state.sessions[key]
    before = repr(session)
    own = {name: session.pop(name) for name in ("model", "preferred_mode") if name in session}
    if text_in(own, "model") or text_in(binding, "model"):
        _fill(runtime_part(state, key, agent), "model", [(own, "model"), (binding, "model")])
    if agent == "codex":
        codex = runtime_part(state, key, agent)
        _fill(
            codex,
            "mode",
            [(own, "preferred_mode"), (binding, "mode")],
            lambda old: "yolo" if old == "yolo" else "normal",
        )
        codex["mode"] = text_in(codex, "mode") or "normal"
    _fill(session, "working_directory", [(binding, "workingDirectory")])
    _fill(session, "name", [(binding, "chatDisplayName")])
    if own:
        state.drop(f"session {quoted(key)}", "", own)
    if repr(session) != before and not text_in(session, "updated_at"):
        session["updated_at"] = state.now


def _fill(target: Record, name: str, sources: list[tuple[Record, str]], convert: Callable[[str], Any] = str) -> None:
    for source, field in sources:
        if value := text_in(source, field):
            target[name] = text_in(target, name) or convert(value)
            if target[name] == value:
                del source[field]


def _offer_thread(state: HomeState, chat: str, session: str, fields: Record) -> None:
    for name in CHAT_THREAD_FIELDS:
        if thread := trimmed(fields.get(name)):
            state.offers.append((chat, session, thread))
            del fields[name]
            return
