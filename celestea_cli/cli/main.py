"""Start the program. This is the one place where failures become messages and exit statuses."""

import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from contextvars import Context
from itertools import takewhile
from typing import Any, NoReturn, TextIO, cast

import typer

from celestea_cli.cli.tree import root_command
from celestea_cli.common.programs import is_closed_pipe
from celestea_cli.model.errors import CommandError, ExitStatus, UsageError
from celestea_cli.store.atomic import STOPS
from celestea_cli.store.effects import EFFECTS


class OutputStream:
    """Passes text on. So that finished work never looks failed, a failure to write after it is kept, not raised."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self._attempt(self._stream.writelines, lines)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, call: Callable[..., object], *args: object) -> None:
        try:
            if not self.failure:
                call(*args)
        except OSError as error:
            self.failure = BrokenPipeError(errno.EPIPE, "Broken pipe") if is_closed_pipe(error) else error
            if not EFFECTS.is_complete:
                raise self.failure from None


_SIGNALLED = 128
_PIPE_CLOSED = 141


class _Signalled(BaseException):
    """Unwinds like Ctrl-C, so that workers are ended and temporary files removed."""


def main() -> NoReturn:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # It was closed, as a scheduler may leave it.
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115 (open until exit)
    # Whatever the locale: under cron it is often plain C, and the data is not.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    for number in STOPS:
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # `nohup` must keep its effect.
            signal.signal(number, _stop)
    status = run(sys.argv[1:])
    for number in STOPS:
        signal.signal(number, signal.SIG_IGN)
    gc.freeze()  # Spares the collector its passes on the way out.
    sys.exit(status)


def run(args: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    EFFECTS.clear()
    output, messages = OutputStream(sys.stdout), OutputStream(sys.stderr)
    status: int = ExitStatus.CANNOT_RUN
    context = Context()  # Each run learns its own secrets.
    with redirect_stdout(cast(TextIO, output)), redirect_stderr(cast(TextIO, messages)):
        try:
            status = context.run(_dispatch, args)
            output.flush()
        except _Signalled as signalled:
            status = status if EFFECTS.is_complete else _SIGNALLED + signalled.args[0]
            output.failure = InterruptedError(0, "interrupted")
        except OSError as error:
            output.failure = error
            status = _PIPE_CLOSED if isinstance(error, BrokenPipeError) else ExitStatus.CANNOT_RUN
            if EFFECTS.words():
                status = ExitStatus.FINDINGS
        if output.failure:
            context.run(_report_lost_output, output.failure)
    for stream in (output, messages):
        if stream.failure:  # Python would try it once more on its way out.
            with suppress(io.UnsupportedOperation):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status


def _report_lost_output(error: OSError) -> None:
    from celestea_cli.render.terminal import warn

    effects = EFFECTS.words()
    if effects or not isinstance(error, BrokenPipeError):  # A reader such as `head` leaves on purpose.
        with suppress(OSError):
            warn(f"cannot write the output: {error.strerror}" + ("; " + effects if effects else ""))


def _dispatch(args: Sequence[str]) -> int:
    try:
        if args and args[0] == "--complete-sessions":
            from celestea_cli.cli.commands.sessions.session_options import print_session_ids

            print_session_ids(args[1:])
            return ExitStatus.DONE
        root = root_command()
        with root.make_context("celestea", list(args)) as context:
            return int(root.invoke(context) or ExitStatus.DONE)
    except typer.Exit as request:
        return request.exit_code
    except BrokenPipeError:
        raise
    except _Signalled as signalled:
        message = "interrupted" if EFFECTS.words() else "interrupted; nothing was changed"
        return _fail(args, "interrupted", message, _SIGNALLED + signalled.args[0])
    except CommandError as error:
        return _fail(args, error.code, str(error), error.status)
    except typer.TyperException as error:
        command = getattr(error, "ctx", None)
        see_help = f" (see `{command.command_path} --help`)" if command else ""
        return _fail(args, UsageError.code, error.format_message() + see_help, UsageError.status)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(args, "io", f"{where}{error.strerror or error}", ExitStatus.CANNOT_RUN)
    except Exception as error:
        if os.environ.get("CELESTEA_CLI_DEBUG"):
            raise
        message = f"{type(error).__name__}: this is a bug in celestea; CELESTEA_CLI_DEBUG=1 shows where"
        return _fail(args, "internal", message, ExitStatus.CANNOT_RUN)


def _fail(args: Sequence[str], code: str, message: str, status: int) -> int:
    from celestea_cli.render.json_output import print_json
    from celestea_cli.render.terminal import warn

    if effects := EFFECTS.words():
        message = message + "; " + effects
    if EFFECTS.is_complete or (EFFECTS.files and status == ExitStatus.CANNOT_RUN):
        status = ExitStatus.FINDINGS
    # Read from the words themselves, since the failure may be that they do not parse.
    args = list(takewhile(lambda word: word != "--", args))
    words = " ".join(args).lower().replace("--format ", "--format=").split()
    if "--json" in args or "--format=json" in words:
        with suppress(OSError):  # The status must tell of this failure, even if nothing else can.
            print_json({"error": {"code": code, "message": message}})
    elif "--format=prometheus" in words and args[0] in ("doctor", "ledger"):
        from celestea_cli.render.metrics import print_metrics

        with suppress(OSError):
            print_metrics(args[0], (), completed=False)
    with suppress(OSError):
        sys.stdout.flush()
    with suppress(OSError):
        warn(message)
    return int(status)


def _stop(number: int, frame: object) -> None:
    """End the run on a signal. One whose change is complete goes on to report it, unless a second comes."""
    if not EFFECTS.is_complete:
        _unwind(number, frame)
    signal.signal(number, _unwind)


def _unwind(number: int, frame: object) -> None:
    raise _Signalled(number)
