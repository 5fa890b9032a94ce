"""Tell whether a source has been imported into v5, from the ledger and the registry, wherever the home lies now."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.desktop.ledger import Receipt, read_ledger
from celestea_cli.apps.reasonix.formats.desktop.projects import read_tabs
from celestea_cli.apps.reasonix.formats.desktop.registry import GLOBAL, read_registry
from celestea_cli.apps.reasonix.formats.folders import bases_by_path, read_layout
from celestea_cli.apps.reasonix.formats.paths import is_absolute, is_same_folder, place_in_home, slug_of, stored_path
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.layout import GLOBAL_WORKSPACE, PROJECTS, V5_ROOT, fixed_path, global_root
from celestea_cli.formats.loose import text_in
from celestea_cli.manifest.home import Home


class Imports(Struct, frozen=True):
    mappings: dict[str, list[dict[str, Any]]]
    """The first import and then those of later work, by the mapping key that their source has in this place."""
    recorded: set[tuple[str, str]]
    """Each target with the digest of a source that went into it. A move leaves these true, unlike the ledger's keys."""
    sources: set[Path]
    """The sources that have a mapping."""

    def find(
        self,
        mapping_keys: Iterable[str],
        receipts: Iterable[Receipt],
        fingerprint: str,
        digests: Callable[[], Collection[str]],
    ) -> tuple[str, str] | None:
        """Return the key and the target of the import that holds a source as it is now, or None.

        A source is compared with its own state then. A target may grow, so is never compared.
        """
        for receipt in receipts:
            if not receipt.digest or receipt.digest in digests():
                return receipt.key, receipt.target
        for row in (row for key in mapping_keys for row in self.mappings.get(key, ())):
            target = row["sessionId"]
            if row["fingerprint"] == fingerprint or any((target, it) in self.recorded for it in digests()):
                return text_in(row, "sourceKey"), target
        return None


def read_imports(home: Home) -> Imports:
    """Gather the records of a home's imports. Call it as `home.once(read_imports)`."""
    sources = {str(path): path for path in home.once(bases_by_path)}
    namesakes: dict[str, list[Path]] = defaultdict(list)
    for path in sources.values():
        namesakes[path.name.casefold()].append(path)
    mappings: dict[str, list[dict[str, Any]]] = defaultdict(list)
    rows = sorted(home.once(read_registry).table("sourceMappings").items(), key=lambda it: keys.REVIEW in it[0])
    mapped: set[Path] = set()
    for key, row in rows:
        if text_in(row, "sessionId") and text_in(row, "fingerprint"):
            named = text_in(row, "path")
            alike = namesakes.get(stored_path(named).name.casefold(), ())
            here = [sources[named]] if named in sources else [it for it in alike if _is_source_of(home, row, it)]
            mapped.update(here)
            moved = [keys.mapping_key(it, text_in(row, "headId")) for it in here if named not in sources]
            for name in {key.partition(keys.REVIEW)[0], *moved}:
                mappings[name].append(row)
    ledger = home.once(read_ledger)
    recorded = {(receipt.target, receipt.digest) for receipts in ledger.receipts.values() for receipt in receipts}
    # A failed update may name the first target beside a digest that never went into it.
    firsts = [record for record in ledger.records.values() if not record.get("previousCompletion")]
    recorded |= {(text_in(record, "targetSessionId"), text_in(record, "contentDigest")) for record in firsts}
    return Imports(dict(mappings), recorded, mapped)


def _is_source_of(home: Home, mapping: dict[str, Any], path: Path) -> bool:
    """Tell whether a source is the one that a mapping names elsewhere: the home or its project's folder has moved."""
    if str(place_in_home(stored_path(mapping["path"]), home.root("state"))).casefold() == str(path).casefold():
        return True
    try:
        return bool(mapping["fingerprint"] == keys.source_fingerprint(path, is_transcript=not path.is_dir()))
    except OSError:
        return False


def former_place(home: Home) -> str | None:
    """Return where a home's own files say that it lies, if that is not here. The registry has the last word."""
    state, layout = home.root("state"), home.once(read_layout)
    workspace = home.once(read_registry).workspaces.get(GLOBAL)
    if workspace and (root := stored_path(workspace.root)).name == GLOBAL_WORKSPACE:
        return None if is_same_folder(str(root.parent), str(state)) else str(root.parent)
    manifests = (open_store(it.path).manifest for it in layout.stores)
    named = chain(
        (text_in(row, "path") for row in home.once(read_registry).table("sourceMappings").values()),
        (str(tab.transcript or "") for tab in read_tabs(home)),
        (manifest.source.path for manifest in manifests if manifest.source),
    )
    for path in map(stored_path, filter(is_absolute, named)):
        if (here := place_in_home(path, state)) in home.once(bases_by_path):
            place = str(path.parents[len(here.relative_to(state).parts) - 1])
            if not is_same_folder(place, str(state)):
                return place
    slugs = {base.path.name for base in layout.bases if base.is_global and base.path.parent == state / PROJECTS}
    if not slugs or slug_of(str(global_root(home))) in slugs:
        return None
    return min(slugs).removesuffix(f"-{GLOBAL_WORKSPACE}")


def has_desktop_files(home: Home) -> bool:
    """Tell whether the Desktop app has used this home. One that only the command-line app uses needs no import."""
    files = (fixed_path(home, f"reasonix.{name}") for name in ("registry", "migration-ledger", "projects", "tabs"))
    return any(map(os.path.lexists, (*files, home.root("state") / V5_ROOT)))
