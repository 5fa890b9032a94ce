"""The check of one session's folder, which reads each of its logs once."""

from collections import deque
from collections.abc import Generator, Iterator

from celestea_cli.apps.base import Check, CheckContext
from celestea_cli.apps.celestea.checks.attachments import check_hash, check_mentions
from celestea_cli.apps.celestea.checks.history import History, check_ending, check_segments, missing_log
from celestea_cli.apps.celestea.checks.sidecars import (
    CHECKPOINT,
    SIDECARS,
    check_blocks,
    check_degraded,
    check_sidecar,
    summarised_turns,
)
from celestea_cli.apps.celestea.formats.checkpoint import read_checkpoint
from celestea_cli.apps.celestea.layout import LOG_NAME, Layout, Lifecycle, SessionFolder, read_layout, segment_number
from celestea_cli.formats.documents import Document
from celestea_cli.model.findings import Finding

_LOG = "celestea.session-log"
_SEGMENT = "celestea.session-segment"
_PRECOMPACT = "celestea.precompact"
_COMPRESSION = "celestea.compression"
_ATTACHMENT = "celestea.attachment"


def check_session(context: CheckContext) -> Iterator[Finding]:
    files, home = context.files(), context.home
    history = History()
    summarised: list[range] = []
    for file in context.files(_COMPRESSION):
        document = context.document(file)
        yield from check_blocks(file, document)
        summarised = list(summarised_turns(document))
    if not home.is_whole:
        yield from _check_each_alone(context)
    elif files:
        layout = home.once(read_layout)
        session = layout.sessions.get(files[0].base)
        if session and session.lifecycle is not Lifecycle.TRASH:
            for file in context.files(*SIDECARS):
                yield from check_sidecar(file, context.document(file), session.id, home)
            history = yield from _check_history(context, session, layout, summarised)
    for image in context.files(_ATTACHMENT):
        yield from check_hash(image, history.images, home)


def _check_each_alone(context: CheckContext) -> Iterator[Finding]:
    """Check files without their session. A file that was named may begin and end in the middle of a turn."""
    for file in context.files(_LOG, _SEGMENT):
        yield from History(from_start=False).read(context, file)
    for file in context.files(CHECKPOINT):
        yield from check_degraded(file, read_checkpoint(context.document(file), None))


def _check_history(
    context: CheckContext, session: SessionFolder, layout: Layout, summarised: list[range]
) -> Generator[Finding, None, History]:
    checkpoint = read_checkpoint(Document(), session.id)
    for file in context.files(CHECKPOINT):
        checkpoint = read_checkpoint(context.document(file), session.id)
        yield from check_degraded(file, checkpoint)

    segments = sorted(context.files(_SEGMENT), key=lambda file: segment_number(file.path.name) or 0)
    current = context.files(_LOG)
    yield from check_segments(segments, context.home, session.id)
    if segments and not current:
        yield missing_log(session, layout)

    history = History(checkpoint.open_turn, summarised)
    for file in segments + current:
        yield from history.read(context, file)
    is_sound = all(map(context.is_sound, segments + current))
    yield from check_ending(history, checkpoint, session.path / LOG_NAME, is_sound=is_sound)

    earlier = History()
    for file in context.files(_PRECOMPACT):
        deque(earlier.read(context, file), maxlen=0)  # The app never reads it, so only its images matter.
    unsent = earlier.unsent_images | earlier.images | history.unsent_images
    yield from check_mentions(history.images, unsent, session.path, context.home)
    return history


SESSION = Check(check_session, (_LOG, _SEGMENT, _PRECOMPACT, *SIDECARS, _COMPRESSION, _ATTACHMENT), per="place")
