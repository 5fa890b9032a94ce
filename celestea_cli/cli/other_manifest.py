"""`--manifest`: the secrets of its apps are masked in the run that names it, and in that run's history."""

import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from celestea_cli.cli.options import mask_secrets_of
from celestea_cli.formats.secrets import secrets_in
from celestea_cli.manifest.discovery import find_files
from celestea_cli.manifest.roots import Scope, absolute, homes_around, resolve_homes
from celestea_cli.manifest.spec import AppSpec
from celestea_cli.model.errors import NoDataError
from celestea_cli.render.masking import learn_secret_keys, learn_secrets, secret_keys

_OPTION = " --manifest "


def with_manifest(command: str, manifest: Path | None) -> str:
    """The command as the journal records it."""
    return command + _OPTION + shlex.quote(str(absolute(manifest))) if manifest else command


def manifest_in(command: str) -> Path:
    return Path(shlex.split(command.partition(_OPTION)[2])[0])


def mask_secrets_declared(apps: Sequence[AppSpec], scope: Scope, folders: Iterable[Path]) -> None:
    """Those of the homes in scope and around these folders, since a file named alone may quote its home's."""
    learn_secret_keys(key for app in apps for file in app.files for key in file.secrets)
    homes = list(homes_around(apps, folders))
    with suppress(NoDataError):
        homes += resolve_homes(apps, scope)
    mask_secrets_of(homes)
    for home in homes:
        # A package's manifest has no way to declare a secret, so settings are also searched for the usual keys.
        settings = [replace(spec, secrets=tuple(secret_keys())) for spec in home.app.files if spec.format == "toml"]
        learn_secrets(secret for file in find_files(home, {}, settings).files for secret in secrets_in(file))
