"""How findings and migrations point to `sessions rescue`."""

from pathlib import Path

from celestea_cli.model.advice import Command

RESCUE = Command("sessions rescue", "PATH") + " writes all that is readable as a new session"


def rescue_command(path: Path) -> Command:
    return Command("sessions rescue", path)
