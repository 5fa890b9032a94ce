"""`celestea paths`."""

from celestea_cli.cli import options
from celestea_cli.doctor.locations import locate_files
from celestea_cli.manifest.roots import Scope, resolve_homes
from celestea_cli.manifest.spec import load_manifest
from celestea_cli.render.json_output import print_json
from celestea_cli.render.locations import print_locations, root_documents
from celestea_cli.render.masking import known_secrets
from celestea_cli.render.tables import Format


def paths(
    home: options.HomeOption = None,
    data_dir: options.DataDirOption = None,
    app: options.AppOption = None,
    form: options.FormatOption = Format.TABLE,
    as_json: options.JsonFlag = False,
    quiet: options.QuietFlag = False,
) -> None:
    """Shows each app's roots with the variable or default that chose them, then each kind of file with its id.

    Run it first when data seems to be missing: the app may have been started with other variables, or in another
    working directory.
    """
    homes = resolve_homes(load_manifest().apps, Scope(home, data_dir, app))
    known_secrets().add(homes=homes)
    locations = [location for found in homes for location in locate_files(found)]
    form = options.chosen_format(form, as_json)
    if form is Format.JSON:
        print_json({"roots": root_documents(homes), "files": locations})
    elif not quiet:
        print_locations(homes, locations, form)
