"""The stated limits. Past one a file is reported as not checked, and never as damaged."""

MAX_BYTES = 128 * 1024 * 1024
MAX_DEPTH = 200
MAX_EXACT_INTEGER = 2**53
"""Up to here a double, and so a JavaScript app, holds every whole number exactly."""

TOO_LARGE = "larger than the 128 MiB limit"
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"


class LimitError(Exception):
    """The input is past a stated limit, which the message names."""
