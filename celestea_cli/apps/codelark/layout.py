"""Where CodeLark keeps its files, as paths within a home."""

from pathlib import Path
from posixpath import dirname

from celestea_cli.manifest.spec import bundled_path

SESSIONS = bundled_path("codelark.sessions")
CHATS = bundled_path("codelark.chats")
BINDINGS = bundled_path("codelark.bindings")
UI_NAMES = bundled_path("codelark.ui-names")
TARGETS = bundled_path("codelark.default-targets")
AUDIT = bundled_path("codelark.audit")
OLD_AUDIT = bundled_path("codelark.audit-array")
RECOVERY = bundled_path("codelark.recovery-log")
CONFIG = bundled_path("codelark.config")
V1_JSON = bundled_path("codelark.config-v1")
V1_ENV = bundled_path("codelark.config-env")
LEDGER = bundled_path("codelark.config-ledger")

DATA = dirname(SESSIONS)
RUNTIME = dirname(LEDGER)
MESSAGES = dirname(bundled_path("codelark.messages"))
SESSION_SETTINGS = dirname(bundled_path("codelark.session-config"))
BACKUPS = bundled_path("codelark.config-backup").partition("/*")[0]
HISTORY_SUFFIXES = (".json", ".jsonl")


def settings_file(session: str) -> str:
    return f"{SESSION_SETTINGS}/{session}.toml"


def is_history(path: Path) -> bool:
    """Tell whether a path is named like one of a session's message files."""
    return path.parent.name == Path(MESSAGES).name and path.suffix in HISTORY_SUFFIXES
