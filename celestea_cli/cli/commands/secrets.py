"""Run `celestea secrets scrub`."""

import re
import sys
from typing import Annotated

from celestea_cli.apps.leaks import LeakSearch
from celestea_cli.cli.options import option
from celestea_cli.cli.run import Run
from celestea_cli.common.words import counted
from celestea_cli.doctor.checks.secrets import secrets_to_find
from celestea_cli.doctor.scrub import own_copies, scrub_homes, scrub_other_files
from celestea_cli.doctor.targets import home_target
from celestea_cli.formats.encoding import utf8_of
from celestea_cli.formats.masker import MASK
from celestea_cli.formats.secret_shapes import SHORTEST_SECRET
from celestea_cli.manifest.spec import schemas_dir
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus, UsageError
from celestea_cli.render.terminal import Page


def scrub(
    run: Run,
    stdin: Annotated[bool, option("--stdin", "Also replace each line of standard input, taken literally.")] = False,
) -> ExitStatus:
    """Replaces every configured secret wherever it has spread in the home, and leaves the settings that are meant to
    hold it. Scrub first and rotate the key afterwards; give a key that is no longer configured on standard input.

    It ends by listing what still holds a secret, such as the journal and backups, and how to remove each.
    """
    given = _given_secrets(run) if stdin else set()
    homes = run.open_homes()
    with run.changing(homes, Command("secrets scrub", stdin=stdin)) as writer:
        targets = list(map(home_target, homes))
        secrets = given | secrets_to_find(targets)
        search = LeakSearch(secrets)
        left = dict(scrub_homes(writer, targets, search)) if secrets else {}
        others = dict(scrub_other_files(writer, homes, search)) if secrets else {}
    if left:
        writer.outcome.failures.append(f"{counted(len(left), 'place')} in the apps' data may still hold a secret")
    remaining = left | others | dict(own_copies(homes, search) if secrets else ())
    rows = [{"path": path, "reason": reason} for path, reason in remaining.items()]
    nothing = "No secret has spread." if secrets else "No secret is configured; give one with --stdin."
    status = run.conclude(writer.outcome, nothing=nothing, extra={"remaining": rows})
    if not run.json and (left or not run.quiet):
        page = Page()
        for path, reason in remaining.items():
            page.line(("remains ", "bold"), str(path))
            page.paragraph(reason, indent=4)
    return status


def _given_secrets(run: Run) -> set[str]:
    lines = [line.strip() for line in utf8_of(sys.stdin.buffer.read()).decode(errors="replace").split("\n")]
    schemas = "".join(path.read_text(encoding="utf-8") for path in schemas_dir().glob("*/*.json"))
    vocabulary = "\n".join([MASK, *re.findall(r'"([\w/.-]+)"', schemas)])
    for number, line in enumerate(lines, 1):
        if line and (len(line) < SHORTEST_SECRET or line in vocabulary):
            what = f"has under {SHORTEST_SECRET} characters or is a word of the apps' formats"
            raise UsageError(f"line {number} of standard input {what}, so replacing it would damage the data")
    if not (secrets := set(filter(None, lines))):
        raise UsageError("standard input holds no secret; give one on each line")
    run.secrets.add(secrets=secrets)
    return secrets
