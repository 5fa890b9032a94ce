"""Data is found where the app finds it, and finding none is never an all-clear."""

import errno
import os
import sys

import pytest


def roots(cli, *args):
    found = cli("paths", "--json", "--app", "celestea", *args).json["roots"]
    return {root["name"]: (root["path"], root["reason"]) for root in found}


def test_the_first_variable_that_is_not_blank_wins(cli, machine, monkeypatch):
    monkeypatch.setenv("CELESTEA_HOME", "  ")
    assert roots(cli)["home"] == (str(machine / "user" / ".celestea"), "the default")
    monkeypatch.setenv("XDG_DATA_HOME", str(machine))
    assert (roots(cli)["home"] == (str(machine / "celestea"), "$XDG_DATA_HOME")) is (sys.platform == "linux")
    monkeypatch.setenv("CELESTEA_HOME", " ~/relative ")
    assert roots(cli)["home"] == (str(machine / "cwd" / "~" / "relative"), "$CELESTEA_HOME")


def test_data_is_the_variable_s_folder_then_the_home_then_the_working_directory(cli, celestea, machine, monkeypatch):
    (machine / "cwd" / "workspaces.json").write_text("{}")
    assert roots(cli)["data"] == (str(machine / "cwd"), "the working directory")
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    assert roots(cli)["data"][0] == str(celestea.path)
    monkeypatch.setenv("CELESTEA_WORKSPACES_FILE", str(machine / "other.json"))
    assert roots(cli)["data"][0] == str(machine)


def test_a_variable_moves_a_file_unless_a_home_is_named(cli, celestea, machine, monkeypatch):
    (machine / "spend.1").write_text("junk\n")
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    monkeypatch.setenv("CELESTEA_USAGE_LEDGER_FILE", str(machine / "spend"))
    assert cli("doctor", "--json").finding("syntax/bad-line")["path"] == str(machine / "spend.1")
    (machine / "tmp" / "celestea-workers-registry.tsv").write_text("junk\n")
    assert not celestea.doctor().rules


def test_a_blank_variable_switches_the_worker_table_off(cli, celestea, monkeypatch):
    celestea.write("worker-registry.tsv", "junk\n")
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    assert "syntax/bad-line" in cli("doctor", "--json").rules
    monkeypatch.setenv("CELESTEA_WORKER_REGISTRY", "")
    assert not cli("doctor", "--json").rules


def test_data_dir_is_a_second_root(celestea, machine):
    (machine / "workspaces.json").write_text("{")
    result = celestea.doctor("--data-dir", machine)
    assert [root["path"] for root in result.json["roots"]] == [str(celestea.path), str(machine)]
    assert result.finding("syntax/malformed")["path"] == str(machine / "workspaces.json")


@pytest.mark.parametrize("args", [[], ["--home", "."], ["--home", "absent"], ["--home", ".", "--app", "celestea"]])
def test_nothing_found_is_exit_3(cli, machine, args):
    result = cli("doctor", "--json", *args)
    assert result.exit_code == 3
    assert str(machine) in result.json["error"]["message"]


def test_app_settles_a_home_without_markers(cli, machine):
    (machine / "cwd" / "pricing.json").write_text("{")
    assert cli("doctor", "--home", ".").exit_code == 3
    assert cli("doctor", "--home", ".", "--app", "Celestea", "--json").rules == {"syntax/malformed"}
    assert cli("doctor", "--app", "other").exit_code == 2


def test_only_numbered_segments_are_segments(celestea):
    for suffix in ("1", "10", "0", "1x", "precompact", "tmp-7"):
        celestea.write(f"{celestea.log}.{suffix}", "")
    counts = {file["id"]: file["count"] for file in celestea.run("paths", "--json").json["files"]}
    assert [counts[f"celestea.{kind}"] for kind in ("session-log", "session-segment", "precompact")] == [1, 2, 1]


def test_a_closed_folder_is_reported_once(celestea, monkeypatch):
    scandir = os.scandir

    def refusing(path):  # Modes do not stop root.
        if str(path).startswith(str(celestea.session)):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert celestea.doctor().finding("syntax/unreadable")["path"] == str(celestea.session)
