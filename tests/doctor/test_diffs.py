"""What `doctor --fix --dry-run` shows."""

import pytest

from tests.support.celestea import API_KEY
from tests.support.homes import jsonl

ROW = jsonl({"type": "user_message", "text": "hello"})


def preview(home):
    output = home.run("doctor", "--fix", "--unsafe", "--dry-run").stdout
    assert "Dry run" in output
    return output


def diff_of(home, log):
    home.write(home.log, log)
    return [line[4:] for line in preview(home).split("\n") if line.startswith(("    @@", "    -", "    +", "    ..."))]


def test_each_change_is_shown_with_its_line(celestea):
    row = ROW.decode().strip()
    wanted = ["@@ line 2", "-junk", "@@ line 4", f"-<4,096 NUL bytes>{row}", f"+{row}"]
    assert diff_of(celestea, ROW + b"junk\n" + ROW + b"\0" * 4096 + ROW) == wanted


def test_a_long_line_is_shown_where_it_changes(celestea):
    row = jsonl({"type": "user_message", "text": "x" * 5000})
    _, old, new = diff_of(celestea, row[:-1] + b"junk\n")
    assert (old[:3], old[-7:], new[-3:]) == ("-…x", 'x"}junk', 'x"}')


def test_terminal_escapes_and_markup_are_inert(celestea):
    _, old = diff_of(celestea, ROW + "\x1b[2J\x9b\x07\r\u202e[red]x[/red]\n".encode())
    assert old.isprintable()
    assert old.endswith("[red]x[/red]")


@pytest.mark.parametrize(
    "log", [(b"junk\n" + ROW) * 500, b"junk\n" * 500, b"x" * 3_000_000], ids=["many", "adjacent", "huge"]
)
def test_a_diff_is_bounded(celestea, log):
    celestea.write(celestea.log, log)
    output = preview(celestea)
    assert len(output) < 5000
    assert "... and more" in output or "too much text to show" in output


@pytest.mark.parametrize(
    "damage",
    [
        f'{{"text":"KEY={API_KEY} and'.encode(),
        f'{{"text":"KEY={API_KEY[:-5]}'.encode(),
        f'\0\0\0{API_KEY[5:]}"}}'.encode(),
        f"{'x' * 140} {API_KEY}".encode(),
        f"echo {API_KEY}".encode("utf-16-le"),
        b'{"api_key":"5f0c","cut',
    ],
    ids=["whole", "end cut", "start cut", "at the clipping edge", "UTF-16 stretch", "short"],
)
def test_a_key_in_a_log_is_masked(celestea, damage):
    _, old = diff_of(celestea, ROW + damage)
    assert "[masked]" in old
    assert "5f0c" not in old


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("key", ["ZQ7", "ZQ7-an-older-key-of-some-length"])
def test_keys_are_masked_on_both_sides_of_a_restore(celestea, encoding, key):
    good = (celestea.path / "providers.json").read_text("utf-8")
    celestea.write("providers.json.tmp", good, 0o600)
    celestea.write("providers.json", (good[: good.index(API_KEY)] + key).encode(encoding))
    output = preview(celestea)
    assert '-      "api_key": "[masked]\n' in output
    assert '+      "api_key": "[masked]",\n' in output
    assert "ZQ7" not in output
    assert API_KEY not in output
