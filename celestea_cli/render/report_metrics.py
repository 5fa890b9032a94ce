"""Turn doctor's report into metrics."""

import math
import time
from pathlib import Path

from celestea_cli.apps.base import adapter_of
from celestea_cli.doctor.run import Report
from celestea_cli.manifest.home import Home
from celestea_cli.render.metrics import Gauge
from celestea_cli.store.backups import backups_of


def report_gauges(report: Report, *, is_well: bool, several: bool) -> list[Gauge]:
    """Return doctor's gauges. With several homes, each series also has a `home` label."""

    def labels(app: str, home: Path | None, **more: str) -> dict[str, object]:
        return {"app": app, **more, **({"home": home} if several else {})}

    owners = report.homes_of(report.findings)
    listed = {(it.rule, it.path): it for it in report.findings}
    counts = [(it, it.severity, 1) for it in report.findings]
    counts += [
        (listed[it.rule, it.path], it.severity, it.count) for it in report.omitted if (it.rule, it.path) in listed
    ]
    findings = [(labels(it.app, owners[it], rule=it.rule, severity=severity), n) for it, severity, n in counts]
    homes = [(labels(it.home.app.id, it.home.path), it.home) for it in report.targets if it.home.is_whole]
    held = [(named, adapter_of(home.app).counts(home)) for named, home in homes]
    sessions = [(named, amounts["session"]) for named, amounts in held if "session" in amounts]
    ages = [(named, _backup_age(home)) for named, home in homes]
    return [
        Gauge("doctor_ok", "1 if all was checked and no finding reaches --fail-on.", [({}, is_well)]),
        Gauge("doctor_findings", "The findings that remain.", findings),
        Gauge("doctor_files_checked", "The files that were checked.", [({}, report.files_checked)]),
        Gauge("sessions", "The sessions on disk.", sessions),
        Gauge("backup_age_seconds", "The age of the newest backup, or +Inf if there is none.", ages),
    ]


def _backup_age(home: Home) -> float:
    return min((max(round(time.time() - it.taken.timestamp()), 0) for it in backups_of(home)), default=math.inf)
