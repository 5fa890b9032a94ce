"""Which sources share a session: pairs, conversions and forks."""

import shutil

import pytest

from tests.support.reasonix import LEDGER, REGISTRY, chat
from tests.support.upgrade import (
    LONG,
    OTHER,
    SHORT,
    UpgradeHome,
    digest,
    fork_of,
    forked,
    holding,
    ledger_key,
    made_from,
    mapping_key,
    review,
    select,
)


@pytest.fixture
def home(tmp_path):
    return UpgradeHome(tmp_path / "reasonix")


@pytest.mark.parametrize(
    ("ours", "theirs", "winner"), [(SHORT, SHORT, "store"), (SHORT, LONG, "store"), (LONG, SHORT, "transcript")]
)
def test_the_longer_of_a_pair_is_imported_under_the_transcripts_key(home, ours, theirs, winner):
    pair = {"transcript": home.add_transcript("a", chat(*ours)), "store": home.add_v3("a", chat(*theirs))}
    run = home.migrate()
    assert (run.outcomes, run.row(pair[winner])["outcome"]) == (["covered", "imported"], "imported")
    assert list(home.records) == [ledger_key(pair["transcript"])]
    assert set(home.registry["sourceMappings"]) == set(map(mapping_key, pair.values()))
    assert home.holds(max(ours, theirs, key=len))


@pytest.mark.parametrize("theirs", [chat(*OTHER), forked("x", LONG)], ids=["text", "ids"])
def test_a_divergent_pair_is_refused(home, theirs):
    path = home.add_transcript("a", chat(*LONG))
    home.add_v3("a", theirs)
    assert (home.migrate(status=1).outcomes, home.targets) == (["failed", "failed"], [])
    assert home.records[ledger_key(path)]["errorCode"] == "legacy_import"


def test_a_pair_that_holds_only_settings_yields_to_the_transcript(home):
    home.add_transcript("a", chat(*SHORT))
    home.add_v3("a", commits=[[("session/config", {"modelRef": "p/m"})]])
    home.migrate()
    assert home.holds(SHORT)


@pytest.mark.parametrize(("adder", "log"), [("add_v3", "events.jsonl"), ("add_store", "events.frames")])
def test_a_damaged_pair_gives_nothing(home, adder, log):
    path = home.add_transcript("a", chat(*SHORT))
    home.write(getattr(home, adder)("a", chat(*LONG)) / log, "junk, and more junk\n")
    home.migrate(status=1)
    assert (home.records[ledger_key(path)]["errorCode"], home.targets) == ("paired_read", [])


@pytest.mark.parametrize("adopted", [False, True])
@pytest.mark.parametrize("converted", [False, True])
def test_a_native_pair_wins_and_what_only_the_transcript_holds_is_reported(home, adopted, converted):
    source = {"source": made_from(home.path / "sessions/a.jsonl")} if converted else {}
    home.add_store("a", chat(*LONG), **source)
    if adopted:
        home.migrate()
    path = home.add_transcript("a", chat(*OTHER))
    reason = home.migrate().row(path)["reason"]
    assert "only the transcript holds 1 turn" in reason
    assert f"celestea sessions rescue {path}" in reason
    assert (home.targets, home.texts("a")) == (["a"], LONG)


def test_a_native_pair_does_not_need_a_sound_transcript(home):
    home.add_store("a", chat(*LONG))
    path = home.write("sessions/a.jsonl", "{")
    assert "was not needed (damaged" in home.migrate().row(path)["reason"]
    assert home.holds(LONG)


@pytest.mark.posix("symlinks")
def test_a_transcript_that_cannot_be_opened_neither_holds_up_its_pair_nor_spoils_the_registry(home):
    store, path = home.add_store("a", chat(*LONG)), home.add_transcript("a", chat(*SHORT))
    path.symlink_to(path.rename(home.path.parent / "moved"))
    assert home.migrate(status=1).row(path)["outcome"] == "failed"
    assert list(home.registry["sourceMappings"]) == [mapping_key(store)]
    assert home.holds(LONG)


def test_a_pair_whose_transcript_is_open_waits(home):
    home.add_store("a", chat(*LONG))
    path = home.add_transcript("a", chat(*SHORT))
    with holding(home.path / "sessions/a.jsonl.lease.lock"):
        assert "is open in Reasonix" in home.migrate(status=1).row(path)["reason"]
    assert not (home.path / REGISTRY).exists()


