"""UTF-16 and UTF-32 are converted exactly or not at all, and damaged UTF-8 is taken for neither."""

import pytest

from tests.support.celestea import turn
from tests.support.harness import holds, prove_repair
from tests.support.homes import jsonl

ROWS = jsonl(*turn(0, "héllo 你好 🙂"))
WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("mark", ["\ufeff", ""], ids=["marked", "bare"])
@pytest.mark.parametrize("encoding", WIDE)
def test_wide_text_is_named_and_converted_exactly(celestea, encoding, mark):
    celestea.log.write_bytes((mark + ROWS.decode()).encode(encoding))
    assert encoding[:6].upper() in celestea.doctor().findings("syntax/utf-16")[0]["message"]
    prove_repair(celestea, "syntax/utf-16", check=holds(celestea.log, ROWS))


@pytest.mark.parametrize("tail", [b"x", ROWS], ids=["torn", "appended to"])
@pytest.mark.parametrize("encoding", WIDE)
def test_wide_text_that_would_lose_something_is_left_alone(celestea, encoding, tail):
    content = ("\ufeff" + ROWS.decode()).encode(encoding) + tail
    celestea.log.write_bytes(content)
    assert celestea.run("doctor", "--fix", "--unsafe").exit_code == 1
    assert celestea.log.read_bytes() == content


@pytest.mark.parametrize("head", [b"\0", b"{\0", b"\0\0\0", b"{\0\0\0", b"\0" * 64, b"{" + b"\0" * 63])
def test_utf8_that_starts_with_nuls_is_salvaged_as_utf8(celestea, head):
    celestea.log.write_bytes(head + b'pe":"x"}\n' + ROWS)
    prove_repair(celestea, "syntax/bad-line", check=holds(celestea.log, ROWS))
