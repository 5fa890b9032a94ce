"""What a benchmark is given: its data and a way to time commands."""

import shutil
from collections.abc import Callable
from pathlib import Path

import msgspec

from benchmarks import corpus
from benchmarks.measure import LONG_RUNS, Command, Timing, race


class Bench(msgspec.Struct, frozen=True):
    work: Path
    runs: int
    given_corpus: Path | None = None

    def race(self, *commands: Command) -> list[Timing]:
        return race(commands, self.runs, self.work)

    def long_race(self, *commands: Command) -> list[Timing]:
        """Fewer rounds, for commands that take many seconds."""
        return race(commands, min(self.runs, LONG_RUNS), self.work)

    def cached(self, name: str, build: Callable[[Path], object]) -> Path:
        """A folder that `build` fills once. The name must change whenever the contents would."""
        import fcntl

        folder, finished = self.work / name, self.work / f"{name}.finished"
        with (self.work / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Another run may be building it.
            if not (finished.exists() and folder.is_dir()):
                finished.unlink(missing_ok=True)
                if folder.exists():
                    shutil.rmtree(folder)
                folder.mkdir()
                build(folder)
                finished.touch()
        return folder

    def home(self, scale: corpus.Scale | None = None) -> Path:
        """A healthy Celestea home, to be left as it is. With no scale, the default corpus or the one given."""
        if scale is None and self.given_corpus:
            return self.given_corpus
        size = scale or corpus.Scale()
        name = "-".join(map(str, ("celestea", corpus.VERSION, *msgspec.structs.astuple(size))))
        return self.cached(name, lambda folder: corpus.write_home(folder, size))
