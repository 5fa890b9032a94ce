"""Each run with a baseline remembers what it saw, and reports its loss until that is mended or accepted."""

import json
import shutil

import pytest

from celestea_cli.doctor.baseline import turn_codes, watch
from celestea_cli.store import atomic, verdicts
from tests.support.celestea import CelesteaHome, turn
from tests.support.codelark import CodeLarkHome
from tests.support.command import advised_args
from tests.support.homes import jsonl
from tests.support.reasonix import REGISTRY, ReasonixHome, chat, dag_chain, dag_entry

LEDGER = "usage-ledger.jsonl"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "baseline.json"


def watched(home, file):
    """Start a baseline, and return a function that runs the watch and gives the messages of its losses."""
    assert home.doctor("--baseline", file, "--update-baseline").exit_code == 0

    def losses(*args):
        result = home.doctor("--baseline", file, *args)
        found = [it for it in result.json["findings"] if it["rule"].endswith(("-vanished", "-shrunk"))]
        assert result.exit_code == 1 or not found
        return [it["message"].rpartition("' ")[2] for it in found]

    return losses


def turns(words):
    return jsonl(*(row for number, word in enumerate(words) for row in turn(number, word, f"about {word}")))


def rows(numbers):
    return jsonl(*({"v": 1, "ts": 1790000000 + number, "kind": "ok", "session": "app/a"} for number in numbers))


def celestea_session(path):
    home = CelesteaHome(path)
    return home, lambda words: home.write("workspaces/app/sessions/a/cli-main.jsonl", turns(words))


def reasonix_store(path):
    home = ReasonixHome(path)
    home.add_v5("other", chat("q", "a"))
    return home, lambda words: home.add_v5("a", chat(*(text for word in words for text in (word, word * 2))))


def reasonix_transcript(path):
    home = ReasonixHome(path)
    home.add_v5("other", chat("q", "a"))
    return home, lambda words: home.add_transcript("a", chat(*(text for word in words for text in (word, word * 2))))


def codelark_session(path):
    home = CodeLarkHome(path)

    def save(words):
        said = ({"role": role, "content": word} for word in words for role in ("user", "assistant"))
        return home.write("data/messages/s1.jsonl", jsonl(*said))

    return home, save


APPS = [celestea_session, reasonix_store, reasonix_transcript, codelark_session]


@pytest.mark.parametrize("make", APPS)
def test_a_history_that_was_cut_and_grew_again_is_a_loss_until_all_is_back(tmp_path, file, make):
    home, save = make(tmp_path / "app")
    save("")
    losses = watched(home, file)
    save("abcd")
    assert losses() == []
    save("auvwxyz")
    assert losses() == losses() == ["has lost 3 turns"]
    save("abcduvwxy")
    assert losses() == ["has lost 1 turn"]
    save("abcduvwxyz")
    assert losses() == []


@pytest.mark.parametrize("option", [(), ("--as-new",)])
@pytest.mark.parametrize("vanishes", [False, True])
@pytest.mark.parametrize("make", APPS)
def test_the_hinted_restore_ends_the_loss(tmp_path, cli, file, make, vanishes, option):
    home, save = make(tmp_path / "app")
    save("abcd")
    losses = watched(home, file)
    assert home.run("backup", "create").exit_code == 0
    place = save("auvwxyz")
    if vanishes:
        place = place.parent if place.name == "cli-main.jsonl" else place
        shutil.rmtree(place) if place.is_dir() else place.unlink()
    (hint,) = [it["hint"] for it in home.doctor("--baseline", file).json["findings"] if "baseline" in it["hint"]]
    assert cli(*advised_args(hint.split("`")[1]), *option).exit_code == 0
    assert losses() == losses() == []


def test_an_update_names_the_losses_that_it_accepts(celestea, file):
    losses = watched(celestea, file)
    celestea.log.write_bytes(turns(""))
    preview = celestea.doctor("--baseline", file, "--update-baseline", "--fix", "--dry-run")
    assert [it["rule"] for it in preview.json["baseline"]["losses"]] == ["state/session-shrunk"]
    assert losses() == ["has lost 2 turns"]
    result = celestea.run("doctor", "--baseline", file, "--update-baseline", "--quiet")
    assert (result.exit_code, "Accepted the loss" in result.stdout, "lost 2 turns" in result.stdout) == (0, True, True)
    assert losses() == []


def test_a_turn_may_grow_but_not_lose_its_end(celestea, file):
    celestea.log.write_bytes(jsonl(*turn(0)[:2]))
    losses = watched(celestea, file)
    celestea.log.write_bytes(jsonl(*turn(0)).replace(b"\n", b"\r\n"))
    assert losses() == []
    celestea.log.write_bytes(jsonl(*turn(0)[:2], *turn(1, "next")))
    assert losses() == ["has lost 1 turn"]


