"""The content store: large payloads and images, each named by its SHA-256 and vouched for by an index."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from celestea_cli.apps.reasonix.formats import gojson
from celestea_cli.apps.reasonix.formats.conversation import Damage, Flaw, unreadable
from celestea_cli.apps.reasonix.formats.message import Ref
from celestea_cli.apps.reasonix.layout import CONTENT
from celestea_cli.formats.encoding import open_regular
from celestea_cli.formats.limits import MAX_BYTES, TOO_LARGE
from celestea_cli.model.plan import NewFile
from celestea_cli.store.states import digest_of

BLOCK_BYTES = 1 << 20

_DIGEST = re.compile("[0-9a-f]{64}")


def is_digest(text: str) -> bool:
    """Tell whether a text is a SHA-256 in hex. Only then may it become part of a path."""
    return bool(_DIGEST.fullmatch(text))


def object_name(digest: str) -> str:
    return f"objects/{digest[:2]}/{digest[2:4]}/{digest}"


def index_name(digest: str) -> str:
    return f"indexes/{digest[:2]}/{digest[2:4]}/{digest}.json"


def blocks_of(path: Path) -> Iterator[bytes]:
    with open_regular(path) as file:
        yield from iter(partial(file.read, BLOCK_BYTES), b"")


def index_of(blocks: Iterable[bytes]) -> bytes:
    """Return the index file of an object, to the byte."""
    whole, size, hashes = hashlib.sha256(), 0, []
    for block in blocks:
        whole.update(block)
        size += len(block)
        hashes.append(hashlib.sha256(block).hexdigest() if size > len(block) else whole.hexdigest())
    head = f'{{"version":1,"object":"{whole.hexdigest()}","bytes":{size},"blockBytes":{BLOCK_BYTES},"blocks":'
    return head.encode() + gojson.encode(hashes) + b"}"


def stored(data: bytes) -> tuple[Ref, dict[str, bytes]]:
    """Return the reference to a JSON payload as an object, and the files that it takes in a content store."""
    digest = hashlib.sha256(data).hexdigest()
    index = index_of(data[start : start + BLOCK_BYTES] for start in range(0, len(data), BLOCK_BYTES))
    ref = Ref(
        digest=digest,
        bytes=len(data),
        media_type="application/json",
        index_digest=hashlib.sha256(index).hexdigest(),
        integrity_block_bytes=BLOCK_BYTES,
    )
    return ref, {object_name(digest): data, index_name(digest): index}


def load(root: Path, ref: Ref, *, keep: bool = True) -> tuple[bytes, Flaw | None]:
    """Return an object's bytes, if they are sound and wanted, and what the app would refuse it for."""
    if not is_digest(ref.digest):
        return b"", Flaw(Damage.CONTENT, root, "an event refers to content by a malformed digest")
    path = root / object_name(ref.digest)
    try:
        if path.stat().st_size != ref.bytes:
            return b"", Flaw(Damage.CONTENT, path, "a content object has the wrong size")
        if keep and ref.bytes > MAX_BYTES:
            return b"", Flaw(Damage.PAST_LIMIT, path, f"a payload is {TOO_LARGE}")
        blocks = list(blocks_of(path)) if keep else []
        index = index_of(blocks if keep else blocks_of(path))
    except (FileNotFoundError, NotADirectoryError):
        return b"", Flaw(Damage.CONTENT, path, "a content object is missing")
    except OSError as error:
        return b"", unreadable(path, error)
    if f'"object":"{ref.digest}"'.encode() not in index:
        return b"", Flaw(Damage.CONTENT, path, "a content object does not match its digest")
    return b"".join(blocks), _index_flaw(root / index_name(ref.digest), ref) if ref.index_digest else None


def flaws_of(root: Path, refs: Iterable[Ref]) -> list[Flaw]:
    return [flaw for ref in refs if (flaw := load(root, ref, keep=False)[1])]


def _index_flaw(path: Path, ref: Ref) -> Flaw | None:
    try:
        if digest_of(blocks_of(path)) == ref.index_digest:
            return None
    except (FileNotFoundError, NotADirectoryError):
        return Flaw(Damage.CONTENT_INDEX, path, "a content object's index is missing")
    except OSError as error:
        return unreadable(path, error)
    return Flaw(Damage.CONTENT_INDEX, path, "a content object's index does not match its digest")


def rebuilt_index(root: Path, ref: Ref) -> bytes | None:
    """Return an object's index made anew, if that is the very one that the log vouches for. Raises OSError."""
    index = index_of(blocks_of(root / object_name(ref.digest)))
    return index if hashlib.sha256(index).hexdigest() == ref.index_digest else None


def files_of(root: Path, refs: Iterable[Ref]) -> Iterator[NewFile]:
    """Return those of these objects and their indexes that exist, for a session that is to hold its own content."""
    names = (name(ref.digest) for ref in refs if is_digest(ref.digest) for name in (object_name, index_name))
    return (NewFile(f"{CONTENT}/{name}", root / name) for name in names if (root / name).is_file())


def refs_within(payload: bytes) -> Iterator[Ref]:
    """Yield the images and other objects that a payload refers to."""
    pending: list[Any] = []
    with suppress(gojson.GoError):
        pending.append(gojson.decode(payload, object))
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            digest, size, index = value.get("digest"), value.get("bytes"), value.get("indexDigest")
            if isinstance(digest, str) and is_digest(digest) and type(size) is int and size > 0 and "v" not in value:
                yield Ref(digest=digest, bytes=size, index_digest=index if isinstance(index, str) else "")
            pending += value.values()
        elif isinstance(value, list):
            pending += value
