"""Give each session that a chat names the `require_mention` of that chat's channel."""

from celestea_cli.apps.codelark.migrations.picture import CHATS, CONFIG, Picture, Record, settings_file
from celestea_cli.apps.codelark.migrations.session_settings import can_have_settings, set_setting
from celestea_cli.apps.codelark.migrations.values import records, trimmed, value_at
from celestea_cli.formats.loose import objects_in, text_in
from celestea_cli.model.words import quoted

_SETTING = "session.require_mention"


def inherit_mentions(picture: Picture) -> None:
    if picture.has_applied("v2"):
        return
    if picture.config is not None and picture.chats:
        picture.back_up("v2", CONFIG, picture.config)
        picture.back_up("v2", CHATS, picture.chats)
        for key, wishes in _wishes(picture, picture.config).items():
            if can_have_settings(picture, key) and not isinstance(value_at(picture.settings_of(key), _SETTING), bool):
                picture.back_up("v2", settings_file(key), picture.settings_of(key))
                set_setting(picture, key, _SETTING, any(wishes))
                if len(wishes) > 1:
                    picture.notes.append(f"session {quoted(key)}: its channels disagree, so it requires a mention")
    picture.record("v2", 2)


def _wishes(picture: Picture, config: Record) -> dict[str, set[bool]]:
    channels = [channel for _, channel in objects_in(config, "channels")]
    wishes: dict[str, set[bool]] = {}
    for _, chat in records(picture.chats):
        kind = text_in(chat, "channelType")
        matches = [it for it in channels if it.get("id") == kind]
        matches += [it for it in channels if it.get("provider", "feishu") == kind]
        slots = chat.get("runtimeBridgeSessionIds")
        named = [chat.get("bridgeSessionId"), *(slots.values() if isinstance(slots, dict) else ())]
        for key in map(trimmed, named if matches else ()):
            if key and isinstance(picture.sessions.get(key), dict):
                wishes.setdefault(key, set()).add(value_at(matches[0], "config.require_mention") is True)
    return wishes
