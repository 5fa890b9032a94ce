"""What must hold while files change. Guards are plain data and are journalled, so undo need know no app."""

from pathlib import Path

from msgspec import Struct


class BaseGuard(Struct, frozen=True, kw_only=True, tag_field="kind"):
    app: str
    """The name of what the user has to quit."""


class NotOpen(BaseGuard, frozen=True, tag="not-open"):
    """No process has a file with one of these names open for writing, under these folders. Proof."""

    folders: tuple[Path, ...]
    names: tuple[str, ...]


class Flock(BaseGuard, frozen=True, tag="flock"):
    """Hold the app's own `flock`. Proof."""

    path: Path
    shared: bool = False


class LockFile(BaseGuard, frozen=True, tag="lock-file"):
    """A lock that is held by creating a file, and that lapses. With `take` false it must only be free. Proof."""

    path: Path
    lapses_after: float
    take: bool = True


class PidFiles(BaseGuard, frozen=True, tag="pid-files"):
    """No file that fits the pattern names a live process. A suspicion, since pids mean nothing on copied data."""

    folder: Path
    pattern: str
    pid_key: str | None = None
    """None for a file that holds just the number."""
    time_key: str | None = None
    """When the process was known to live; by default the file's mtime. One that started later is another."""
    lapses_after: float | None = None


class NoProcess(BaseGuard, frozen=True, tag="no-process"):
    """This process, known to live at `seen_at`, has ended. A suspicion."""

    pid: int
    seen_at: float | None
    named_by: Path


Guard = NotOpen | Flock | LockFile | PidFiles | NoProcess
