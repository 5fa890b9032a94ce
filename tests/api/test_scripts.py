"""Each recipe in docs/scripts.md, and each script in examples/, does what it says."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import CELESTEA, run_cli
from tests.support.homes import Home, jsonl, snapshot

CHECKOUT = Path(__file__).resolve().parents[2]
SECTIONS = (CHECKOUT / "docs/scripts.md").read_text("utf-8").split("\n### ")[1:]
RECIPES = {text.partition("\n")[0]: dict(re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)) for text in SECTIONS}
OLD_KEY, NEW_KEY = "demo-key-not-a-real-one", "a-new-key-0123456789"


def model_is_renamed(home):
    texts = [path.read_text("utf-8") for path in (home.path / "providers.json", *home.path.rglob("session.json"))]
    assert ["".join(texts).count(name) for name in ("acme-large", "acme-xl")] == [0, 3]


def provider_uses_the_proxy(home):
    (provider,) = home.read("providers.json")["providers"]
    assert (provider["base_url"], provider["api_key"]) == ("http://localhost:4000/v1", OLD_KEY)


def chat_is_rebound(home):
    chat = home.read("data/channel-chats.json")["team"]
    assert (chat["bridgeSessionId"], chat["runtimeBridgeSessionIds"]) == ("7d0e5b1c", {"codex": "7d0e5b1c"})


def key_is_rotated(home):
    assert home.read("providers.json")["providers"][0]["api_key"] == NEW_KEY
    assert not [name for name, (_, content) in snapshot(home.path).items() if OLD_KEY.encode() in (content or b"")]


PROOFS = {
    "Rename a model everywhere": model_is_renamed,
    "Point a provider at a proxy": provider_uses_the_proxy,
    "Rebind a CodeLark chat": chat_is_rebound,
    "Rotate a key": key_is_rotated,
}


@pytest.mark.parametrize("language", [pytest.param("sh", marks=pytest.mark.posix("sh")), "python"])
@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_works(demo_home, title, language):
    home, code = Home(demo_home), RECIPES[title][language]
    if "jq" in code and not shutil.which("jq"):
        pytest.skip("needs jq")
    assert run_cli("migrate", "codelark").exit_code == 0
    home.write("data/sessions.json", {**home.read("data/sessions.json"), "7d0e5b1c": {"id": "7d0e5b1c"}})
    home.write("data/messages/7d0e5b1c.jsonl", jsonl({"role": "user", "content": f"use {OLD_KEY}"}))
    Path("new-key").write_text(NEW_KEY + "\n")
    if language == "sh":
        subprocess.run(["sh", "-ec", f'celestea() {{ {shlex.join(CELESTEA)} "$@"; }}\n{code}'], check=True)
    else:
        exec(code, {})
    PROOFS[title](home)


def run_example(monkeypatch, home, name, *args):
    """Preview an example, run it, and run it again, which changes nothing."""
    states = [snapshot(home)]
    for more in (["--dry-run"], [], []):
        monkeypatch.setattr(sys, "argv", [name, *args, "--home", str(home), *more])
        runpy.run_path(str(CHECKOUT / "examples" / name), run_name="__main__")
        states.append(snapshot(home))
    assert states[0] == states[1] != states[2] == states[3]


def test_the_example_renames_a_model(demo_home, monkeypatch):
    home, price = Home(demo_home), {"in": 2, "out": 8, "cache_read": 0.2}
    home.write("pricing.json", {"version": "1", "currency": "USD", "unit": "per_mtok", "models": {"acme-large": price}})
    run_example(monkeypatch, demo_home, "rename_model.py", "acme-large", "acme-xl")
    model_is_renamed(home)
    assert home.read("pricing.json")["models"]["acme-xl"] == price


def test_the_example_titles_sessions(demo_home, monkeypatch):
    run_example(monkeypatch, demo_home, "title_sessions.py")
    titles = {json.loads(path.read_bytes())["title"] for path in demo_home.rglob("session.json")}
    assert titles == {"checkout bug", "发布说明", "How do refunds work?"}
