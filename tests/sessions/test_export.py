import json
import os
import subprocess
from html.parser import HTMLParser
from random import Random

import pytest
from markdown_it import MarkdownIt

from tests.support.celestea import API_KEY, SESSION_ID, turn
from tests.support.command import CELESTEA, output_validator
from tests.support.homes import as_kept, jsonl, snapshot

FORMATS = ["markdown", "html", "json"]
AWKWARD = '=1+1 [/red] \x1b[2J \ud83d <script>alert(1)</script> ![x](https://example.org/x.png) "><img src=x>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [value for key, value in self.attributes if key == name]


def export(home, *args):
    return home.run("sessions", "export", *args)


def viewed(markdown):
    return Page(MarkdownIt("commonmark").enable("table").render(markdown))


def put_everywhere(home, text):
    rows = [
        {"type": "user_message", "text": text},
        {"type": "thinking_delta", "text": text},
        {"type": "tool_call", "id": "c", "name": text, "args": {"path": text}},
        {"type": "tool_result", "id": "c", "value": text, "error": None},
        {"type": "assistant_message", "text": text},
        {"type": "turn_end", "id": "t", "outcome": {"error": {"kind": "stream", "message": text}}},
    ]
    home.write(home.log, "".join(json.dumps(row) + "\n" for row in rows))
    home.write(home.session / "session.json", json.dumps({"title": text, "model": text}))


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_text_stays_text(celestea, form):
    put_everywhere(celestea, AWKWARD)
    output = export(celestea, SESSION_ID, "--format", form).stdout
    page = Page(output) if form == "html" else viewed(output)
    assert not {"script", "img"} & set(page.tags)
    assert page.text.count("=1+1 [/red] \\x1b[2J \\ud83d <script>alert(1)</script>") >= 8
    assert "\x1b" not in output


def test_json_keeps_text_exactly(celestea):
    put_everywhere(celestea, AWKWARD)
    [session] = export(celestea, SESSION_ID, "--json").json["sessions"]
    assert session["messages"][0] == {"role": "user", "content": AWKWARD}
    assert [(marker["before_message"], marker["failed"]) for marker in session["markers"]] == [(5, True)]


def test_no_message_breaks_out_in_markdown(celestea):
    pieces = ["```", "````", "~~~", "`", "\n", "\n", "\n\n", "\r", "\t", "    ", "> ", "- ", "|", "|-|-|", "\\", "a"]
    pieces += ["<script>", "<!--", "![a](b)", "[a]: b", "[a]", "[a](b)", ">" * 30]
    random = Random(1)
    texts = ["".join(random.choices(pieces, k=random.randint(1, 12))) for _ in range(400)]
    celestea.write(celestea.log, jsonl(*({"type": "assistant_message", "text": text} for text in texts)))
    page = viewed(export(celestea, SESSION_ID).stdout)
    assert not {"script", "img", "a"} & set(page.tags)
    assert "## Assistant" not in page.text
    assert page.text.count("Assistant") == len(texts)


def test_markdown_keeps_the_formatting_of_an_answer(celestea):
    celestea.write(celestea.log, jsonl(*turn(0, "how?", "**Use** `<b>`:\n```html\n<b>x</b>\n```")))
    output = export(celestea, SESSION_ID).stdout
    assert "## Assistant\n\n> **Use** `<b>`:\n> ```html\n> <b>x</b>\n> ```\n" in output


def test_the_page_is_self_contained(celestea):
    put_everywhere(celestea, "*so* [a](javascript:alert(1)) &#x202e;")
    output = export(celestea, SESSION_ID, "--format", "html").stdout
    page = Page(output)
    assert page.values("content")[0].startswith("default-src 'none'")
    assert set(page.values("href")) == {f"#{name}" for name in page.values("id")} == {"#s1", "#s1-1"}
    assert "<em>so</em>" in output
    assert not any(sign in output for sign in ("src=", "url(", "@import", "\u202e"))
    assert page.tags.count("details") == 2


def test_results_join_their_calls_in_the_page(celestea):
    calls = [{"type": "tool_call", "id": name, "name": "run", "args": f"ask-{name}"} for name in "abc"]
    results = [{"type": "tool_result", "id": name, "value": f"got-{name}", "error": None} for name in "baz"]
    celestea.write(celestea.log, jsonl(*calls, *results))
    folds = export(celestea, SESSION_ID, "--format", "html").stdout.split("<details")[1:]
    assert [[name for name in "abz" if f"got-{name}" in fold] for fold in folds] == [["a"], ["b"], [], ["z"]]


