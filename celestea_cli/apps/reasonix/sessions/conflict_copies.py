"""Find the copies that sync tools have made of sessions' logs, folders and transcripts."""

from collections import defaultdict
from pathlib import Path

from celestea_cli.apps.reasonix.formats.conversation import Conversation, unreadable
from celestea_cli.apps.reasonix.formats.folders import Place, read_layout
from celestea_cli.apps.reasonix.formats.stores import frames
from celestea_cli.apps.reasonix.formats.stores.replay import Replay
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.formats.transcripts.transcript import read_transcript
from celestea_cli.apps.reasonix.layout import EVENT_LOG, FRAME_LOG, stem_of, transcript_of
from celestea_cli.common.conflict_copies import original_of, originals_among
from celestea_cli.common.folders import list_folder
from celestea_cli.manifest.home import Home


def conflict_copies(home: Home) -> dict[Path, Path]:
    """Map each conflict copy to the session that it was made from. Call it as `home.once(conflict_copies)`."""
    layout, found = home.once(read_layout), dict[Path, Path]()
    stores = dict.fromkeys(layout.folders)
    for folder in stores:
        logs = (it for it in list_folder(folder, {}) if it.name != FRAME_LOG and it.name.endswith(".frames"))
        found |= {Path(log): folder for log in logs if original_of(log.name, FRAME_LOG) == FRAME_LOG}
    siblings: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path in (*stores, *(transcript.path for transcript in layout.transcripts)):
        siblings[path.parent][stem_of(path)] = path
    for paths in siblings.values():
        for copy, original in ((paths[one], paths[other]) for one, other in originals_among(paths).items()):
            if open_store(copy).manifest.session_id == original.name if copy in stores else _are_akin(copy, original):
                found[copy] = original
    for path in (aside.path for aside in layout.asides.values() if aside.place is Place.CONFLICT_COPY):
        found[path] = transcript_of(path.with_name(original_of(path.name, EVENT_LOG) or path.name))
    return found


def read_log_copy(log: Path) -> Conversation:
    """Read a conflict copy of a frame log, with the content of the session in whose folder it lies."""
    try:
        return Replay(open_store(log.parent), log=log).read(frames.read_commits(log))
    except OSError as error:
        return Conversation(flaws=[unreadable(log, error)])


def _are_akin(copy: Path, original: Path) -> bool:
    """Tell a transcript's conflict copy from a session that is only named alike, such as `notes 2`."""
    if "conflict" in copy.name.lower():
        return True
    histories = (read_transcript(path).selected.messages for path in (copy, original))
    ours, theirs = (next((it.content for it in history if it.is_from_user), None) for history in histories)
    return ours == theirs
