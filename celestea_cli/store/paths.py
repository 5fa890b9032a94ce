"""Where steps really act, and how those paths nest."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from pathlib import Path

from celestea_cli.common.folders import real_path
from celestea_cli.model.plan import Append, Chmod, Edit, Move, Step, Write


def touched_paths(steps: Sequence[Step]) -> list[list[Path]]:
    """Return for each step its path, and the source that a move takes away.

    Content goes through a symlink, so the link survives; a move or a removal takes the link itself.
    """
    locate = locator()

    def paths_of(step: Step) -> list[Path]:
        if isinstance(step, Edit | Write | Append | Chmod):
            return [real_path(step.path)]
        if isinstance(step, Move) and not step.keep_source:
            return [locate(step.path), locate(step.source)]
        return [locate(step.path)]

    return [paths_of(step) for step in steps]


def locator() -> Callable[[Path], Path]:
    """Return a function that resolves the symlinks on the way to a path, looking at each folder only once."""
    resolve = cache(real_path)
    return lambda path: real_path(path) if path.name == ".." else resolve(path.parent) / path.name


def outermost(paths: Iterable[Path]) -> set[Path]:
    distinct = set(paths)
    return {path for path in distinct if distinct.isdisjoint(path.parents)}


def containment(roots: Collection[Path]) -> Callable[[Path], Path | None]:
    """Return a function that finds the outermost of these roots that is a path or holds it."""

    @cache
    def root_of(path: Path) -> Path | None:
        parent = path.parent
        return (root_of(parent) if parent != path else None) or (path if path in roots else None)

    return root_of
