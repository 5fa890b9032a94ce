import os

import pytest

from tests.support.celestea import turn
from tests.support.homes import jsonl

HIDDEN = "link/hidden-session"


@pytest.mark.parametrize(
    "root", ["", ".celestea/sessions", ".celestea/archive", ".celestea/trash", ".celestea-archived", ".celestea-trash"]
)
def test_a_legacy_root_is_a_note_that_names_its_migration(celestea, root):
    celestea.add_session("old", turn(0), celestea.project / root)
    [finding] = celestea.doctor().json["findings"]
    assert (finding["rule"], finding["severity"]) == ("legacy/session-layout", "note")
    assert "celestea migrate session-layout" in finding["hint"]


def test_legacy_prompts_count_but_the_users_own_files_do_not(celestea):
    celestea.write(celestea.project / ".celestea/skills/review/SKILL.md", "# review")
    celestea.write(celestea.project / "src/session.json", {})
    assert celestea.doctor().rules == set()
    path = celestea.write(celestea.project / ".celestea-prompts.json", {"prompts": []})
    assert celestea.doctor().finding("legacy/session-layout")["path"] == str(path)


def test_the_later_of_two_copies_is_hidden(celestea):
    copy = celestea.add_session(celestea.session.name, turn(0), celestea.project / ".celestea/sessions")
    finding = celestea.doctor().finding(HIDDEN)
    assert finding["path"] == str(copy)
    assert str(celestea.session) in finding["message"]


@pytest.mark.posix("symlinks")
def test_a_symlinked_session_is_hidden_but_can_be_active(celestea):
    celestea.session.symlink_to(celestea.session.rename(celestea.path / "elsewhere"))
    [finding] = celestea.doctor().json["findings"]
    assert finding["rule"] == HIDDEN
    assert "symlink" in finding["message"]


def test_a_session_without_any_log_gets_no_stand_in(celestea):
    celestea.write("workspaces/app/sessions/lost/session.json", {"title": "lost"})
    assert celestea.doctor().finding(HIDDEN)["fix"] is None


def test_an_unregistered_workspace_is_reported_once_and_not_for_its_trash(celestea):
    celestea.add_session("a", turn(0), "workspaces/shop/trash")
    assert celestea.doctor().rules == set()
    celestea.add_session("b", turn(0), "workspaces/shop/sessions")
    celestea.add_session("c", turn(0), "workspaces/shop/archive")
    [finding] = celestea.doctor().json["findings"]
    assert (finding["rule"], finding["fix"]) == ("link/unregistered-workspace", None)
    assert "2 sessions" in finding["message"]


def test_an_empty_or_missing_registry_matters_only_while_sessions_exist(celestea):
    registry = celestea.write("workspaces.json", {"workspaces": [], "active_session": None})
    assert celestea.doctor().rules == {"link/no-workspaces"}
    registry.unlink()
    assert celestea.doctor().finding("link/no-workspaces")["path"] == str(registry)
    celestea.log.unlink()
    assert celestea.doctor().rules == set()


def test_loose_logs_of_the_flat_layout(celestea):
    celestea.write("sessions/other-program.jsonl", jsonl({"role": "user"}))
    celestea.write("sessions/.backup-1/old.jsonl", jsonl(*turn(0)))
    assert celestea.doctor("--app", "celestea").rules == set()
    celestea.write("sessions/cli-main.jsonl", jsonl(*turn(0)))
    celestea.write("sessions/team/notes.jsonl", jsonl(*turn(0)))
    assert "2 loose" in celestea.doctor("--app", "celestea").finding("legacy/flat-layout")["message"]


def test_a_temporary_file_that_holds_an_emptied_registrys_rows_is_kept(celestea):
    spare = celestea.write("workspaces.json.tmp", celestea.read("workspaces.json"))
    os.utime(spare, (0, 0))
    celestea.write("workspaces.json", {"workspaces": [], "active_session": None})
    assert celestea.doctor("--fix").finding("state/temp-file")["fix"] is None
    assert spare.exists()


def test_originals_left_by_a_copying_migration_are_not_sent_to_it_again(celestea):
    celestea.add_session("old-1.0", turn(0), celestea.project / ".celestea/trash")
    celestea.write(celestea.project / ".celestea-prompts.json", {"prompts": []})
    assert celestea.run("migrate", "session-layout").exit_code == 0
    hints = [it["hint"] for it in celestea.doctor("--select", "legacy").json["findings"]]
    assert hints == ["nothing needs doing; the home has an exact copy"] * 2
