"""Files and fields of older CodeLark releases."""

import os
from collections.abc import Collection, Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.codelark.checks.stores import RecordStore, text_at
from celestea_cli.apps.codelark.layout import CONFIG
from celestea_cli.common.words import quoted
from celestea_cli.model.advice import Command
from celestea_cli.model.findings import Finding, Rule, Severity

MIGRATE = "stop the bridge, then run " + Command("migrate codelark")

RETIRED_FIELD = Rule(
    id="legacy/retired-field",
    severity=Severity.WARNING,
    summary="A session or chat has a retired field",
    what="A record of CodeLark's holds a thread id or a setting in a place that older releases used, such as "
    "`sdk_session_id` on a session. These now belong under the session's `runtime`.",
    effect="CodeLark moves a session's fields when it next starts, with no backup. It ignores those on a chat.",
    remedy="`celestea migrate codelark` brings the records up to date, and can be undone.",
    hint=MIGRATE,
)
NO_SESSION_ID = Rule(
    id="legacy/session-without-id",
    severity=Severity.WARNING,
    summary="A bridge session has no id",
    what="A record in CodeLark's sessions.json has no `id`, or a blank one.",
    effect="CodeLark copies the record's key into it when it next starts.",
    remedy="`celestea migrate codelark` does the same, and can be undone.",
    hint=MIGRATE,
)
BINDINGS = Rule(
    id="legacy/bindings",
    severity=Severity.WARNING,
    summary="Chats are still in bindings.json",
    what="Older releases of CodeLark kept chats in data/bindings.json. They now belong in data/channel-chats.json.",
    effect="CodeLark does not read the file, so these chats have lost their sessions. Its own script for this "
    "overwrites every newer chat.",
    remedy="`celestea migrate codelark` merges them with the newer chats.",
    hint=MIGRATE,
)
UI_NAMES = Rule(
    id="legacy/ui-names",
    severity=Severity.WARNING,
    summary="Session names are still in ui-session-meta.json",
    what="Older releases of CodeLark kept the names given in the web UI apart from the sessions.",
    effect="When it next starts, CodeLark copies the names of bridge sessions and deletes the file with the rest.",
    remedy="`celestea migrate codelark` does the same, and can be undone.",
    hint=MIGRATE,
)
DEFAULT_TARGETS = Rule(
    id="legacy/default-targets",
    severity=Severity.WARNING,
    summary="Channels have retired default targets",
    what="data/channel-default-targets.json names a session for each channel's new chats. It is only a note, unless "
    "a record lacks `bridgeSessionId` and so is of a still older form.",
    effect="The newest CodeLark moves the records to its recovery log and deletes the file. Earlier releases use it.",
    remedy="`celestea migrate codelark` retires the file when the home has other legacy data.",
    hint=MIGRATE,
)
CONFIG_V1 = Rule(
    id="legacy/config-v1",
    severity=Severity.WARNING,
    summary="Settings are in config.json or config.env",
    what="These are CodeLark's version 1 settings. Beside a config.toml they are ignored, and only a note.",
    effect="CodeLark converts them when it next starts. A config.env can then blank a secret from config.json.",
    remedy="`celestea migrate codelark` writes config.toml without that loss, and reports each value that it drops.",
    hint=MIGRATE,
)


def retired_fields(store: RecordStore, noun: str, retired: Collection[str]) -> Iterator[Finding]:
    for key, record in store.records.items():
        if fields := [field for field in record if field in retired]:
            names = ", ".join(f"`{field}`" for field in fields)
            is_unbound = noun == "chat" and not text_at(record, "bridgeSessionId")
            hint = MIGRATE + "; if the chat stays unbound, give it a `bridgeSessionId` or remove it"
            message = f"{noun} {quoted(key)} has the retired {names}"
            yield store.finding(RETIRED_FIELD, [key, fields[0]], message, hint=hint if is_unbound else MIGRATE)


def sessions_without_id(sessions: RecordStore) -> Iterator[Finding]:
    for key, session in sessions.records.items():
        if isinstance(session.get("id", ""), str) and not text_at(session, "id"):
            yield sessions.finding(NO_SESSION_ID, [key, "id"], f"session {quoted(key)} has no id of its own")


def check_old_stores(context: CheckContext) -> Iterator[Finding]:
    for file in context.files("codelark.bindings"):
        yield BINDINGS.at(file.path, "CodeLark no longer reads this file, so its chats are bound to no session")
    for file in context.files("codelark.ui-names"):
        yield UI_NAMES.at(file.path, "these names belong in sessions.json; CodeLark deletes the file at its next start")
    for file in context.files("codelark.default-targets"):
        targets = RecordStore(context, file)
        older = [key for key, target in targets.records.items() if "bridgeSessionId" not in target]
        for key in older:
            message = f"the default target of {quoted(key)} names no bridge session; CodeLark does not use it"
            yield targets.finding(DEFAULT_TARGETS, [key], message)
        if not older:
            message = "default targets are retired; the newest CodeLark moves them to its recovery log"
            hint = "nothing needs doing; " + Command("migrate codelark") + " retires them along with other legacy data"
            yield DEFAULT_TARGETS.at(targets.file.path, message, severity=Severity.NOTE, hint=hint)


def check_old_settings(context: CheckContext) -> Iterator[Finding]:
    for file in context.files():
        if os.path.lexists(file.path.with_name(CONFIG)):
            message = "CodeLark ignores these version 1 settings, since there is a config.toml"
            yield CONFIG_V1.at(file.path, message, severity=Severity.NOTE, hint="make any change in config.toml")
        else:
            yield CONFIG_V1.at(file.path, "these are version 1 settings; CodeLark now keeps them in config.toml")


OLD_STORES = Check(check_old_stores, ("codelark.bindings", "codelark.ui-names", "codelark.default-targets"))
OLD_SETTINGS = Check(check_old_settings, ("codelark.config-v1", "codelark.config-env"))