def compact(log, words, summary):
    shutil.copy(log, f"{log}.precompact")
    log.write_bytes(turns([f"【上下文压缩】{summary}", *words]))


@pytest.mark.parametrize("looks_between", [False, True])
def test_compactions_are_no_loss_and_excuse_none(celestea, file, looks_between):
    log = celestea.log
    log.write_bytes(turns("abcdefghi"))
    losses = watched(celestea, file)
    compact(log, "fghijklmn", "first")
    assert not looks_between or losses() == []
    compact(log, "klmn", "second")
    assert losses() == []
    log.with_name(f"{log.name}.precompact").unlink()
    assert losses() == []
    log.write_bytes(turns(["【上下文压缩】second", *"klstuvw"]))
    assert losses() == ["has lost 2 turns"]
    compact(log, "tuvw", "third")
    assert losses() == ["has lost 2 turns"]


@pytest.mark.parametrize("looks_between", [False, True])
def test_a_repair_does_not_excuse_an_earlier_cut(celestea, file, looks_between):
    celestea.log.write_bytes(turns("abcd"))
    losses = watched(celestea, file)
    celestea.log.write_bytes(turns("auvwxyz") + b"not json\n")
    assert not looks_between or losses() == ["has lost 3 turns"]
    assert losses("--fix") == ["has lost 3 turns"]


def test_emptying_the_trash_is_no_loss(celestea, file):
    session = celestea.add_session("old", turn(0, "old"))
    losses = watched(celestea, file)
    (trash := celestea.path / "workspaces/app/trash").mkdir()
    session.rename(trash / "old-1790000009.1")
    assert losses() == []
    shutil.rmtree(trash)
    assert losses() == []


def test_a_compaction_that_rewrote_a_transcript_is_no_loss(tmp_path, file):
    home, save = reasonix_transcript(tmp_path / "reasonix")
    save("abcd")
    losses = watched(home, file)
    summary = {"role": "user", "content": "<compaction-summary>so far</compaction-summary>"}
    home.add_transcript("a", [summary, *chat("d", "dd", "e", "ee")])
    assert losses() == []


def test_a_rewind_is_no_loss(tmp_path, file):
    home, messages = ReasonixHome(tmp_path / "reasonix"), chat("q", "a", "r", "b")
    log = [dag_entry("log", generation=1), *dag_chain(messages)]
    home.add_transcript("t", messages, log=log)
    losses = watched(home, file)
    home.add_transcript("t", messages[:2], log=[*log, dag_entry("rewind", head="main", to=log[2]["id"])])
    assert len(home.run("sessions", "show", "t", "--json").json["messages"]) == 2
    assert losses() == []


def test_vanished_providers_and_workspaces(celestea, file):
    losses = watched(celestea, file)
    for name in ("providers", "workspaces"):
        saved = celestea.read(f"{name}.json")
        celestea.write(f"{name}.json", {name: []}, 0o600)
        assert losses() == losses() == ["is no longer listed"]
        celestea.write(f"{name}.json", saved, 0o600)
        assert losses() == []


def test_vanished_providers_and_workspaces_of_reasonix(tmp_path, file):
    home = ReasonixHome(tmp_path / "reasonix")
    home.add_v5("a", chat("q", "a"))
    home.write("config.toml", '[[providers]]\nname = "acme"\n')
    losses = watched(home, file)
    home.write("config.toml", "")
    (home.path / REGISTRY).unlink()
    assert losses() == ["is no longer listed"] * 2


def test_undoing_an_import_explains_the_workspaces_that_go(tmp_path, file):
    home = ReasonixHome(tmp_path / "reasonix")
    home.add_store("a", chat("q", "a"))
    losses = watched(home, file)
    assert home.run("migrate", "v4-to-v5").exit_code == 0
    assert (losses(), '"workspace"' in file.read_text("utf-8")) == ([], True)
    assert home.run("undo").exit_code == 0
    assert losses() == []


def test_a_renamed_or_relinked_workspace_is_no_loss(celestea, file):
    losses = watched(celestea, file)
    (celestea.path / "moved").mkdir()
    moved = celestea.project.rename(celestea.path / "moved" / "code")
    assert celestea.run("workspaces", "relink", celestea.project, moved).exit_code == 0
    assert losses() == []
    celestea.write("workspaces.json", {"workspaces": [{"path": str(moved.rename(moved.with_name("renamed")))}]})
    assert losses() == []


