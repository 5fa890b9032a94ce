"""Scrub a Reasonix home, and put right the checksums, references and digests that the change would break."""

import hashlib
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from celestea_cli.apps.leaks import LeakSearch
from celestea_cli.apps.reasonix import layout
from celestea_cli.apps.reasonix.formats.conversation import Damage
from celestea_cli.apps.reasonix.formats.desktop.keys import source_fingerprint
from celestea_cli.apps.reasonix.formats.digests import identity
from celestea_cli.apps.reasonix.formats.packed import PAYLOAD
from celestea_cli.apps.reasonix.formats.stores import content
from celestea_cli.apps.reasonix.formats.stores.append import plan_stale_caches
from celestea_cli.apps.reasonix.formats.stores.cache import read_cache
from celestea_cli.apps.reasonix.formats.stores.frames import rewritten_frames
from celestea_cli.apps.reasonix.formats.stores.replay import read_store
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.formats.transcripts.context import prefix_hash
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript
from celestea_cli.apps.reasonix.guards import session_locks
from celestea_cli.apps.scrub import WHY, Scrub, Scrubber
from celestea_cli.formats.documents import read_document
from celestea_cli.formats.limits import MAX_BYTES
from celestea_cli.model.advice import DOCTOR, Command
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import Edit, Plan, Remove, Step, Write, joined
from celestea_cli.model.stamp import Stamp

_Marks = dict[tuple[object, ...], str]
"""The digests and ids that follow from a session's content, each under a name for what it covers."""

_MARK = re.compile(rb"\b(?:[0-9a-f]{64}|[0-9a-f]{32}|[0-9A-Z]{26})\b")
_REF = re.compile(rb'"(?:payload|content)Ref":\s*\{[^{}]*?"digest":\s*"([0-9a-f]{64})"[^{}]*\}')
_REF_SIZE = re.compile(rb'("bytes":\s*)[0-9]+')
_REF_INDEX = re.compile(rb'("indexDigest":\s*")[0-9a-f]+')
_CACHES = (layout.RECOVERY_CACHE, layout.QUERY_CACHE)
_RENEW = "renew the digests of the changed text"


