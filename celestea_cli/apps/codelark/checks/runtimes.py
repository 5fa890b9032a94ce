"""A bridge session belongs to one agent, and holds only that agent's ids."""

from collections.abc import Iterator, Mapping
from typing import Any

from celestea_cli.apps.codelark.checks.legacy import MIGRATE
from celestea_cli.apps.codelark.checks.stores import RecordStore, text_at
from celestea_cli.apps.codelark.formats.fields import AGENTS, DEFAULT_AGENT
from celestea_cli.common.words import quoted
from celestea_cli.formats.documents import Document
from celestea_cli.model.findings import Finding, Fix, Rule, Severity

NO_ACTIVE_RUNTIME = Rule(
    id="link/missing-active-runtime",
    severity=Severity.ERROR,
    summary="A bridge session does not say which agent it belongs to",
    what="Its `runtime` has a part for an agent other than Codex, but no `activeRuntime`. CodeLark's own settings "
    "migration leaves Claude sessions this way. It is only a warning when that part is empty.",
    effect="When it next starts, CodeLark takes it for a Codex session and deletes the other agent's session id.",
    remedy="`celestea doctor --fix` restores `activeRuntime` if the session's own settings name that agent. "
    "With `--unsafe` it also does so when they name none, and the session has a part for just one agent.",
    hint="set `runtime.activeRuntime` to the session's agent before the bridge starts",
)
MIXED_RUNTIME = Rule(
    id="legacy/mixed-runtime",
    severity=Severity.WARNING,
    summary="A bridge session has parts for several agents",
    what="Its `runtime` has a part for an agent other than its own, as older releases of CodeLark allowed.",
    effect="CodeLark deletes the other agents' parts when it next starts, with no backup.",
    remedy="`celestea migrate codelark` removes them, reports what it drops, and can be undone.",
    hint=MIGRATE,
)


def check_runtimes(sessions: RecordStore, settings: Mapping[str, Document]) -> Iterator[Finding]:
    """Report sessions that have another agent's part. `settings` holds each session's TOML file, by its key."""
    for key, session in sessions.records.items():
        runtime = session.get("runtime")
        if not isinstance(runtime, dict):
            continue
        agent = runtime.get("activeRuntime", DEFAULT_AGENT)
        others = [name for name in AGENTS if name in runtime and name != agent]
        if not others or agent not in AGENTS:
            continue
        own = settings.get(key, Document())
        if "activeRuntime" not in runtime and not _is_codex(runtime, others, own):
            yield _no_active_runtime(sessions, key, others, own)
        else:
            message = f"the {agent} session {quoted(key)} also has {_listed(others)}, which CodeLark will delete"
            yield sessions.finding(MIXED_RUNTIME, [key, "runtime", others[0]], message)


def _is_codex(runtime: dict[str, Any], others: list[str], own: Document) -> bool:
    configured = text_at(own.fields, "runtime", "agent")
    if own.fault or configured in others:
        return False
    return configured == DEFAULT_AGENT or bool(runtime.get(DEFAULT_AGENT))


def _no_active_runtime(sessions: RecordStore, key: str, others: list[str], own: Document) -> Finding:
    runtime, agent = sessions.records[key]["runtime"], text_at(own.fields, "runtime", "agent")
    fix = Fix.SAFE if agent in others else None
    if agent is None and not own.fault and len(others) == 1:
        agent, fix = others[0], Fix.UNSAFE
    if sessions.file.piped is not None:
        fix = None
    message = (
        f"session {quoted(key)} has {_listed(others)} but no `activeRuntime`; "
        "at its next start CodeLark takes it for a Codex session, and deletes that"
    )
    severity = Severity.ERROR if any(runtime[name] for name in others) else Severity.WARNING
    return sessions.finding(NO_ACTIVE_RUNTIME, [key, "runtime"], message, severity=severity, fix=fix, subject=agent)


def _listed(agents: list[str]) -> str:
    return " and ".join(f"`runtime.{agent}`" for agent in agents)
