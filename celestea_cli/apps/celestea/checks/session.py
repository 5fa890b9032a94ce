"""The check of one session's folder, which reads each of its logs once."""

from collections import deque
from collections.abc import Iterator

from celestea_cli.apps.base import Check, Inspection
from celestea_cli.apps.celestea.checks.attachments import check_hash, check_mentions
from celestea_cli.apps.celestea.checks.history import History, check_ending, check_segments, missing_log
from celestea_cli.apps.celestea.checks.sidecars import CHECKPOINT, SIDECARS, check_degraded, check_sidecar
from celestea_cli.apps.celestea.formats.checkpoint import read_checkpoint
from celestea_cli.apps.celestea.layout import LOG_NAME, Layout, SessionFolder, Shelf, read_layout, segment_number
from celestea_cli.formats.documents import Document
from celestea_cli.model.findings import Finding

_LOG = "celestea.session-log"
_SEGMENT = "celestea.session-segment"
_PRECOMPACT = "celestea.precompact"
_ATTACHMENT = "celestea.attachment"


def check_session(inspection: Inspection) -> Iterator[Finding]:
    files = inspection.files()
    for image in inspection.files(_ATTACHMENT):
        yield from check_hash(image)
    if not inspection.home.roots:
        yield from _check_each_alone(inspection)
    elif files:
        layout = inspection.home.once(read_layout)
        session = layout.sessions.get(files[0].base)
        if session and session.shelf is not Shelf.TRASH:
            for file in inspection.files(*SIDECARS):
                yield from check_sidecar(file, inspection.document(file), session.id, inspection.home)
            yield from _check_history(inspection, session, layout)


def _check_each_alone(inspection: Inspection) -> Iterator[Finding]:
    """A file that was named may begin and end in the middle of a turn."""
    for file in inspection.files(_LOG, _SEGMENT):
        yield from History(from_start=False).read(inspection, file)
    for file in inspection.files(CHECKPOINT):
        yield from check_degraded(file, read_checkpoint(inspection.document(file), None))


def _check_history(inspection: Inspection, session: SessionFolder, layout: Layout) -> Iterator[Finding]:
    checkpoint = read_checkpoint(Document(), session.id)
    for file in inspection.files(CHECKPOINT):
        checkpoint = read_checkpoint(inspection.document(file), session.id)
        yield from check_degraded(file, checkpoint)

    segments = sorted(inspection.files(_SEGMENT), key=lambda file: segment_number(file.path.name) or 0)
    current = inspection.files(_LOG)
    yield from check_segments(segments)
    if segments and not current:
        yield missing_log(session, layout)

    history = History(checkpoint.open_turn)
    for file in segments + current:
        yield from history.read(inspection, file)
    is_sound = all(map(inspection.is_sound, segments + current))
    yield from check_ending(history, checkpoint, session.path / LOG_NAME, is_sound=is_sound)

    earlier = History()
    for file in inspection.files(_PRECOMPACT):
        deque(earlier.read(inspection, file), maxlen=0)  # The app never reads it, so only its images matter.
    yield from check_mentions(earlier.attachments | history.attachments, session.path)


SESSION = Check(
    check_session, (_LOG, _SEGMENT, _PRECOMPACT, *SIDECARS, "celestea.compression", _ATTACHMENT), per="place"
)
