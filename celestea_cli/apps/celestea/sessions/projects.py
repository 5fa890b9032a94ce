"""Where the project of a workspace that is no longer registered lies. Its store is known only by a folder's name."""

import os
from collections import defaultdict
from collections.abc import Iterator

from celestea_cli.apps.celestea.formats.worker_table import read_table
from celestea_cli.apps.celestea.layout import basename, registered_paths
from celestea_cli.formats.documents import read_document
from celestea_cli.manifest.home import Home


def recorded_projects(home: Home) -> dict[str, str]:
    """Return project paths by workspace name, where the app's files name exactly one and it is still a folder."""
    registry = home.locate("celestea.workspaces")
    unsaved = registered_paths(read_document(registry.with_name(f"{registry.name}.tmp"))) if registry else []
    paths: dict[str, set[str]] = defaultdict(set)
    for path in (*(path for _, path in unsaved), *_in_worker_table(home)):
        if os.path.isabs(path):
            paths[basename(path)].add(path.rstrip("/"))
    return {name: path for name, (path, *rivals) in paths.items() if not rivals and os.path.isdir(path)}


def _in_worker_table(home: Home) -> Iterator[str]:
    table = home.locate("celestea.worker-registry")
    try:
        lines = read_table(table).lines if table else []
    except OSError:
        return
    for tokens in (line.worker.tokens() for line in lines if line.worker):
        keys = list(tokens)
        # What follows `brief` may be the user's own words.
        own = keys[: keys.index("brief")] if "brief" in tokens else keys
        yield from (tokens[key] for key in own if key in ("workspace", "ws"))
