"""The links from a chat to its channel and to its bridge sessions."""

from collections.abc import Collection, Iterator

from celestea_cli.apps.codelark import layout
from celestea_cli.apps.codelark.checks.legacy import MIGRATE
from celestea_cli.apps.codelark.checks.stores import RecordStore, text_at
from celestea_cli.apps.codelark.formats.fields import slots_of
from celestea_cli.apps.codelark.sessions.discovery import chats_in_use
from celestea_cli.apps.session_restorer import restore_advice
from celestea_cli.common.words import counted, quoted
from celestea_cli.formats.documents import read_document
from celestea_cli.manifest.home import Home
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Rule, Severity
from celestea_cli.store.backups import backups_of

_SLOTS = "runtimeBridgeSessionIds"

DANGLING_SESSION = Rule(
    id="link/dangling-bridge-session",
    severity=Severity.WARNING,
    summary="A chat is bound to a session that does not exist",
    what="A chat's `bridgeSessionId` is not a key of CodeLark's sessions.json. It is only a note for a session that "
    "the chat merely remembers in `runtimeBridgeSessionIds`, since CodeLark deletes those that were never used.",
    effect="CodeLark does not repair the link, and the chat cannot reach its agent's thread.",
    remedy="Bring the session back with `celestea sessions restore ID`, or bind the chat to another session.",
    hint="restore sessions.json from a backup, or bind the chat to another session",
)
LOST_SESSIONS = Rule(
    id="link/missing-session-store",
    severity=Severity.ERROR,
    summary="Chats are bound to sessions, but sessions.json is gone",
    what="CodeLark saves a session before it binds a chat to it, so its sessions.json has been deleted or moved.",
    effect="CodeLark starts with no sessions, and no chat can reach its agent's thread.",
    remedy="Stop the bridge and run `celestea sessions restore --all`. Without a backup, bind each chat again.",
    hint="stop the bridge and restore it from a backup, or bind each chat again",
)
SHARED_SESSION = Rule(
    id="link/shared-bridge-session",
    severity=Severity.WARNING,
    summary="Two chats are bound to one session",
    what="Two records in CodeLark's channel-chats.json have the same `bridgeSessionId`.",
    effect="When it next starts, CodeLark keeps one of them and moves the others to its recovery log.",
    remedy="`celestea migrate codelark` does the same, and can be undone. To choose yourself, remove a record first.",
    hint=MIGRATE,
)
DUPLICATE_CHAT = Rule(
    id="link/duplicate-chat",
    severity=Severity.WARNING,
    summary="One chat has two records",
    what="Two records in CodeLark's channel-chats.json have the same `channelType` and `chatId`.",
    effect="CodeLark uses only the first, so the chat never reaches the other's session.",
    remedy="While the bridge is stopped, remove the one that you do not want.",
    hint="while the bridge is stopped, remove the one that you do not want",
)
UNKNOWN_CHANNEL = Rule(
    id="link/unknown-channel",
    severity=Severity.NOTE,
    summary="A chat's channel is not in the settings",
    what="A chat's `channelType` is not the id of a channel in CodeLark's config.toml, as after removing a channel.",
    effect="No message reaches the chat. Its session is kept.",
    remedy="If the channel was renamed by mistake, give it its old id again.",
    hint="nothing needs doing if you removed that channel",
)


def check_store_is_unneeded(home: Home) -> Iterator[Finding]:
    """Report the lack of sessions.json, which the caller has seen, if a chat needs it."""
    root = home.path
    chats = chats_in_use(read_document(root / layout.CHATS).fields, read_document(root / layout.BINDINGS).fields)
    if bound := sum(bool(text_at(chat, "bridgeSessionId")) for chat in chats):
        message = f"the file does not exist, so the session of {counted(bound, 'bound chat')} is lost"
        command = Command("sessions restore", all=True, from_=None if backups_of(home) else "BACKUP")
        hint = "stop the bridge and run " + command + ", or bind each chat again"
        yield LOST_SESSIONS.at(root / layout.SESSIONS, message, hint=hint)


def check_sessions_exist(home: Home, chats: RecordStore, sessions: Collection[str]) -> Iterator[Finding]:
    for key, chat in chats.records.items():
        bound = text_at(chat, "bridgeSessionId")
        if bound and bound not in sessions:
            message = f"chat {quoted(key)} is bound to the session {quoted(bound)}, which is not in sessions.json"
            hint = restore_advice(home, bound) + ", or bind the chat to another session"
            yield chats.finding(DANGLING_SESSION, [key, "bridgeSessionId"], message, hint=hint)
        for agent in slots_of(chat):
            if (past := text_at(chat, _SLOTS, agent)) and past != bound and past not in sessions:
                message = f"chat {quoted(key)} remembers the session {quoted(past)}, which has been deleted"
                yield chats.finding(
                    DANGLING_SESSION, [key, _SLOTS, agent], message, severity=Severity.NOTE, hint="nothing needs doing"
                )


def check_repeats(chats: RecordStore) -> Iterator[Finding]:
    for key, first in _repeats(chats, "bridgeSessionId"):
        message = f"chats {quoted(first)} and {quoted(key)} are bound to one session; CodeLark will remove one of them"
        yield chats.finding(SHARED_SESSION, [key, "bridgeSessionId"], message)
    for key, first in _repeats(chats, "channelType", "chatId"):
        message = f"records {quoted(first)} and {quoted(key)} are for one chat; CodeLark uses only the first"
        yield chats.finding(DUPLICATE_CHAT, [key, "chatId"], message)


def _repeats(chats: RecordStore, *fields: str) -> Iterator[tuple[str, str]]:
    firsts: dict[tuple[str | None, ...], str] = {}
    for key, chat in chats.records.items():
        values = tuple(text_at(chat, field) for field in fields)
        if all(values) and firsts.setdefault(values, key) != key:
            yield key, firsts[values]


def check_channels_exist(chats: RecordStore, channels: Collection[str]) -> Iterator[Finding]:
    for key, chat in chats.records.items():
        if (channel := text_at(chat, "channelType")) and channel not in channels:
            message = f"chat {quoted(key)} is in the channel {quoted(channel)}, which config.toml does not have"
            yield chats.finding(UNKNOWN_CHANNEL, [key, "channelType"], message)
