"""A session's folder: which generation it is, and where its log and content lie."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw, unreadable
from celestea_cli.apps.reasonix.formats.paths import stored_path
from celestea_cli.apps.reasonix.formats.stores import frames, v3
from celestea_cli.apps.reasonix.formats.stores.payloads import Provenance
from celestea_cli.apps.reasonix.formats.stores.records import CODEC, PROTOTYPE_CODEC, Commit
from celestea_cli.apps.reasonix.layout import CONTENT, FRAME_LOG, LINE_LOG, MANIFEST, PROTOTYPE
from celestea_cli.common.words import quoted
from celestea_cli.formats.documents import Document, FaultKind, read_document
from celestea_cli.formats.encoding import Encoding

NEWEST_REVISION = 3
IMPORT_ORIGINS = ("canonical-v4-import", "legacy-import")
ORIGINS = ("new", "fork", *IMPORT_ORIGINS)

_V3_FORMATS = {
    PROTOTYPE_CODEC: "v3-prototype",
    "reasonix.session.linear/v3": "v3",
    "reasonix.session.linear/v3.1": "v3.1",
}


class StoreManifest(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    schema_version: int = 0
    codec: str = ""
    storage_revision: int = 0
    content_root: str = ""
    session_id: str = ""
    created_at: str = ""
    writer_generation: int = 0
    inherited_event_count: int = 0
    source: Provenance | None = None


class SessionStore(Struct, frozen=True):
    folder: Path
    manifest: StoreManifest
    """The store's manifest, which is empty if it cannot be read."""
    flaw: Flaw | None
    """What the app would refuse the manifest for. The log is read all the same."""

    @property
    def has_frames(self) -> bool:
        if self.manifest.codec in _V3_FORMATS:
            return False
        return self.manifest.codec == CODEC or not os.path.exists(self.folder / LINE_LOG)

    @property
    def format(self) -> str:
        """Return the store's generation: `v4`, `v4-draft`, `v3-prototype`, `v3` or `v3.1`."""
        if not self.has_frames:
            return _V3_FORMATS.get(self.manifest.codec, "v3")
        return "v4" if self.manifest.storage_revision or self.flaw else "v4-draft"

    @property
    def is_fork(self) -> bool:
        """Tell whether this is a user's branch or rewind in the same format. A converted draft keeps its original."""
        source = self.manifest.source
        if source is None or source.version != self.manifest.codec:
            return False
        original = read_document(self.folder / PROTOTYPE / MANIFEST).fields
        return original.get("sessionId") != stored_path(source.path).name

    @property
    def log(self) -> Path:
        return self.folder / (FRAME_LOG if self.has_frames else LINE_LOG)

    @property
    def content_root(self) -> Path:
        own = self.folder / CONTENT
        is_own = self.manifest.content_root == CONTENT if self.manifest.codec else os.path.isdir(own)
        return own if is_own else self.folder.parent / CONTENT

    @property
    def v3_codec(self) -> str | None:
        return self.manifest.codec if self.manifest.codec in _V3_FORMATS else None

    def commits(self) -> Iterator[Commit | Flaw]:
        try:
            yield from frames.read_commits(self.log) if self.has_frames else v3.read_commits(self.log, self.v3_codec)
        except OSError as error:
            yield unreadable(self.log, error)


def open_store(folder: Path, session_id: str | None = None) -> SessionStore:
    """Read a store's manifest. Give `session_id` for a folder that has another name, such as a staged copy."""
    path = folder / MANIFEST
    return store_of(path, read_document(path), session_id)


def store_of(path: Path, document: Document, session_id: str | None = None) -> SessionStore:
    """Return the store whose manifest, at `path`, has been read already."""
    folder = path.parent
    if document.fault:
        damage = Damage.UNREADABLE if document.fault.kind is FaultKind.UNREADABLE else Damage.MANIFEST
        return SessionStore(folder, StoreManifest(), Flaw(damage, path, str(document.fault)))
    try:
        manifest = gojson.decode(document.data, StoreManifest)
    except gojson.GoError as error:
        version = document.fields.get("schemaVersion")
        if isinstance(version, int) and version > 4:  # A later schema may have any shape.
            return SessionStore(folder, StoreManifest(), Flaw(Damage.UNSUPPORTED, path, f"schema {version} is unknown"))
        return SessionStore(folder, StoreManifest(), Flaw(Damage.MANIFEST, path, f"not a manifest: {error}"))
    refusal = _refusal(manifest, session_id or folder.name)
    if not refusal and document.encoding is not Encoding.UTF8:
        refusal = Damage.ENCODING, "the file has a byte order mark or is UTF-16 or UTF-32"
    return SessionStore(folder, manifest, refusal and Flaw(refusal[0], path, refusal[1]))


def _refusal(manifest: StoreManifest, name: str) -> tuple[Damage, str] | None:
    version, codec = manifest.schema_version, manifest.codec
    if not version or not codec:
        return Damage.MANIFEST, "it names no schema version or no codec"
    if not ((version, codec) == (4, CODEC) or (version == 3 and codec in _V3_FORMATS)):
        return Damage.UNSUPPORTED, f"schema {version} with the codec {quoted(codec)} is unknown"
    if manifest.storage_revision > NEWEST_REVISION:
        return Damage.UNSUPPORTED, f"storage revision {manifest.storage_revision} is later than {NEWEST_REVISION}"
    if not manifest.session_id.strip() or (manifest.storage_revision and manifest.session_id != name):
        return Damage.MANIFEST, f"its sessionId {quoted(manifest.session_id)} is not its folder's name"
    return None