def test_each_growth_of_a_paired_store_is_a_separate_session(home):
    path, histories = home.add_transcript("a", chat(*SHORT)), [SHORT, LONG, [*LONG, "again"]]
    for texts in histories:
        store = home.add_store("a", chat(*texts))
        target = home.migrate_one(store)
        suffix = review(store) if texts != SHORT else ""
        assert home.records[ledger_key(path) + suffix]["targetSessionId"] == target
    assert home.holds(*histories)


def test_a_paired_store_is_recognised_once_its_transcript_is_gone(home):
    path = home.add_transcript("a", chat(*SHORT))
    home.add_store("a", chat(*LONG))
    home.migrate()
    path.unlink()
    home.add_store("a", chat(*LONG), writerGeneration=2)
    assert home.migrate().outcomes == ["unchanged"]


def test_a_pair_that_the_app_mapped_but_never_certified_is_recognised(home):
    path, store = home.add_transcript("a", chat(*SHORT)), home.add_store("a", chat(*LONG))
    home.migrate()
    with home.editing(REGISTRY) as registry:
        del registry["sourceMappings"][mapping_key(store)]
    home.keep_only(ledger_key(path), status="pending", targetSessionId="a", contentDigest=digest(LONG))
    assert home.migrate().outcomes == ["unchanged"] * 2


@pytest.mark.parametrize("name", ["a", "four"], ids=["pair is the conversion", "pair is the original"])
def test_the_relatives_of_a_paired_store_share_its_session(home, name):
    home.add_transcript("a", chat("q"))
    home.add_store(name, chat(*LONG), source=made_from(home.add_v3("a", chat(*SHORT))))
    assert home.migrate().outcomes == ["covered", "covered", "imported"]
    assert home.holds(LONG)


@pytest.mark.parametrize("head", ["main", None])
@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [(SHORT, SHORT, [SHORT]), (SHORT, LONG, [LONG]), (LONG, SHORT, [LONG]), (LONG, OTHER, [LONG, OTHER])],
)
def test_a_head_and_its_conversion_share_a_session_unless_they_diverge(home, head, ours, theirs, expected):
    path = home.add_dag("a", ours)
    store = home.add_v3("a" if head else "three", chat(*theirs), source=made_from(path, head))
    shutil.copytree(path.parent, store / "legacy")
    home.migrate()
    assert home.holds(*expected)
    assert [home.records[ledger_key(it)]["contentDigest"] for it in (path, store)] == [digest(ours), digest(theirs)]


@pytest.mark.parametrize("first", ["head", "store"])
@pytest.mark.parametrize("fate", ["continued", "deleted"])
def test_a_relative_that_turns_up_later_takes_the_session_as_it_is(home, first, fate):
    source = made_from(home.path / "sessions/a.jsonl", "main")
    adders = {"head": lambda: home.add_dag("a"), "store": lambda: home.add_v3("three", chat(*SHORT), source=source)}
    adders.pop(first)()
    home.migrate()
    (target,) = home.targets
    home.continue_target(target, LONG) if fate == "continued" else home.delete_target(target)
    adders.popitem()[1]()
    run = home.migrate()
    assert (run.outcomes, {row["target"] for row in run.rows}) == (["covered", "unchanged"], {target})
    assert all("was deleted" in row["reason"] for row in run.rows if fate == "deleted")
    assert home.holds(*[LONG] * (fate == "continued"))


def test_a_longer_relative_that_turns_up_later_is_not_lost(home):
    path = home.add_dag("a")
    home.migrate()
    home.add_v3("three", chat(*LONG), source=made_from(path, "main"))
    home.migrate()
    assert home.holds(SHORT, LONG)


def test_an_ancestor_waits_for_a_descendant_that_is_open(home):
    path = home.add_transcript("a", chat(*SHORT))
    store = home.add_store("four", chat(*LONG), source=made_from(path))
    with holding(store / "writer.lock"):
        assert "waits for sessions-v4/four" in home.migrate(status=1).row(path)["reason"]
    home.migrate()
    assert home.holds(LONG)


def test_an_ancestor_does_not_wait_for_a_damaged_descendant(home):
    path = home.add_transcript("a", chat(*SHORT))
    home.write(home.add_store("four", source=made_from(path)) / "events.frames", "junk, and more junk")
    home.migrate(status=1)
    assert home.holds(SHORT)


