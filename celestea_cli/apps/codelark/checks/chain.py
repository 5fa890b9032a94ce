"""The chain from a channel to a chat, its bridge session and that session's agent, checked in one go."""

from collections.abc import Collection, Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.codelark.checks import legacy
from celestea_cli.apps.codelark.checks.chats import check_channels_exist, check_repeats, check_sessions_exist
from celestea_cli.apps.codelark.checks.runtimes import check_runtimes
from celestea_cli.apps.codelark.checks.settings import channel_names, check_provider
from celestea_cli.apps.codelark.checks.stores import RecordStore, misfiled
from celestea_cli.apps.codelark.formats.fields import RETIRED_ON_CHATS, RETIRED_ON_SESSIONS
from celestea_cli.model.findings import Finding

_SETTINGS = ("codelark.config", "codelark.session-config", "codelark.channel-config")


def check_chain(context: CheckContext) -> Iterator[Finding]:
    for file in context.files(*_SETTINGS):
        yield from check_provider(context, file)
    settings = {file.path.stem: context.document(file) for file in context.files("codelark.session-config")}
    session_ids: Collection[str] | None = ()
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
            yield from check_sessions_exist(chats, session_ids)
        if channels := channel_names(context):
            yield from check_channels_exist(chats, channels)


CHAIN = Check(check_chain, ("codelark.sessions", "codelark.chats", *_SETTINGS), per="home")
