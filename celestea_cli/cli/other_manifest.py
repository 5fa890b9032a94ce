"""`--manifest` as the journal records it, so that an operation's history can mask its apps' secrets."""

import shlex
from pathlib import Path

from celestea_cli.manifest.roots import absolute

_OPTION = " --manifest "


def with_manifest(command: str, manifest: Path | None) -> str:
    """The command as the journal records it."""
    return command + _OPTION + shlex.quote(str(absolute(manifest))) if manifest else command


def manifest_in(command: str) -> Path:
    return Path(shlex.split(command.partition(_OPTION)[2])[0])
