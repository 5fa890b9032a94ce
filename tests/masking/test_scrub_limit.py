"""`secrets scrub` on a UTF-16 file with a line past the size limit."""

from tests.masking.test_scrub import KEY, SCRUB, reasons
from tests.support.command import run_cli
from tests.support.homes import Home


def test_a_line_past_the_limit_does_not_shift_the_changes_to_a_wide_file(tmp_path, monkeypatch):
    monkeypatch.setattr("celestea_cli.formats.lines.MAX_BYTES", 500)
    home = Home(tmp_path / "home")
    home.write(".env", f"DEEPSEEK_API_KEY={KEY}\n", 0o600)
    home.write("config.toml", "")
    rest = f"{'x' * 900}\nlast {KEY}\n"
    path = home.write("sessions/notes.txt", f"first {KEY}\n{rest}".encode("utf-16"))
    result = run_cli(*SCRUB, "--home", home.path, "--app", "reasonix", "--json")
    first, after = path.read_text("utf-16").split("\n", 1)
    assert (KEY in first, after) == (False, rest)
    assert "limit" in reasons(result)["notes.txt"]
