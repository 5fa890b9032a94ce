"""Find the folders that are our own: those for our state and cache, and an empty one for the demo."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from celestea_cli.manifest.roots import absolute
from celestea_cli.model.errors import UsageError
from celestea_cli.store.atomic import make_folders, write_new

PRIVATE = 0o700


def state_folder() -> Path:
    return _chosen_folder() or _usual_folder("user_state_path")


def cache_folder() -> Path:
    return chosen / "cache" if (chosen := _chosen_folder()) else _usual_folder("user_cache_path")


def _chosen_folder() -> Path | None:
    chosen = os.environ.get("CELESTEA_CLI_STATE_DIR", "").strip()
    return absolute(os.path.expanduser(chosen)) if chosen else None


def _usual_folder(kind: str) -> Path:
    import platformdirs

    folder: Path = getattr(platformdirs, kind)("celestea-cli", appauthor=False)
    home = Path.home()
    if _is_root_in_anothers(home) and folder.is_relative_to(home):
        return Path("~root").expanduser() / folder.relative_to(home)
    return folder


def _is_root_in_anothers(home: Path) -> bool:
    """Whether `sudo` kept a user's HOME. A private folder of root's in their journal would lock them out of it."""
    return hasattr(os, "geteuid") and os.geteuid() == 0 and home.is_dir() and home.stat().st_uid != 0


def empty_folder(wanted: Path | None) -> Path:
    """Return the folder asked for, which must be new or empty, or else a new temporary one."""
    if wanted is None:
        return Path(tempfile.mkdtemp(prefix="celestea-demo-"))
    if wanted.exists() and (not wanted.is_dir() or any(wanted.iterdir())):
        raise UsageError(f"{wanted} is not an empty folder; name a new one")
    make_folders(wanted)
    return wanted


def kept_copy(name: str, content: bytes) -> Path:
    """Write a file in a private temporary folder that stays."""
    path = Path(tempfile.mkdtemp(prefix="celestea-edit-"), name)
    write_new(path, [content])
    return path


@contextmanager
def private_copy(name: str, content: bytes) -> Iterator[Path]:
    """Give a file in a private temporary folder, which goes afterwards with all that an editor has left in it."""
    with tempfile.TemporaryDirectory(prefix="celestea-edit-") as folder:
        write_new(Path(folder, name), [content])
        yield Path(folder, name)
