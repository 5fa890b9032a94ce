"""Give each Celestea session that has no title the start of its first question as one."""

import argparse
import json
import sys
import textwrap

from celestea_cli import api

LONGEST_TITLE = 60


def first_questions(home: api.Home) -> dict[api.Session, str]:
    questions = {}
    for session in home.sessions():
        if session.status == "active":
            asked = [message.text for message in home.messages(session).messages if message.role == "user"]
            if asked and asked[0].strip():
                questions[session] = textwrap.wrap(asked[0].strip(), LONGEST_TITLE)[0]
    return questions


def add_titles(home: api.Home, change: api.Change) -> None:
    for session, title in first_questions(home).items():
        path = session.path / "session.json"
        try:
            settings = change.json(path)
        except api.NoDataError:
            change.write(path, json.dumps({"title": title}, ensure_ascii=False))
        else:
            if not settings.value.get("title"):
                settings.set("title", title)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home")
    parser.add_argument("--dry-run", action="store_true")
    options = parser.parse_args()
    try:
        home = api.open_home("celestea", options.home)
        with home.change("title the untitled sessions", dry_run=options.dry_run) as change:
            add_titles(home, change)
    except api.Error as error:
        sys.exit(str(error))
    for changed in change.outcome.changes:
        print(changed.action, changed.path)
    if change.outcome.operation:
        print("To go back: celestea undo", change.outcome.operation)


if __name__ == "__main__":
    main()
