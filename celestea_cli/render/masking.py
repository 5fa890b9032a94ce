"""Give every output primitive the masker of the run in progress."""

from contextvars import ContextVar

from celestea_cli.apps.known_secrets import KnownSecrets

# Each run has a context of its own, so none sees another's.
_KNOWN: ContextVar[KnownSecrets] = ContextVar("known secrets")


def known_secrets() -> KnownSecrets:
    known = _KNOWN.get(None)
    if known is None:
        _KNOWN.set(known := KnownSecrets())
    return known


def mask(text: str) -> str:
    return known_secrets().masker.mask(text)


def mask_raw(text: str) -> str:
    return known_secrets().masker.mask_raw(text)
