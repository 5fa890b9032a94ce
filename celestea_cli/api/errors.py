"""Define the API's errors, and turn the package's own failures into them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from celestea_cli.apps.known_secrets import KnownSecrets
from celestea_cli.model import errors
from celestea_cli.store import conflicts

_ADVICE_ON_AN_OPTION = re.compile(r"(?:; if [^;,]*)?[;,] [^;,]* --[a-z][^;]*")


class Error(Exception):
    """A call failed. This is the base of the other errors, and stands by itself for a failed write."""


class BusyError(Error):
    """The app or another writer is using the data, or changed a file after it was read."""


class InputError(Error):
    """An argument or a file cannot be used, or a result would not parse or would newly break its schema."""


class NoDataError(Error):
    """The home, file or folder does not exist."""


class ConflictError(Error):
    """An operation cannot be taken back, because its files have changed since."""


_KINDS: dict[type[Exception], type[Error]] = {
    errors.BusyError: BusyError,
    errors.NoDataError: NoDataError,
    FileNotFoundError: NoDataError,
    conflicts.ConflictError: ConflictError,
    errors.InputError: InputError,
    errors.UsageError: InputError,
    OSError: InputError,
    ValueError: InputError,
    errors.CommandError: Error,
}


@contextmanager
def public_errors(secrets: KnownSecrets) -> Iterator[None]:
    """Raise each expected failure of this block as an `Error`, masked and without advice on the command line."""
    try:
        yield
    except tuple(_KINDS) as error:
        kind = next(public for private, public in _KINDS.items() if isinstance(error, private))
        raise kind(secrets.masker.mask(_ADVICE_ON_AN_OPTION.sub("", str(error)))) from None