class HomeScrub:
    def __init__(self, scrub: Scrub) -> None:
        self._scrub = scrub
        self._renames: dict[bytes, bytes] = {}
        self._objects: dict[bytes, tuple[int, str]] = {}
        """The size and index digest of each new content object, by the digest of the one that it replaces."""

    def plans(self) -> Iterator[Plan]:
        scrub = self._scrub
        leaking = list(filter(scrub.may_change, scrub.leaking))
        objects = [path for path in leaking if content.is_digest(path.name) and layout.CONTENT in path.parts]
        logs = [path for path in scrub.files if layout.is_framed(path)]
        witnesses = [*logs, *(path for path in scrub.files if path.name == layout.RECENT)]
        touched = [*(it for it in leaking if it not in objects), *self._mentioning(witnesses, objects)]
        transcripts = sorted(set(filter(None, map(_transcript_of, touched))))
        touched += [path for path in scrub.files if path.name in layout.OWN_FILES and _descends(path, transcripts)]
        stores = sorted(filter(partial(self._is_free, touched), set(filter(None, map(_store_of, touched)))))
        touched = [path for path in dict.fromkeys(touched) if path not in scrub.left]
        marks = {source: _marks(source) for source in (*transcripts, *stores)}
        flaws = {store: len(read_store(store).flaws) for store in stores}
        guards = [lock for it in stores for lock in session_locks(it / layout.FRAME_LOG)]
        guards += [lock for it in transcripts if layout.LEGACY not in it.parts for lock in session_locks(it)]
        locked = Plan(guards=tuple(guards), folder_mode=0o700)

        yield joined([locked, self._plan_caches(stores, transcripts, touched), self._plan_objects(objects)])
        texts = [path for path in touched if path not in logs]
        yield joined([locked, scrub.plan_texts(texts)])
        self._learn(marks, transcripts)
        texts += [layout.sidecar(it, ending) for it in transcripts for ending in layout.STAMPED]
        renewed = scrub.plan_texts((it for it in dict.fromkeys(texts) if it in scrub.files), self._renewed, _RENEW)
        yield joined([locked, renewed, self._plan_logs(path for path in touched if path in logs)])
        for store in stores:
            if len(read_store(store).flaws) > flaws[store]:
                raise InputError(f"a secret is part of the structure of {store}, so nothing was changed")
        self._learn(marks, marks)
        records = [it for it in (layout.registry_path(scrub.home), layout.ledger_path(scrub.home)) if it in scrub.files]
        spent = self._plan_old_objects(objects, self._mentioning(witnesses, objects))
        yield joined([locked, spent, scrub.plan_texts(records, self._renamed, "keep the imported sources recognised")])

    def _mentioning(self, files: list[Path], objects: list[Path]) -> list[Path]:
        search = LeakSearch(path.name for path in objects)
        return [path for path in files if objects and self._scrub.holds(path, search)]

    def _is_free(self, touched: list[Path], store: Path) -> bool:
        """Tell whether a store can do without its recovery cache. If not, all its files are left, with the reason.

        A deleted session's list of recent messages is scrubbed as text, unless its checkpoints hold more.
        """
        if not (store / layout.MANIFEST).exists() and not open_store(store).log.exists():
            if (cache := read_cache(store)).entries or not cache.messages:
                return False
            advice = Command("sessions rescue", layout.cache_of(store)) + " saves it; then delete this cache"
            reason = "it is the last copy of a deleted session; " + advice
        else:
            damage = {flaw.damage for flaw in read_store(store).flaws} - {Damage.TORN_TAIL}
            if Damage.UNSUPPORTED in damage:
                reason = "a newer Reasonix wrote this session; delete the session in the app"
            elif Damage.LOST_END in damage or (damage and layout.cache_of(store).exists()):
                reason = "the session's cache may hold turns that its log has lost; mend it as " + DOCTOR + " says"
            else:
                return True
        self._scrub.left |= {path: reason + ", and scrub again" for path in touched if _store_of(path) == store}
        return False

    def _plan_caches(self, stores: list[Path], transcripts: list[Path], touched: list[Path]) -> Plan:
        """Plan to remove what the app rebuilds. A database goes unsearched, since its pages may split a secret."""
        caches = {
            layout.sidecar(it, end) for it in transcripts if layout.LEGACY not in it.parts for end in layout.INDEXES
        }
        caches |= {it.parent / layout.QUERY_CACHE / it.name for it in stores}
        caches |= {it.parent for it in touched if it.parent.parent.name == layout.QUERY_CACHE}
        deleted = set(filter(None, map(_store_of, touched))).difference(stores)
        caches |= {layout.cache_of(it) / layout.CHECKPOINTS for it in deleted}
        if touched and self._scrub.home.may_change(catalogs := self._scrub.home.root("state") / layout.CACHE):
            caches.add(catalogs)
        steps = tuple(Remove(it, Stamp.of(it), why="set the stale cache aside") for it in sorted(caches) if it.exists())
        return joined([Plan(steps), *map(plan_stale_caches, stores)])

    def _plan_objects(self, objects: list[Path]) -> Plan:
        steps: dict[Path, Step] = {}
        for path in objects:
            old = path.read_bytes() if path.stat().st_size <= MAX_BYTES else b""
            new = self._scrub.replaced(old)
            if new == old or not old.startswith(b"{") or hashlib.sha256(old).hexdigest() != path.name:
                self._scrub.left[path] = "it is an attachment or is damaged; delete its session in the app, and then it"
                continue
            ref, files = content.stored(new)
            self._objects[path.name.encode()] = ref.bytes, ref.index_digest
            self._renames[path.name.encode()] = ref.digest.encode()
            for name, data in files.items():
                if not (target := path.parents[3] / name).exists():
                    steps[target] = Write(target, None, data, 0o600, path.stat().st_mtime_ns, shown=False, why=WHY)
        return Plan(tuple(steps.values()))

    def _plan_old_objects(self, objects: list[Path], witnesses: list[Path]) -> Plan:
        spent = []
        for path in (it for it in objects if it not in self._scrub.left):
            if self._mentioning([it for it in witnesses if it.is_relative_to(path.parents[4])], [path]):
                self._scrub.left[path] = "a damaged session still needs it; mend that as " + DOCTOR + " says"
            else:
                spent += [path, path.parents[3] / content.index_name(path.name)]
        return Plan(tuple(Remove(it, Stamp.of(it), why="remove the replaced content") for it in spent if it.exists()))

    def _plan_logs(self, logs: Iterable[Path]) -> Plan:
        steps = []
        for path in filter(self._scrub.may_change, logs):
            if (stamp := Stamp.of(path)) and (splices := tuple(rewritten_frames(path, self._record))):
                steps.append(Edit(path, stamp, splices, keep_mtime=True, binary=True, why=WHY))
        return Plan(tuple(steps))

    def _record(self, text: bytes) -> bytes:
        return PAYLOAD.sub(self._payload, _REF.sub(self._reference, self._scrub.replaced(text)))

    def _payload(self, match: re.Match[bytes]) -> bytes:
        with suppress(ValueError):
            if (new := self._renamed(self._scrub.replaced(old := b64decode(match[1])))) != old:
                return b'"payload":"%s"' % b64encode(new)
        return match[0]

    def _reference(self, match: re.Match[bytes]) -> bytes:
        if match[1] not in self._objects:
            return match[0]
        size, index = self._objects[match[1]]
        return _REF_INDEX.sub(rb"\g<1>" + index.encode(), _REF_SIZE.sub(rb"\g<1>%d" % size, self._renamed(match[0])))

    def _renewed(self, text: bytes) -> bytes:
        return self._renamed(_REF.sub(self._reference, text))

    def _renamed(self, text: bytes) -> bytes:
        return _MARK.sub(lambda mark: self._renames.get(mark[0], mark[0]), text)

    def _learn(self, marks: dict[Path, _Marks], sources: Iterable[Path]) -> None:
        """Note what each digest and id of these sources has become."""
        for source in sources:
            pairs = ((marks[source].get(name, new), new) for name, new in _marks(source).items())
            self._renames |= {old.encode(): new.encode() for old, new in pairs if old != new}


