"""Check that a transcript's meta file names the workspace in whose folder it lies."""

import os
from collections.abc import Iterator
from pathlib import Path

from celestea_cli.apps.base import Check, Inspection
from celestea_cli.apps.reasonix.checks.transcript_rules import WORKSPACE
from celestea_cli.apps.reasonix.desktop.projects import usable_path
from celestea_cli.apps.reasonix.layout import Base, global_root, read_layout
from celestea_cli.apps.reasonix.legacy.sidecars import is_recovery_copy, transcript_of
from celestea_cli.apps.reasonix.paths import folder_name, is_same_folder, slug_of
from celestea_cli.formats.key_case import lowered
from celestea_cli.manifest.home import Home
from celestea_cli.model.findings import Finding
from celestea_cli.model.words import quoted


def check_meta(inspection: Inspection) -> Iterator[Finding]:
    home = inspection.home
    for file in inspection.files():
        root = usable_path(lowered(inspection.document(file).fields).get("workspace_root"))
        transcript = transcript_of(file.path)
        base = home.once(_bases).get(transcript)
        if root and base and not _is_workspace_of(home, base, root) and not is_recovery_copy(transcript):
            message = f"it names the workspace {quoted(root)} but lies in another's folder; "
            yield WORKSPACE.at(file.path, message + "the Desktop app will not import it", pointer="/workspace_root")


def _bases(home: Home) -> dict[Path, Base]:
    return {it.path: it.base for it in home.once(read_layout).transcripts}


def _is_workspace_of(home: Home, base: Base, root: str) -> bool:
    if base.tab_root:
        return is_same_folder(root, base.tab_root)
    if base.is_global:  # A copied home's files name the global workspace of the original.
        own = global_root(home)
        return is_same_folder(root, str(own)) or (home.confined and folder_name(root) == own.name)
    return base.path.name in (slug_of(root), slug_of(os.path.realpath(root)))


CHECK_META = Check(check_meta, ("reasonix.transcript-meta",))
