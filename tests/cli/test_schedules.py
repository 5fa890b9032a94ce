"""The recipes for launchd and Task Scheduler run the commands of the crontab, which `test_cron.py` proves."""

import plistlib
import re

from tools.generate import CHECKOUT

PAGE = (CHECKOUT / "docs" / "cron.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


CRONTAB = [row.split(maxsplit=5)[5] for row in blocks("crontab")[0].splitlines()]


def test_launchd():
    commands = []
    for source in blocks("xml"):
        job = plistlib.loads(source.encode())
        assert f"<!-- {job['Label']}.plist -->" in source
        assert "Minute" in job["StartCalendarInterval"]  # Without one, launchd would start it every minute.
        shell, flag, script = job["ProgramArguments"]
        redirection, *lines = script.strip().splitlines()
        assert (shell, flag, redirection.split()[0]) == ("/bin/sh", "-c", "exec")
        commands += lines
    assert commands == CRONTAB


def test_task_scheduler():
    steps = re.findall(r'New-Step "(.*)"', blocks("powershell")[0])
    assert [step.replace('`"', "").replace("\\", "/") for step in steps] == [it.partition(" ")[2] for it in CRONTAB]
