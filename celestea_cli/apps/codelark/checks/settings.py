"""What the schema cannot say about CodeLark's TOML files."""

from collections.abc import Iterator

from celestea_cli.apps.base import CheckContext
from celestea_cli.apps.codelark.checks.stores import text_at
from celestea_cli.apps.codelark.formats.fields import DEFAULT_CHANNEL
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


def channel_names(context: CheckContext) -> set[str] | None:
    """Return what a chat may call its channel.

    None without a sound config.toml, since the channels are then unknown.
    """
    for file in context.files("codelark.config"):
        channels = context.document(file).fields.get("channels", [{"id": DEFAULT_CHANNEL}])
        if context.is_sound(file):
            return {_PROVIDER, *(channel["id"] for channel in channels)}
    return None
