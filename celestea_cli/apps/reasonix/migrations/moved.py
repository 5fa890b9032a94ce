"""Recognise earlier imports in a home that was moved or copied since, where no key matches any more."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from celestea_cli.apps.reasonix.desktop import keys
from celestea_cli.apps.reasonix.desktop.registry import Registry
from celestea_cli.apps.reasonix.layout import Layout


def mappings_now(registry: Registry, layout: Layout, state: Path) -> dict[str, dict[str, Any]]:
    """The registry's mappings, and those from the home's former place under the keys that they would have here."""
    mappings = registry.table("sourceMappings")
    sources = {str(source.path) for source in (*layout.stores, *layout.transcripts)}
    moved = {}
    for key, mapping in mappings.items():
        path = str(mapping.get("path") or "")
        if path not in sources and not Path(path).is_relative_to(state):
            here = state.joinpath(*_within_home(Path(path).parts))
            if str(here) in sources:
                _, review, fingerprint = key.partition(keys.REVIEW)
                moved[keys.mapping_key(here, str(mapping.get("headId") or "")) + review + fingerprint] = mapping
    return moved | mappings


def _within_home(parts: tuple[str, ...]) -> Iterable[str]:
    return parts[-4:] if parts[-4:-3] == ("projects",) else parts[-2:]