def _marks(source: Path) -> _Marks:
    marks: _Marks = {}
    is_transcript = not source.is_dir()
    with suppress(OSError):
        marks["fingerprint",] = source_fingerprint(source, is_transcript=is_transcript)
    if is_transcript:
        histories = {head.id: head.messages for head in read_transcript(source).heads}
        context = read_document(layout.sidecar(source, layout.CONTEXT)).fields.get("projection")
        if isinstance(context, dict) and type(count := context.get("covered_count")) is int:
            marks |= {("context", head): prefix_hash(messages[:count]) for head, messages in histories.items()}
    else:
        histories = {"": read_store(source).messages}
    for head, messages in histories.items():
        running, chained = hashlib.sha256(), ""
        for index, message in enumerate(messages):
            running.update((text := identity(message)) + b"\n")
            chained = hashlib.sha256(chained.encode() + b"\0" + text).hexdigest()
            marks |= {(head, index, "all"): running.hexdigest(), (head, index, "chain"): chained}
            marks[head, index, "id"] = message.id  # One that is not stored is derived from the text.
    return marks


def _transcript_of(path: Path) -> Path | None:
    transcript = layout.transcript_of(path)
    is_history = path.suffix == ".jsonl" and path.name != layout.LINE_LOG and layout.is_transcript_name(transcript.name)
    return transcript if is_history else None


def _store_of(path: Path) -> Path | None:
    """Return the store whose own file or cache this is."""
    if path.parent.parent.name in _CACHES:
        return layout.store_of(path.parent)
    is_own = path.name in layout.OWN_FILES and not path.parent.match(layout.PROTOTYPE)
    return path.parent if is_own and path.parent.parent.name in (*layout.STORE_ROOTS, layout.V5_FOLDER) else None


def _descends(path: Path, transcripts: list[Path]) -> bool:
    """Tell whether a store's file may share message ids with one of these transcripts."""
    store = path.parent
    return layout.transcript_beside(store) in transcripts or any(it.parent.parent == store for it in transcripts)


SCRUBBER = Scrubber(lambda scrub: HomeScrub(scrub).plans())
