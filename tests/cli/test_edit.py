"""`celestea edit`, through a filter and through an editor."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.command import run_cli
from tests.support.harness import holds, prove_repair
from tests.support.homes import Home, as_kept, jsonl, snapshot
from tests.support.programs import python, replacing
from tests.test_examples import describe_another_app

KEY = "demo-key-not-a-real-one"
META = "celestea.session-meta"
needs_jq = pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")


@pytest.fixture
def meta(demo_home):
    return next(demo_home.glob("workspaces/*/sessions/checkout*/session.json"))


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """Set an editor that saves these texts in turn. Returns a file that lists what it was given each time."""

    def install(*texts):
        seen = Home(tmp_path).write("seen", "")
        code = (
            f"path, seen = sys.argv[1], open({str(seen)!r}, 'r+'); turn = len(seen.readlines()); "
            "print(oct(os.stat(path).st_mode & 0o777), path, file=seen); seen.close(); "
            f"open(path, 'w').write({texts!r}[min(turn, {len(texts) - 1})])"
        )
        script = Home(tmp_path).write("editor.py", f"import os, sys; {code}")
        monkeypatch.setenv("VISUAL", f'"{sys.executable}" -S "{script}"')
        return seen

    return install


@pytest.mark.posix("sed")
def test_a_filter_is_previewed_applied_idle_and_undone(celestea):
    path = celestea.write("providers.json", '{"providers": [], "default_model": null, "x": "old"}', 0o600)
    command = ("edit", "celestea.providers", "sed", "s/old/new/")
    prove_repair(celestea, None, command, check=holds(path, path.read_text("utf-8").replace("old", "new"), 0o600))


@needs_jq
def test_jq_changes_only_the_values_that_it_meant_to(meta):
    text = b'\xef\xbb\xbf{\r\n "model":"old",\r\n "n": [12345678901234567890123, 1.0, 1e999],\r\n "s":"\\udc00"\r\n}'
    meta.write_bytes(text)
    result = run_cli("edit", META, "--json", "--", "jq", 'if .model == "old" then .model = "new" else . end')
    assert [change["path"] for change in result.json["changes"]] == [str(meta)]
    assert meta.read_bytes() == text.replace(b"old", b"new")
    assert [it["path"] for it in result.json["findings"] if it["rule"].startswith("link/")] == [str(meta)]


@needs_jq
def test_json_lines_stay_one_record_a_line(demo_home):
    log = next(demo_home.glob("data/messages/*.jsonl"))
    rows = [b'{"role": "user", "content": "%d", "n": 9007199254740993}\r\n' % number for number in range(4)]
    log.write_bytes(b"".join(rows))
    program = 'select(.content != "0") | if .content == "2" then .content = "二" else . end'
    assert run_cli("edit", "codelark.message-log", "--", "jq", program).exit_code == 0
    assert log.read_bytes() == rows[1] + rows[2].replace(b'"2"', '"二"'.encode()) + rows[3]


@needs_jq
def test_a_record_on_which_jq_fails_is_not_lost(demo_home):
    log = next(demo_home.glob("data/messages/*.jsonl"))
    before = log.read_bytes()
    result = run_cli("edit", log, "--", "jq", 'if .role == "user" then .content += 1 else . end')
    assert (result.exit_code, log.read_bytes()) == (3, before)


def test_damage_that_a_log_had_may_stay_or_go(demo_home):
    log = next(demo_home.glob("data/messages/*.jsonl"))
    log.write_bytes(b'{"torn\n' + jsonl({"role": "user", "content": "old"}))
    assert run_cli("edit", log, "--", *replacing("old", "new")).exit_code == 0
    assert log.read_bytes() == b'{"torn\n' + jsonl({"role": "user", "content": "new"})
    assert "line 2" in run_cli("edit", log, "--", *replacing('"new"', "new")).stderr
    assert run_cli("edit", log, "--", *replacing('{"torn\n', "")).exit_code == 0
    assert log.read_bytes() == jsonl({"role": "user", "content": "new"})


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (f"sys.exit('bad {KEY}')", "status 1"),
        ("pass", "it is empty"),
        ("print('{')", "not valid JSON"),
        ("print('[]')", "new fault"),
    ],
)
def test_one_bad_result_changes_no_file(demo_home, code, words):
    good = "'checkout' in os.environ['CELESTEA_CLI_SESSION'] and (print('{}'), sys.exit()); "
    before = snapshot(demo_home)
    result = run_cli("edit", META, "--", *python(good + code))
    assert (result.exit_code, snapshot(demo_home)) == (3, before)
    assert words in result.stderr
    assert "发布说明" in result.stderr
    assert KEY not in result.stderr


def test_the_filter_learns_the_file_and_its_session(meta):
    code = "import json; print(json.dumps({'title': '%(CELESTEA_CLI_SESSION)s %(CELESTEA_CLI_FILE)s' % os.environ}))"
    assert run_cli("edit", meta, "--", *python(code)).exit_code == 0
    assert json.loads(meta.read_bytes()) == {"title": f"shop/{meta.parent.name} {meta}"}


def test_toml_is_rewritten_only_for_a_new_value(tmp_path):
    home = Home(tmp_path)
    path = home.write("config.toml", '# mine\r\nlanguage = "en"\r\n')
    args = ("edit", "reasonix.config", "--home", home.path, "--app", "reasonix", "--json", "--")
    assert run_cli(*args, *replacing("# mine", "")).json["changes"] == []
    assert run_cli(*args, *replacing('"en"', '"zh"')).exit_code == 0
    assert path.read_bytes() == b'# mine\r\nlanguage = "zh"\r\n'


@pytest.mark.parametrize(
    "args", [("celestea.usage-ledger", "cat"), ("celestea.worker-registry", "cat"), (META,), (META, "no-such-program")]
)
def test_what_cannot_be_edited_is_refused(demo_home, args):
    assert run_cli("edit", *args).exit_code == 2


def test_the_editor_reopens_on_a_fault_and_mends_a_broken_file(meta, editor):
    meta.write_text('{"title": ')
    seen = editor('{"title": "x",}', '{ "title": "x" }')
    result = run_cli("edit", meta)
    assert (result.exit_code, meta.read_text("utf-8")) == (0, '{ "title": "x" }')
    assert "trailing comma" in result.stderr
    assert [line.split()[0] for line in seen.read_text("utf-8").splitlines()] == [oct(as_kept(0o600))] * 2
    assert os.listdir(os.environ["TMPDIR"]) == []


def test_leaving_a_fault_as_it_is_gives_up(meta, editor):
    before, seen = meta.read_bytes(), editor("[]")
    assert (run_cli("edit", meta).exit_code, meta.read_bytes()) == (3, before)
    assert not any(Path(line.split()[1]).exists() for line in seen.read_text("utf-8").splitlines())


def test_no_editor_opens_while_the_app_runs(demo_home, editor):
    Home(demo_home).write("runtime/bridge.pid", str(os.getpid()))
    seen = editor("{}")
    assert (run_cli("edit", "codelark.sessions").exit_code, seen.read_text("utf-8")) == (4, "")


def test_a_path_finds_the_home_around_it_and_never_leaves_a_named_one(meta, demo_home, tmp_path):
    other = shutil.copytree(demo_home, tmp_path / "copy") / meta.relative_to(demo_home)
    assert run_cli("edit", other, "--home", demo_home, "--", *replacing("bug", "fix")).exit_code == 2
    assert run_cli("edit", other, "--", *replacing("bug", "fix")).exit_code == 0
    assert ("fix" in other.read_text("utf-8"), "fix" in meta.read_text("utf-8")) == (True, False)


def test_a_file_in_no_home_is_known_by_its_name(tmp_path):
    loose = Home(tmp_path / "mail").write("session.json", '{"model": "old"}')
    assert run_cli("edit", loose, "--", *replacing('"old"', "7")).exit_code != 0
    assert run_cli("edit", loose, "--dry-run", "--", *replacing("old", "new")).exit_code == 0
    assert run_cli("edit", loose, "--", *replacing("old", "new")).exit_code == 0
    assert loose.read_text("utf-8") == '{"model": "new"}'
    assert (run_cli("undo").exit_code, loose.read_text("utf-8")) == (0, '{"model": "old"}')
    assert run_cli("edit", loose.rename(loose.with_name("other.json")), "--", "cat").exit_code == 2


def test_it_edits_the_files_of_an_external_manifest():
    describe_another_app(None)
    result = run_cli("edit", "jotter.notes", "--manifest", "jotter/manifest.json", "--", *replacing("milk", "tea"))
    assert (result.exit_code, (Path.home() / ".jotter/today.jsonl").read_text("utf-8")) == (0, '{"text":"tea"}\n')
