"""The chain from a channel to a chat, its bridge session and that session's agent, checked in one go."""

from collections.abc import Collection, Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.codelark.checks import legacy
from celestea_cli.apps.codelark.checks.chats import (
    check_channels_exist,
    check_repeats,
    check_sessions_exist,
    check_store_is_unneeded,
)
from celestea_cli.apps.codelark.checks.runtimes import check_runtimes
from celestea_cli.apps.codelark.checks.stores import RecordStore, misfiled, text_at
from celestea_cli.apps.codelark.formats.fields import DEFAULT_CHANNEL, RETIRED_ON_CHATS, RETIRED_ON_SESSIONS
from celestea_cli.formats.toml import TomlPositions
from celestea_cli.manifest.home import DataFile
from celestea_cli.model.findings import Finding, Rule, Severity

_PROVIDER = "feishu"

RETIRED_PROVIDER = Rule(
    id="schema/retired-provider",
    severity=Severity.WARNING,
    summary="Codex is set to a provider that CodeLark has retired",
    what="`runtime.codex.provider` is `sdk` or `pty`, as older releases and their migrations write it.",
    effect="The newest CodeLark loads the file and uses `tmux` instead. Older releases do as it says.",
    remedy="Change it to `tmux`, unless you run an older release.",
    hint="change it to `tmux`, unless you run an older CodeLark",
)


def check_provider(context: CheckContext, file: DataFile) -> Iterator[Finding]:
    document, pointer = context.document(file), "/runtime/codex/provider"
    provider = text_at(document.fields, "runtime", "codex", "provider")
    if provider in ("sdk", "pty"):
        line, column = TomlPositions(document.data).of(pointer)
        message = f"`runtime.codex.provider` is '{provider}'; the newest CodeLark uses tmux instead"
        yield RETIRED_PROVIDER.at(file.path, message, pointer=pointer, line=line, column=column)


_SETTINGS = ("codelark.config", "codelark.session-config", "codelark.channel-config")


def check_chain(context: CheckContext) -> Iterator[Finding]:
    for file in context.files(*_SETTINGS):
        yield from check_provider(context, file)
    settings = {file.path.stem: context.document(file) for file in context.files("codelark.session-config")}
    if context.home.is_whole and not context.files("codelark.sessions"):
        yield from check_store_is_unneeded(context.home)
    session_ids: Collection[str] | None = None
    for file in context.files("codelark.sessions"):
        sessions = RecordStore(context, file)
        session_ids = sessions.document.fields if isinstance(sessions.document.value, dict) else None
        yield from misfiled(sessions)
        yield from legacy.sessions_without_id(sessions)
        yield from legacy.retired_fields(sessions, "session", RETIRED_ON_SESSIONS)
        yield from check_runtimes(sessions, settings if context.home.is_whole else {})
    for file in context.files("codelark.chats"):
        chats = RecordStore(context, file)
        yield from misfiled(chats)
        yield from legacy.retired_fields(chats, "chat", RETIRED_ON_CHATS)
        yield from check_repeats(chats)
        if not context.home.is_whole:  # Files that are named one by one may come from different homes.
            continue
        if session_ids is not None:
            yield from check_sessions_exist(context.home, chats, session_ids)
        for config in filter(context.is_sound, context.files("codelark.config")):  # Otherwise channels are unknown.
            channels = context.document(config).fields.get("channels", [{"id": DEFAULT_CHANNEL}])
            yield from check_channels_exist(chats, {_PROVIDER, *(channel["id"] for channel in channels)})


CHAIN = Check(check_chain, ("codelark.sessions", "codelark.chats", *_SETTINGS), per="home")