@pytest.mark.parametrize("archives", [False, True])
def test_rotation_loses_the_rows_that_our_archive_lacks(celestea, file, archives):
    ledger = celestea.write(LEDGER, rows([0, 1]), 0o600)
    losses = watched(celestea, file)
    for start in (2, 4):
        assert not archives or celestea.run("ledger", "archive").exit_code == 0
        assert losses() == []
        ledger.replace(f"{ledger}.1")
        celestea.write(LEDGER, rows([start, start + 1]), 0o600)
    assert len(losses()) == len(losses()) == (0 if archives else 1)


def test_a_cut_ledger_is_a_loss_that_no_repair_excuses(celestea, file):
    celestea.write(LEDGER, rows(range(4)) + b"not json\n", 0o600)
    losses = watched(celestea, file)
    assert losses("--fix") == []
    celestea.write(LEDGER, rows([0, *range(5, 20)]) + b"not json\n", 0o600)
    assert len(losses()) == len(losses("--fix")) == 1


def test_a_baseline_that_cannot_be_written_still_gives_its_verdict(celestea, file, monkeypatch):
    watched(celestea, file)
    celestea.log.write_bytes(turns("x"))

    def refuse(*args, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(atomic, "write_new", refuse)
    result = celestea.doctor("--baseline", file)
    assert (result.exit_code, result.rules, "No space" in result.stderr) == (1, {"state/session-shrunk"}, True)


def test_a_dry_run_remembers_nothing(celestea, file):
    losses, before = watched(celestea, file), file.read_bytes()
    celestea.add_session("new", turn(0, "new"))
    assert (losses("--fix", "--dry-run"), file.read_bytes()) == ([], before)


def test_a_run_keeps_what_an_overlapping_one_remembered(celestea, file, monkeypatch):
    losses, conclude = watched(celestea, file), watch.Watch.conclude

    def overlapped(self, report, warn, **options):
        monkeypatch.setattr(watch.Watch, "conclude", conclude)
        session = celestea.add_session("brief", turn(0, "brief"))
        conclude(watch.Watch(file, self._run, str, updates=False), report, warn, **options)
        shutil.rmtree(session)
        return conclude(self, report, warn, **options)

    monkeypatch.setattr(watch.Watch, "conclude", overlapped)
    assert losses() == losses() == ["is gone; it had 1 turn"]


def test_an_unchanged_session_is_not_read_and_the_file_not_written(celestea, file, monkeypatch):
    monkeypatch.setattr(verdicts, "_TICK_NS", -(10**9))
    celestea.log.write_bytes(turns(f"private {number}" for number in range(500)))
    losses, before = watched(celestea, file), file.stat()
    monkeypatch.setattr(turn_codes, "history_at", lambda *args: pytest.fail("a session was read"))
    assert (losses(), file.stat().st_ino) == ([], before.st_ino)
    assert (before.st_size < 6000, "private" in file.read_text("utf-8")) == (True, False)


def test_the_stored_codes_of_version_2_keep_their_meaning(tmp_path, file):
    stored = []
    for make in APPS:
        home, save = make(tmp_path / make.__name__)
        place = save("a")
        watched(home, file)
        marks = (it for known in json.loads(file.read_text("utf-8"))["homes"] for it in known["sessions"])
        stored += [it["turns"] for it in marks if place.is_relative_to(it["path"])]
    assert " ".join(stored) == "rOR4OF0z 4obnMGS4 4obnMGS4 eNZDxrQU"


def test_version_1_compares_sizes_once_and_then_turns(celestea, file):
    celestea.log.write_bytes(turns("abc"))
    mark = {"path": str(celestea.session), "name": f"app/{celestea.session.name}", "bytes": len(turns("abc"))}
    home = {"app": "celestea", "path": str(celestea.path), "taken_ns": 1, "sessions": [mark]}
    file.write_text(json.dumps({"format": "celestea-baseline", "version": 1, "findings": [], "homes": [home]}))
    for words, status in [("a", 1), ("a", 1), ("abc", 0), ("axyz", 1)]:
        celestea.log.write_bytes(turns(words))
        assert celestea.doctor("--baseline", file).exit_code == status
    assert json.loads(file.read_text("utf-8"))["version"] == 2


def test_reasonix_usage_rows_are_watched_day_by_day(tmp_path, file):
    home = ReasonixHome(tmp_path / "reasonix")
    home.add_store("s", chat("one", "two"))
    calls = [{"ts": f"2026-01-02T00:00:0{at}Z", "model": "p/m", "total": 1} for at in range(4)]
    first = home.write("stats/2026-01-01.jsonl", jsonl(calls[0]), 0o600)
    home.write("stats/2026-01-02.jsonl", jsonl(*calls[1:3]), 0o600)
    losses = watched(home, file)
    first.write_bytes(jsonl(calls[0], calls[3]))  # From a process in another time zone.
    assert losses() == []
    first.unlink()
    assert len(losses()) == len(losses()) == 1