@pytest.mark.parametrize("form", FORMATS)
def test_secrets_are_masked_unless_asked(celestea, form):
    token = "ghp_" + "a1" * 18
    put_everywhere(celestea, f"{API_KEY} {token}")
    masked, plain = (export(celestea, "main", "--format", form, *more).stdout for more in ([], ["--no-redact"]))
    assert [(secret in masked, secret in plain) for secret in (API_KEY, token)] == [(False, True)] * 2
    assert "[masked]" not in plain


@pytest.mark.parametrize("form", FORMATS)
def test_a_gap_is_marked_in_its_place(celestea, form):
    celestea.write(celestea.log, jsonl(*turn(0, "egret")) + b"\0\0\n" + jsonl(*turn(1, "heron")))
    result = export(celestea, SESSION_ID, "--format", form)
    assert result.exit_code == 0
    assert f"{celestea.log}:5" in result.stderr
    if form == "json":
        assert [gap["before_message"] for gap in result.json["sessions"][0]["skipped"]] == [2]
    else:
        assert result.stdout.index("egret") < result.stdout.index("line 5 was skipped") < result.stdout.index("heron")


@pytest.mark.parametrize(("name", "start"), [("a.HTML", "<!doctype"), ("a.json", "{"), ("a.md", "# "), ("a", "# ")])
def test_the_ending_picks_the_format_of_one_private_file(celestea, tmp_path, name, start):
    celestea.add_session("old-1.0", turn(0, "heron"), "workspaces/app/trash")
    assert export(celestea, "--all", "-o", tmp_path / name).stdout == ""
    text = (tmp_path / name).read_text("utf-8")
    assert text.startswith(start)
    assert all(word in text for word in ("hello", "heron"))
    assert (tmp_path / name).stat().st_mode & 0o777 == as_kept(0o600)


def test_a_folder_gets_one_plainly_named_file_each(celestea, tmp_path):
    for name in ("a b", *(("a:b", "A?B") if os.name == "posix" else ("a;b", "A!B")), "长" * 80):
        celestea.add_session(name, turn(0))
    files = export(celestea, "--all", "--json", "-o", f"{tmp_path}/out/").json["files"]
    written = list((tmp_path / "out").iterdir())
    assert sorted(file["path"] for file in files) == sorted(map(str, written))
    assert len({path.name.lower() for path in written}) == 5
    assert tmp_path / "out" / "celestea-app_main-1790000000.0.json" in written
    for path in written:
        output_validator("sessions-export").validate(json.loads(path.read_text("utf-8")))


@pytest.mark.posix("named pipes")
@pytest.mark.parametrize(
    "target",
    ["celestea/providers.json", "celestea/new.md", "celestea/workspaces/", "link.md", "copy/providers.json", "pipe"],
)
def test_app_data_is_never_written(celestea, tmp_path, target):
    (tmp_path / "link.md").symlink_to(celestea.log)
    copy = celestea.write(tmp_path / "copy" / "providers.json", "{}")
    os.mkfifo(tmp_path / "pipe")
    before = snapshot(celestea.path)
    assert export(celestea, SESSION_ID, "-o", f"{tmp_path}/{target}").exit_code == 2
    assert (snapshot(celestea.path), copy.read_text("utf-8")) == (before, "{}")


def test_a_loose_log_is_exported_but_not_replaced(cli, tmp_path):
    log = tmp_path / "chat.jsonl"
    log.write_bytes(jsonl(*turn(0)))
    assert cli("sessions", "export", log, "-o", log).exit_code == 2
    assert cli("sessions", "export", log, "-o", tmp_path / "chat.md").exit_code == 0
    assert "hello" in (tmp_path / "chat.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("args", "status"),
    [
        ([], 2),
        (["main", "--all"], 2),
        (["nothing"], 2),
        (["main", "--since", "7d"], 2),
        (["main", "--json", "--format", "html"], 2),
        (["main", "-o", ""], 2),
        (["--all", "--workspace", "other"], 3),
        (["--all", "--workspace", "app", "-o", "-"], 0),
    ],
)
def test_exit_statuses(celestea, args, status):
    assert export(celestea, *args).exit_code == status


@pytest.mark.parametrize("args", [["export", "--all", "--format", "html"], ["search", "hello", "--limit", "0"]])
def test_a_closed_pipe_ends_it_quietly(celestea, args):
    celestea.write(celestea.log, jsonl(*turn(0, "hello " * 30) * 1500))
    command = [*CELESTEA, "sessions", *args, "--home", celestea.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_replacing_a_file_is_said(celestea, tmp_path):
    first, second = (export(celestea, "--all", "-o", tmp_path / "chat.md") for _ in range(2))
    assert "Replaced" not in first.stderr
    assert "Replaced 1 existing file" in second.stderr
