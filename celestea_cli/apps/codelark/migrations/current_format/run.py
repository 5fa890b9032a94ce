"""`migrate codelark`: all of the app's migrations, in the order in which each feeds the next."""

from copy import deepcopy
from pathlib import Path

from celestea_cli.apps.base import Assessment, Migration
from celestea_cli.apps.codelark.layout import BINDINGS, UI_NAMES
from celestea_cli.apps.codelark.migrations.current_format.bindings import clear_chats, convert_bindings
from celestea_cli.apps.codelark.migrations.current_format.config import convert_config
from celestea_cli.apps.codelark.migrations.current_format.files import Files, read_logs, read_state, steps_between
from celestea_cli.apps.codelark.migrations.current_format.routing import (
    are_valid_targets,
    repair_routing,
    shared_sessions,
)
from celestea_cli.apps.codelark.migrations.current_format.settings import inherit_mentions, move_settings
from celestea_cli.apps.codelark.migrations.current_format.startup import (
    adopt_threads,
    apply_ui_names,
    fill_slots,
    fold_sessions,
    restore_agents,
)
from celestea_cli.apps.codelark.migrations.current_format.state import HomeState
from celestea_cli.common.words import counted
from celestea_cli.manifest.home import Home
from celestea_cli.model.plan import Plan


def migrated(before: HomeState) -> HomeState:
    state = deepcopy(before)
    restore_agents(state)
    clear_chats(state)
    convert_bindings(state)
    fold_sessions(state)
    fill_slots(state)
    repair_routing(state)
    adopt_threads(state)
    apply_ui_names(state)
    convert_config(state)
    move_settings(state, is_done=before.has_applied("v1"))
    inherit_mentions(state)
    return state


def legacy_work(before: HomeState) -> list[str]:
    """List the signs that a home is old.

    Movable settings, a short ledger and valid default targets are no such signs, since current homes have them too.
    """
    tidy = deepcopy(before)
    for step in (restore_agents, clear_chats, fold_sessions, fill_slots):
        step(tidy)
    sessions = sum(session != tidy.sessions[key] for key, session in before.sessions.items())
    chats = sum(chat != tidy.chats[key] for key, chat in before.chats.items())
    shared = len(shared_sessions(before))
    signs = {
        "a v1 configuration": before.v1 is not None,
        Path(BINDINGS).name: before.bindings is not None,
        Path(UI_NAMES).name: before.ui_names is not None,
        "default targets in an old form": before.targets is not None and not are_valid_targets(before.targets),
        f"{counted(sessions, 'session')} in an old form": sessions,
        f"{counted(chats, 'chat')} in an old form": chats,
        f"{counted(shared, 'session')} with several chats": shared,
    }
    return [sign for sign, is_present in signs.items() if is_present]


def plan_codelark(home: Home) -> list[Plan]:
    files = Files(home.path)
    before = read_state(files)
    if not legacy_work(before):
        return [Plan(notes=tuple(before.notes))]
    read_logs(files, before)
    after = migrated(before)
    return [Plan(tuple(steps_between(files, before, after)), notes=tuple(after.notes), failures=tuple(after.failures))]


def _assess(home: Home) -> Assessment:
    work = legacy_work(read_state(Files(home.path)))
    return Assessment(bool(work), f"the home has {', '.join(work)}" if work else "nothing is in an old form")


CODELARK = Migration(
    "codelark",
    _assess,
    plan_codelark,
    help="Turns bindings.json into chats, moves old thread ids and settings to where CodeLark now reads them, and "
    "converts config.json and config.env to config.toml. It is one operation, and reports each value that it "
    "drops.\n\n"
    "Run it before a new CodeLark first starts: the app's own migrations can overwrite chats, blank a secret and lose "
    "a Claude session's id. A current home is left as it is.",
    nothing="Nothing to migrate: nothing is in an old form.",
)
