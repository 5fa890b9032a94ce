"""Answer the shells' completion scripts."""

from collections.abc import Sequence
from contextlib import suppress

from celestea_cli.cli.commands.sessions.session_options import open_catalog
from celestea_cli.cli.options import user_path
from celestea_cli.cli.run import Run
from celestea_cli.render.text import safe_line


def print_session_ids(words: Sequence[str]) -> None:
    """Print each session's id. `words` is nothing or `--home DIR`.

    A message would land in the line being typed, so a failure gives none.
    """
    with suppress(Exception):
        home = user_path(words[-1].removeprefix("--home=")) if words else None
        for found in open_catalog(Run(home=home)).sessions:
            if safe_line(found.session.id) == found.session.id:
                print(found.session.id)
