"""`celestea providers ls`."""

from celestea_cli.apps.celestea.providers_view import read_public_view
from celestea_cli.cli import options
from celestea_cli.manifest.roots import Scope
from celestea_cli.render.providers import print_providers
from celestea_cli.render.tables import Format
from celestea_cli.render.terminal import say


def ls(
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    form: options.FormatOption = Format.TABLE,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> None:
    """Says whether each provider has a key, and never shows one. In a URL the user, the password and the values of
    parameters are masked. The default provider is the one that lists the default model.
    """
    form = options.chosen_format(form, as_json)
    view, warnings = read_public_view(options.open_home("celestea", Scope(home, data_dir, app)))
    for warning in warnings:
        say(f"celestea: {warning}")
    if form is Format.JSON or not quiet:
        print_providers(view, form)
