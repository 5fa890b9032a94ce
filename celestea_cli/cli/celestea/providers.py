"""Run `celestea providers ls`."""

import re

from msgspec import to_builtins
from msgspec.structs import replace

from celestea_cli.apps.celestea.formats.providers import PublicProvider, read_public_view
from celestea_cli.cli.run import Run
from celestea_cli.formats.masker import MASK
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Cell, Column, Format, print_table
from celestea_cli.render.terminal import Page, warn

_COLUMNS = (
    Column("id", style="cyan"),
    Column("name", shrinks=True),
    Column("default"),
    Column("key"),
    Column("format"),
    Column("url"),
    Column("models", shrinks=True),
)
# A token may stand alone before the @, and a password that was pasted in may itself hold a / or an @.
_USER = re.compile(r"^(\s*\w+://)?(?:[^/]*|[^/:]*:(?!\d+/|//).*)@", re.DOTALL)
_PARAMETER = re.compile(r"([?&#](?!api-version=)[^=&#?]{0,100}=)[^&#]+")


def ls(run: Run) -> None:
    """Says whether each provider has a key, and never shows one. In a URL the user, the password and the values of
    parameters are masked. The default provider is the one that lists the default model. A provider without a key
    borrows the engine's if it has the same address, and its key is then shown as borrowed.
    """
    view, warnings = read_public_view(run.open_home("celestea"))
    for warning in warnings:
        warn(warning)
    providers = [replace(it, base_url=_without_credentials(it.base_url)) for it in view.providers]
    if run.json:
        print_json(to_builtins(replace(view, providers=providers)))  # Leaves `borrows_key` out where it is false.
    elif run.quiet:
        return
    elif run.format is Format.TABLE and not providers:
        Page().paragraph("No providers are saved, so Celestea takes its provider from the environment.")
    else:
        print_table(_COLUMNS, map(_cells, providers), run.format)
        if run.format is Format.TABLE:
            Page().line(f"The default model is {view.default_model or 'not set'}.")


def _without_credentials(url: str) -> str:
    return _PARAMETER.sub(rf"\1{MASK}", _USER.sub(rf"\1{MASK}@", url))


def _cells(provider: PublicProvider) -> list[Cell]:
    return [
        provider.id,
        provider.name,
        "yes" if provider.is_default else "no",
        "set" if provider.has_key else "borrowed" if provider.borrows_key else "none",
        provider.request_format,
        provider.base_url,
        ", ".join(model["id"] for model in provider.models),
    ]
