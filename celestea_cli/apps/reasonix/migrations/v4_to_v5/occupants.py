"""Read the sessions that are already in the v5 store, and find the one that an unrecorded import has left."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.formats.conversation import Damage
from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.digests import content_digest
from celestea_cli.apps.reasonix.formats.membership import read_membership
from celestea_cli.apps.reasonix.formats.paths import slug_of, stored_path
from celestea_cli.apps.reasonix.formats.stores.payloads import Provenance
from celestea_cli.apps.reasonix.formats.stores.replay import read_store
from celestea_cli.apps.reasonix.formats.stores.store import IMPORT_ORIGINS, SessionStore, open_store
from celestea_cli.apps.reasonix.layout import HEADER, LEGACY, PROTOTYPE, V5_ROOT
from celestea_cli.apps.reasonix.migrations.v4_to_v5.claims import ClaimPart
from celestea_cli.apps.reasonix.migrations.v4_to_v5.read_source import History
from celestea_cli.manifest.home import Home
from celestea_cli.store.states import chunks_of


class Occupant(Struct, frozen=True):
    """A sound session that is already in the v5 store."""

    digest: str
    provenance: Provenance | None


class Occupants:
    def __init__(self, home: Home, accounted: Collection[str]) -> None:
        """`accounted` names the sessions whose source the registry or the ledger still knows."""
        self._home = home
        self._root = home.root("state") / V5_ROOT
        self._accounted = accounted
        self._adopted: set[str] = set()
        self.named = cache(self._read)

    def adopt(self, part: ClaimPart) -> str | None:
        """Return the session that was made from this source though no record says so. Each is given out once."""
        facts, path = part.facts, part.facts.source.path
        made_from = facts.provenance and stored_path(facts.provenance.path).name.casefold()
        owners = self._home.once(read_membership).owners
        stores = sorted(
            self._unrecorded.get(made_from or "", ()),
            key=lambda it: (slug_of(owners[it.folder.name].cwd) != facts.source.base.path.name, it.folder.name),
        )
        for store in stores:
            name = store.folder.name
            may_be_its = not facts.is_native or name == path.name or name.startswith("migr-")
            with suppress(OSError):
                if may_be_its and name not in self._adopted and _is_made_from(store, part) and self.named(name):
                    self._adopted.add(name)
                    return name
        return None

    def holds(self, name: str, history: History) -> bool:
        return _starts_with(self._root / name, history)

    @cached_property
    def _unrecorded(self) -> dict[str, list[SessionStore]]:
        """Index the imports by the name of their manifest's source. A copy of a plain v4 store has none."""
        membership, stores = self._home.once(read_membership), defaultdict(list)
        for name, owner in membership.owners.items():
            if owner.origin in IMPORT_ORIGINS and name not in self._accounted and name not in membership.buried:
                store = open_store(self._root / name)
                source = store.manifest.source
                stores[stored_path(source.path).name.casefold() if source else ""].append(store)
        return stores

    def _read(self, name: str) -> Occupant | None:
        session = open_store(self._root / name)
        conversation = read_store(session.folder)
        is_damaged = any(flaw.damage is not Damage.UNKNOWN_KEY for flaw in conversation.flaws)
        if is_damaged or not (session.folder / HEADER).is_file():
            return None
        return Occupant(content_digest(conversation.messages, conversation.as_stored), session.manifest.source)


def _is_made_from(store: SessionStore, part: ClaimPart) -> bool:
    """Tell by what a session keeps of its source, which stays as it was when the session is continued."""
    facts, path, history = part.facts, part.facts.source.path, part.history
    if facts.is_copied:
        source = open_store(path)
        is_twin = source.manifest.created_at in ("", store.manifest.created_at)
        return is_twin and _start_digest(store.log, source.log.stat().st_size) == facts.log_digest
    if facts.source.is_transcript and store.manifest.source and store.manifest.source.legacy_head_id != history.head:
        return False
    kept = store.folder / LEGACY / path.name if facts.source.is_transcript else store.folder / PROTOTYPE
    if keys.source_fingerprint(kept, is_transcript=facts.source.is_transcript) == facts.fingerprint:
        return True
    # The files also change when only another head grows.
    return _starts_with(store.folder, history)


def _starts_with(folder: Path, history: History) -> bool:
    return history.length > 0 and content_digest(read_store(folder).messages[: history.length]) == history.target_digest


def _start_digest(path: Path, size: int) -> str:
    digest = hashlib.sha256()
    for chunk in chunks_of(path):
        digest.update(chunk[:size])
        if (size := size - len(chunk)) <= 0:
            break
    return digest.hexdigest()
