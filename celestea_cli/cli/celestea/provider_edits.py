"""Run `celestea providers set` and `rm`."""

import getpass
import os
import stat
import sys
from enum import StrEnum
from typing import Annotated

from typer import Argument

from celestea_cli.api.change import writer_of
from celestea_cli.cli.celestea.provider_rules import providers_of, remove_provider, set_provider
from celestea_cli.cli.options import option
from celestea_cli.cli.run import Run
from celestea_cli.formats.encoding import utf8_of
from celestea_cli.model.advice import Command
from celestea_cli.model.errors import ExitStatus, UsageError
from celestea_cli.model.plan import Chmod, Plan
from celestea_cli.model.stamp import Stamp

_FILE = "celestea.providers"
_Id = Annotated[str, Argument(metavar="ID", help="The provider's id.")]


class RequestFormat(StrEnum):
    CHAT_COMPLETIONS = "chat_completions"
    RESPONSES = "responses"
    ANTHROPIC_MESSAGES = "anthropic_messages"


def set_(
    run: Run,
    provider: _Id,
    name: Annotated[str | None, option("--name TEXT", "The name that the app shows.")] = None,
    note: Annotated[str | None, option("--note TEXT", "A note. An empty one clears it.")] = None,
    base_url: Annotated[str | None, option("--base-url URL", "Its address. A new provider needs one.")] = None,
    request_format: Annotated[
        RequestFormat | None,
        option("--request-format FORMAT", "chat_completions, responses or anthropic_messages.", case_sensitive=False),
    ] = None,
    add_model: Annotated[list[str] | None, option("--add-model MODEL", "List this model. May be repeated.")] = None,
    remove_model: Annotated[
        list[str] | None, option("--remove-model MODEL", "Drop this model. May be repeated.")
    ] = None,
    default_model: Annotated[str | None, option("--default-model MODEL", "Make this model of its the default.")] = None,
    key_stdin: Annotated[
        bool, option("--key-stdin", "Read the key from standard input, or on a terminal from a hidden prompt.")
    ] = False,
) -> ExitStatus:
    """Adds a provider, or changes only the fields that are given: the stored key, the models and all else stay.
    A key is never taken from the command line, where other users and the shell's history would see it.
    """
    provider, base_url = provider.strip(), base_url and base_url.strip()
    added, removed = ([it.strip() for it in models or ()] for models in (add_model, remove_model))
    if not all((provider, *added)) or not set(added).isdisjoint(removed):
        raise UsageError("an id cannot be empty, and a model cannot be both added and removed")
    if base_url is not None and not base_url.startswith(("http://", "https://")):
        raise UsageError("--base-url must start with http:// or https://")
    own = run.open_home("celestea")
    home, key = run.api_home(own), _read_key(run) if key_stdin else None
    given = {"name": name, "note": note, "base_url": base_url, "request_format": request_format, "api_key": key or None}
    with run.change(home, Command("providers set", provider), f"set the provider {provider}") as change:
        writer, path = writer_of(change), own.locate(_FILE)
        if not path or not (stamp := Stamp.of(path)):
            change.write(_FILE, '{\n  "providers": [],\n  "default_model": null\n}\n')
        elif key and os.name == "posix" and stamp.mode & (stat.S_IRWXG | stat.S_IRWXO):
            writer.apply(Plan((Chmod(path, stamp, 0o600, why="close it to other users"),)))
        file, notes = change.json(_FILE), writer.outcome.notes
        set_provider(file, provider, {field: it for field, it in given.items() if it is not None}, added, removed)
        if default_model is not None:
            if provider not in (listing := providers_of(file, default_model.strip())):
                raise UsageError(f"'{provider}' does not list the model '{default_model}'; add it with --add-model")
            file.set("default_model", default_model.strip())
            if listing[0] != provider:
                notes.append(f"'{listing[0]}' comes first and lists that model too, so Celestea will use it")
        if (default := file.value.get("default_model")) in removed and not providers_of(file, default):
            notes.append(f"no provider lists the default model '{default}' now, so Celestea will ignore it")
        if key == "":
            notes.append("standard input held no key, so the stored one stays")
    return run.conclude(writer.outcome, nothing="The provider is set so already.")


def rm(run: Run, provider: _Id) -> ExitStatus:
    """Removes the provider with its key. The default model is cleared if no other provider lists it. Sessions keep the
    model and address that they name.
    """
    home = run.api_home(run.open_home("celestea"))
    with run.change(home, Command("providers rm", provider), f"remove the provider {provider}") as change:
        remove_provider(change.json(_FILE), provider)
    return run.conclude(writer_of(change).outcome, nothing="Nothing to change.")


def _read_key(run: Run) -> str:
    typed = getpass.getpass("API key: ").encode() if sys.stdin.isatty() else sys.stdin.buffer.read()
    key = utf8_of(typed).decode(errors="replace").strip()
    if not key.isprintable() or "\ufffd" in key:
        raise UsageError("the key must be one line of text")
    run.secrets.add(secrets=filter(None, [key]))
    return key
