"""Rename a model in Celestea's providers, its price list and every session, as one operation."""

import argparse
import sys

from celestea_cli import api


def rename(home: api.Home, change: api.Change, old: str, new: str) -> None:
    price_lists, sessions = home.files("celestea.pricing"), home.files("celestea.session-meta")

    settings = change.json("celestea.providers")
    for index, provider in enumerate(settings.value["providers"]):
        for position, model in enumerate(provider.get("models", [])):
            if model["id"] == old:
                settings.set(["providers", index, "models", position, "id"], new)
    if settings.value.get("default_model") == old:
        settings.set("default_model", new)

    for prices in map(change.json, price_lists):
        models = prices.value.get("models", {})
        if old in models and new not in models:
            prices.add(["models", new], models[old])

    for session in map(change.json, sessions):
        if session.value.get("model") == old:
            session.set("model", new)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("--home")
    parser.add_argument("--dry-run", action="store_true")
    options = parser.parse_args()
    try:
        home = api.open_home("celestea", options.home)
        with home.change(f"rename {options.old} to {options.new}", dry_run=options.dry_run) as change:
            rename(home, change, options.old, options.new)
    except api.Error as error:
        sys.exit(str(error))
    for changed in change.outcome.changes:
        print(changed.action, changed.path)
    if change.outcome.operation:
        print("To go back: celestea undo", change.outcome.operation)


if __name__ == "__main__":
    main()