def test_a_conversion_without_a_head_stays_with_the_head_that_was_selected_then(home):
    path = home.add_dag("a", LONG, select("B"), B=OTHER)
    store = home.add_v3("a", forked("B", [*OTHER, "on"]), source=made_from(path))
    shutil.copytree(path.parent, store / "legacy")
    home.add_dag("a", LONG, select("main"), B=OTHER)
    run = home.migrate()
    assert run.target(path, "B") == run.target(store)
    assert home.holds(LONG, [*OTHER, "on"])


@pytest.mark.parametrize("origin", ["head", "removed v3"])
@pytest.mark.parametrize(("second", "expected"), [(LONG, [LONG]), (SHORT, [LONG]), (OTHER, [LONG, OTHER])])
def test_two_conversions_of_one_origin(home, origin, second, expected):
    path = home.add_dag("a") if origin == "head" else home.add_v3("three", chat(*SHORT))
    for name, texts in {"one": LONG, "two": second}.items():
        store = home.add_store(name, chat(*texts), source=made_from(path, "main" if origin == "head" else None))
        if path.is_dir():
            shutil.copytree(path, store / "legacy/prototype")
    if path.is_dir():
        shutil.rmtree(path)
    home.migrate()
    assert home.holds(*expected)


@pytest.mark.parametrize("has_transcript", [True, False])
def test_three_generations_end_in_the_newest_work(home, has_transcript):
    path = home.add_dag("a")
    v3 = home.add_v3("three", chat(*LONG[:3]), source=made_from(path, "main"))
    home.add_store("four", chat(*LONG), source=made_from(v3))
    if not has_transcript:
        shutil.rmtree(path.parent)
    home.migrate()
    record = home.records[ledger_key(v3)]
    assert (record["targetSessionId"], record["contentDigest"], record["attempts"]) == ("four", digest(LONG[:3]), 0)
    assert home.holds(LONG)


def test_a_store_that_the_app_mapped_only_under_its_head_is_recognised(home):
    store = home.add_store("four", chat(*LONG), source=made_from(home.add_dag("a"), "main"))
    home.migrate()
    home.continue_target("four", [*LONG, "on"])
    (home.path / LEDGER).unlink()
    with home.editing(REGISTRY) as registry:
        del registry["sourceMappings"][mapping_key(store)]
    assert home.migrate().outcomes == ["unchanged"] * 2
    assert mapping_key(store) in home.registry["sourceMappings"]


def test_equal_text_alone_never_merges(home):
    home.add_store("four", chat(*SHORT), source=made_from(home.add_v3("three", chat(*SHORT))))
    home.add_v3("unrelated", chat(*SHORT))
    home.migrate()
    assert home.holds(SHORT, SHORT)


@pytest.mark.parametrize("texts", [SHORT, LONG])
def test_a_fork_always_has_its_own_session(home, texts):
    parent = home.add_store("parent", chat(*SHORT), source=made_from(home.add_transcript("a", chat(*SHORT))))
    home.add_store("fork", chat(*texts), **fork_of(parent))
    home.migrate()
    assert home.targets == ["fork", "parent"]


def test_a_head_that_was_forked_and_never_continued_has_its_own_session(home):
    home.add_dag("a", B=SHORT)
    home.migrate()
    assert home.holds(SHORT, SHORT)


@pytest.mark.parametrize("holder", ["itself", "pair", "conversion", "imported conversion"])
def test_a_transcripts_title_goes_to_the_session_that_holds_it(home, holder):
    if holder != "itself":
        source = {} if holder == "pair" else {"source": made_from(home.path / "sessions/a.jsonl")}
        home.add_store("a" if holder == "pair" else "four", chat(*LONG), **source)
    if holder == "imported conversion":
        home.migrate()
    target = home.migrate_one(home.add_transcript("a", chat(*SHORT), meta={"custom_title": "Mine"}))
    assert (home.targets, home.registry["presentation"][target]["title"]) == ([target], "Mine")


@pytest.mark.parametrize("adder", ["add_store", "add_v3"])
def test_a_paired_store_stays_with_its_head_when_the_selection_changes(home, adder):
    getattr(home, adder)("a", chat(*LONG))
    runs = []
    for head in ("main", "B", "main"):
        home.add_dag("a", SHORT, select(head), B=OTHER)
        runs.append(home.migrate().targets)
    assert runs[0] == runs[1] == runs[2]
    assert home.holds(LONG, OTHER)
