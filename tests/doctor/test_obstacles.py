"""Nothing that is in the way passes for healthy, and nothing stops the work on the rest."""

import shutil

import pytest

from tests.support.celestea import API_KEY
from tests.support.obstacles import OBSTACLES, unprivileged

pytestmark = pytest.mark.posix("file modes and named pipes")

GOOD = b'{"type":"user_message","text":"hello"}\n'


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_each_obstacle_at_each_path_of_the_demo(cli, demo_home, tmp_path, obstacle):
    clean = shutil.copytree(demo_home, tmp_path / "clean", symlinks=True)
    sessions = cli("sessions", "ls", "--all", "--json").json["sessions"]
    for name in sorted(path.relative_to(clean).as_posix() for path in clean.rglob("*")):
        path = demo_home / name
        OBSTACLES[obstacle](path)
        with unprivileged():
            doctor = cli("doctor", "--select", "legacy", "--ignore", "syntax,state", "--json")
            listing = cli("sessions", "ls", "--all", "--json")
            others = [
                cli("sessions", "search", "e"),
                cli("sessions", "export", "--all", "-o", f"{tmp_path}/out/{name.replace('/', '-')}/"),
                cli("migrate", "ls"),
                cli("workspaces", "ls"),
            ]
        assert doctor.exit_code == 1, name
        assert any(finding["path"].startswith(str(path)) for finding in doctor.json["findings"]), name
        assert all(result.exit_code in (0, 1) for result in (listing, *others)), (name, others)
        spared = {it["id"] for it in sessions if it["app"] != "codelark" and not it["path"].startswith(str(path))}
        assert spared <= {it["id"] for it in listing.json["sessions"]}, name
        if (clean / name).is_dir() and any(it["path"].startswith(str(path)) for it in sessions):
            assert str(path) in listing.stderr + listing.stdout, name
        if obstacle.endswith("closed"):
            path.chmod(0o700 if path.is_dir() else 0o600)
        else:
            path.unlink()
            (shutil.copytree if (clean / name).is_dir() else shutil.copy2)(clean / name, path)


def test_only_naming_the_rule_accepts_what_was_not_checked(celestea, tmp_path):
    celestea.write(celestea.log, b"[" * 300 + b"]" * 300 + b"\n")
    baseline = ("--baseline", tmp_path / "baseline.json")
    for options in [(), ("--select", "link"), ("--ignore", "state"), (*baseline, "--update-baseline"), baseline]:
        result = celestea.run("doctor", *options)
        assert (result.exit_code, "Nothing" in result.stdout) == (1, False), options
    assert celestea.run("doctor", "--ignore", "state/not-checked").exit_code == 0


def test_a_folder_closed_to_the_search_for_keys_is_reported(celestea):
    closed = celestea.write("worker-results/old/report.md", API_KEY).parent
    closed.chmod(0)
    with unprivileged():
        assert celestea.doctor().finding("syntax/unreadable")["path"] == str(closed)


@pytest.mark.parametrize("line", [b'{"a":' * 1200 + b"x", b'{"a":' + b"[" * 100_000], ids=["tangled", "deep"])
def test_a_line_too_hard_to_search_is_an_error_that_can_be_set_aside(celestea, line):
    celestea.write(celestea.log, GOOD + line + b"\n" + GOOD)
    finding = celestea.doctor().finding("syntax/bad-line")
    assert (finding["severity"], finding["fix"]) == ("error", "unsafe")
    assert celestea.run("doctor", "--fix").exit_code == 1
    assert celestea.run("doctor", "--fix", "--unsafe").exit_code == 0
    assert celestea.log.read_bytes() == GOOD * 2


def test_a_record_glued_to_torn_source_code_is_kept(celestea):
    celestea.write(celestea.log, b'{"type":"tool_result","value":[' + b'"if (a) {","b",' * 1200 + b'"c' + GOOD)
    assert celestea.run("doctor", "--fix").exit_code == 0
    assert celestea.log.read_bytes() == GOOD


def test_a_read_only_folder_does_not_block_other_repairs(celestea):
    celestea.write(celestea.log, GOOD + b"junk\n")
    other = shutil.copytree(celestea.session, celestea.session.with_name("other-1.0")) / celestea.log.name
    celestea.session.chmod(0o500)
    with unprivileged():
        result = celestea.run("doctor", "--fix", "--json")
    assert (result.exit_code, len(result.json["failures"])) == (1, 1)
    assert (other.read_bytes(), celestea.log.read_bytes()) == (GOOD, GOOD + b"junk\n")


@pytest.mark.parametrize("command", ["doctor", "sessions ls", "sessions export --all", "migrate v4-to-v5", "paths"])
def test_a_deleted_working_directory_changes_nothing(cli, demo_home, machine, command):
    expected = 1 if command == "doctor" else 0
    (machine / "cwd").rmdir()
    assert cli(*command.split()).exit_code == expected


@pytest.mark.parametrize("obstacle", ["closed", "dangling", "loop"])
def test_a_home_behind_an_obstacle_is_not_taken_for_absent(celestea, cli, tmp_path, monkeypatch, obstacle):
    (drive := tmp_path / "drive").mkdir()
    OBSTACLES[obstacle](drive)
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    monkeypatch.setenv("CODELARK_HOME", str(drive / "codelark"))
    with unprivileged():
        assert cli("doctor", "--json").finding("syntax/unreadable")["path"] == str(drive)


def test_a_named_home_keeps_the_app_whose_marker_is_out_of_reach(cli, demo_home):
    (demo_home / "data").chmod(0)
    with unprivileged():
        assert cli("doctor", "--home", demo_home, "--json").finding("syntax/unreadable")["app"] == "codelark"
