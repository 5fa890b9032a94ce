"""What was typed in an editor outlives a write that is refused."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.command import run_cli
from tests.support.homes import Home, as_kept


@pytest.mark.parametrize("meanwhile", ["data/sessions.json", "runtime/bridge.pid"])
def test_the_typed_text_is_kept_and_named(demo_home, tmp_path, monkeypatch, meanwhile):
    other = demo_home / meanwhile
    other.parent.mkdir(exist_ok=True)
    text = str(os.getpid()) if other.suffix == ".pid" else "{}"
    code = f"import sys; open(sys.argv[1], 'w').write('{{  }}'); open({str(other)!r}, 'w').write({text!r})"
    script = Home(tmp_path).write("editor.py", code)
    monkeypatch.setenv("VISUAL", f'"{sys.executable}" -S "{script}"')
    result = run_cli("edit", "codelark.sessions")
    assert "is kept in " in result.stderr, result
    kept = Path(result.stderr.partition("is kept in ")[2].splitlines()[0])
    assert (result.exit_code, kept.read_bytes(), kept.stat().st_mode & 0o777) == (4, b"{  }", as_kept(0o600))
    assert (demo_home / "data/sessions.json").read_bytes() != b"{  }"
