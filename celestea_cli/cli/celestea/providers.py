"""Run `celestea providers ls`."""

import re

from msgspec import to_builtins
from msgspec.structs import replace

from celestea_cli.apps.celestea.formats.providers import PublicProvider, PublicView, read_public_view
from celestea_cli.cli.run import Run
from celestea_cli.formats.masker import MASK
from celestea_cli.manifest.home import Home
from celestea_cli.render.json_output import print_json
from celestea_cli.render.tables import Cell, Column, Format, print_home_table
from celestea_cli.render.terminal import Page, warn
from celestea_cli.render.text import concerning

_COLUMNS = (
    Column("id", style="cyan"),
    Column("name", shrinks=True, optional=True),
    Column("default"),
    Column("key"),
    Column("format", optional=True),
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
    several = run.has_several_homes
    views = {home.path: _public_view(home) for home in run.open_homes("celestea")}
    rows = [(home, provider) for home, view in views.items() for provider in view.providers]
    if run.json:
        # `to_builtins` leaves `borrows_key` out where it is false.
        providers = [to_builtins(provider) | ({"home": home} if several else {}) for home, provider in rows]
        defaults = [{"home": home, "default_model": view.default_model} for home, view in views.items()]
        default = None if several else defaults[0]["default_model"]
        print_json({"providers": providers, "default_model": default} | ({"homes": defaults} if several else {}))
    elif run.quiet:
        return
    elif run.format is Format.TABLE and not rows:
        Page().paragraph("No providers are saved, so Celestea takes its provider from the environment.")
    else:
        print_home_table(_COLUMNS, [(home, _cells(provider)) for home, provider in rows], run.format, several=several)
        for home, view in views.items() if run.format is Format.TABLE else ():
            Page().paragraph(
                f"The default model{f' of {home}' if several else ''} is {view.default_model or 'not set'}."
            )


def _public_view(home: Home) -> PublicView:
    with concerning(home.path):
        view, warnings = read_public_view(home)
        for warning in warnings:
            warn(warning)
    return replace(view, providers=[replace(it, base_url=_without_credentials(it.base_url)) for it in view.providers])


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
