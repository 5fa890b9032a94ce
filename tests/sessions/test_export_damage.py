"""An export never trades a good copy for a worse one."""

import pytest

from tests.support.celestea import SESSION_ID, turn
from tests.support.codelark import SESSIONS, CodeLarkHome
from tests.support.homes import jsonl, snapshot
from tests.support.reasonix import ReasonixHome, chat

each_format = pytest.mark.parametrize("form", ["markdown", "html", "json"])


def export(home, *args):
    return home.run("sessions", "export", *args)


@pytest.fixture(params=["celestea", "reasonix", "codelark"])
def session(request, celestea, tmp_path):
    """A home, the id of a session in it, and that session's log."""
    if request.param == "celestea":
        return celestea, SESSION_ID, celestea.write(celestea.log, jsonl(*turn(0, "walnut"), *turn(1, "hazel")))
    messages = chat("walnut", "yes", "hazel", "no")
    if request.param == "reasonix":
        home = ReasonixHome(tmp_path / "reasonix")
        return home, "nuts", home.write("sessions/nuts.jsonl", jsonl(*messages))
    home = CodeLarkHome(tmp_path / "codelark")
    name = next(iter(home.read(SESSIONS)))
    return home, name, home.write(f"data/messages/{name}.jsonl", jsonl(*messages))


@each_format
@pytest.mark.parametrize("harm", [lambda _: b"\0" * 40, lambda _: b"", lambda data: data.replace(b'hazel"', b"\0")])
def test_a_fuller_file_is_kept(session, tmp_path, form, harm):
    home, name, log = session
    args = name, "--format", form, "-o", tmp_path / "out" / "chat"
    assert export(home, *args).exit_code == 0
    before = snapshot(tmp_path / "out")
    log.write_bytes(harm(log.read_bytes()))
    assert export(home, *args, "--quiet").exit_code == 3
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["chat"]
    assert snapshot(tmp_path / "out") == before


def test_reading_nothing_is_a_failure_wherever_the_export_goes(session, tmp_path):
    home, name, log = session
    log.write_bytes(b"\0" * 40)
    printed, saved = export(home, name), export(home, name, "-o", tmp_path / "new.md")
    assert (printed.exit_code, printed.stdout, saved.exit_code) == (3, "", 3)
    assert not (tmp_path / "new.md").exists()


@each_format
def test_growth_does_not_hide_a_loss(celestea, tmp_path, form):
    args = SESSION_ID, "--format", form, "-o", tmp_path / "chat"
    celestea.write(celestea.log, jsonl(*turn(0, "walnut")))
    export(celestea, *args)
    celestea.write(celestea.log, b"junk\n" + jsonl(*turn(1, "long " * 500), *turn(2)))
    assert "so it was kept" in " ".join(export(celestea, *args).stderr.split())
    assert "walnut" in (tmp_path / "chat").read_text("utf-8")


@each_format
def test_damage_that_costs_the_file_nothing_does_not_stop_it(celestea, tmp_path, form):
    for data in (jsonl(*turn(0)), b"junk\n", jsonl(*turn(1, "walnut"))):
        celestea.write(celestea.log, celestea.log.read_bytes() + data)
        assert export(celestea, SESSION_ID, "--format", form, "-o", tmp_path / "chat").exit_code == 0
    assert "walnut" in (tmp_path / "chat").read_text("utf-8")


@pytest.mark.parametrize(("target", "status"), [("out/", 1), ("out/all.md", 3)])
def test_one_unreadable_session_among_several(celestea, tmp_path, target, status):
    log = celestea.add_session("other", turn(0, "walnut")) / "cli-main.jsonl"
    args = SESSION_ID, "app/other", "-o", f"{tmp_path}/{target}"
    export(celestea, *args)
    log.write_bytes(b"\0")
    celestea.write(celestea.log, celestea.log.read_bytes() + jsonl(*turn(9, "hazel")))
    assert export(celestea, *args).exit_code == status
    kept = "".join(path.read_text("utf-8") for path in (tmp_path / "out").iterdir())
    assert ("walnut" in kept, "hazel" in kept) == (True, status == 1)


@each_format
def test_a_log_cut_at_the_end_of_a_line_costs_no_messages_silently(celestea, tmp_path, form):
    args = SESSION_ID, "--format", form, "-o", tmp_path / "chat"
    celestea.write(celestea.log, jsonl(*turn(0), *turn(1, "walnut " * 50)))
    export(celestea, *args)
    celestea.write(celestea.log, jsonl(*turn(0)))
    assert (export(celestea, *args).exit_code, "walnut" in (tmp_path / "chat").read_text("utf-8")) == (3, True)
    celestea.write(celestea.log, jsonl(*turn(0), *turn(1, "hazel")))
    assert "the new export lacks" in " ".join(export(celestea, *args).stderr.split())
