"""Run the command line, and hold each JSON document that it prints to its schema."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache, cached_property
from unittest import mock

import jsonschema_rs

from celestea_cli.cli.main import run
from celestea_cli.manifest.spec import load_manifest, schemas_dir

CELESTEA = [sys.executable, "-m", "celestea_cli"]


@dataclass
class Result:
    args: list
    exit_code: int
    stdout: str
    stderr: str

    @cached_property
    def json(self):
        document = json.loads(self.stdout)
        output_validator("error" if "error" in document else command_of(self.args).output).validate(document)
        document.pop("checked_at", None)  # So that the reports of two runs can be compared.
        return document

    @property
    def rules(self):
        return {finding["rule"] for finding in self.json["findings"]}

    def findings(self, rule):
        return [finding for finding in self.json["findings"] if finding["rule"] == rule]

    def finding(self, rule):
        """The one finding of this rule."""
        found = self.findings(rule)
        assert len(found) == 1, self.json["findings"]
        return found[0]


def run_cli(*args, stdin=None):
    """In this process, which is quick. Use `run_process` where a real one matters."""
    args = [str(arg) for arg in args]
    data = stdin.encode() if isinstance(stdin, str) else stdin or b""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\n", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err), mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(data))):
        status = run(args)
    result = Result(args, status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
    assert "a bug in celestea" not in result.stdout + result.stderr, result.stdout + result.stderr
    return result


def run_process(*args, **options):
    args = [str(arg) for arg in args]
    done = subprocess.run([*CELESTEA, *args], capture_output=True, encoding="utf-8", timeout=120, **options)
    return Result(args, done.returncode, done.stdout, done.stderr)


def command_of(args):
    return next(spec for spec in load_manifest().commands if args[: len(spec.path.split())] == spec.path.split())


@cache
def output_validator(name):
    folder = schemas_dir() / "output"
    registry = jsonschema_rs.Registry(
        [(path.as_uri(), json.loads(path.read_text("utf-8"))) for path in folder.iterdir()]
    )
    entry = {"$ref": (folder / f"{name}.schema.json").as_uri()}
    return jsonschema_rs.validator_for(entry, registry=registry, offline=True)


def example_args(line):
    """An example's arguments. `--` is left out, so that an option added at the end is still celestea's."""
    return [os.path.expanduser(word) for word in shlex.split(line)[1:] if word != "--"]


def advised_args(line):
    """The arguments of a command that we suggested, as this system's shell would read them."""
    if os.name == "posix":
        return shlex.split(line)[1:]
    words = re.findall(r"""'((?:[^']|'')*)'|"([^"]*)"|(\S+)""", line)
    return [single.replace("''", "'") + double + bare for single, double, bare in words[1:]]
